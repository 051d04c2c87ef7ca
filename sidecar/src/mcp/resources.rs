//! `resources/read`.

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use outrigger_catalog::{
    access::Kind,
    resource::{Resource, ResourceContent},
    response::{Content, Outcome},
};
use rmcp::{ErrorData, model::ReadResourceResult};
use serde_json::{Map, Value, json};

use super::{Asked, Context, Handler, content};
use crate::{
    call::Call,
    offer::Offer,
    sandbox::Sandbox,
    telemetry::{Ending, Subject},
};

impl Handler {
    pub(super) async fn read(
        &self,
        asked: &Asked,
        uri: &str,
        context: &Context,
    ) -> Result<ReadResourceResult, ErrorData> {
        let Asked { admitted, headers, .. } = asked;
        let refuse = |refusal| {
            self.refuse(&admitted.visit, Some(Subject { kind: Kind::Resource, name: uri }), &refusal)
        };
        let (resource, variables) = admitted.resource(uri).map_err(refuse)?;
        let subject = Subject { kind: Kind::Resource, name: &resource.name };
        let mut record = self.sidecar.telemetry.begin(admitted, subject, headers, &context.meta);
        record.note_arguments(&variables);
        let read = Read { offer: &admitted.offer, sandbox: &self.sidecar.sandbox, resource, uri, variables };
        let outcome = read.run(Some((headers, &record.correlation))).await;
        record.end(Ending::of(outcome.is_err()));
        Ok(ReadResourceResult::new(content::contents(outcome?, uri, resource.mime_type.as_deref())))
    }
}

pub struct Read<'a> {
    pub offer: &'a Offer,
    pub sandbox: &'a Sandbox,
    pub resource: &'a Resource,
    pub uri: &'a str,
    pub variables: Map<String, Value>,
}

impl Read<'_> {
    /// Reads for a caller, with their headers and correlation; or else for a poll, past the cache.
    pub async fn run(
        self,
        caller: Option<(&HeaderMap, &[(HeaderName, HeaderValue)])>,
    ) -> Result<Outcome, ErrorData> {
        let operation = match &self.resource.content {
            ResourceContent::Text(text) => return Ok(Outcome::text(text.clone(), "text/plain")),
            ResourceContent::Fetched(operation) => operation,
        };
        let data = || Some(json!({"uri": self.uri}));
        let arguments = operation.input.validate(self.variables);
        let arguments =
            &arguments.map_err(|invalid| ErrorData::invalid_params(invalid.to_string(), data()))?;
        let no_headers = HeaderMap::new();
        let (caller_headers, correlation) = caller.unwrap_or((&no_headers, &[]));
        let Self { offer, sandbox, uri: name, .. } = self;
        let call = Call { offer, sandbox, name, operation, arguments, caller_headers, correlation };
        match if caller.is_some() { call.run().await } else { call.run_uncached().await } {
            Outcome { is_error: true, content: Content::Text { text, .. }, status, .. } => {
                Err(match status {
                    Some(StatusCode::NOT_FOUND | StatusCode::GONE) => {
                        ErrorData::resource_not_found(text, data())
                    }
                    _ => ErrorData::internal_error(text, data()),
                })
            }
            outcome => Ok(outcome),
        }
    }
}
