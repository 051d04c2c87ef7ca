//! Handles `resources/read` and `resources/subscribe` for a REST service.

use std::borrow::Cow;

use async_trait::async_trait;
use http::HeaderMap;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, Screen, Subject};
use outrigger_rest::{Arguments, Cause, Content, InvalidArguments, Outcome, Resource, ResourceContent};
use rmcp::model::ErrorData;
use serde_json::{Map, Value, json};

use super::{
    Rest,
    call::{Call, SharingKey, sharing_key},
};
use crate::backend::{Context, Invalid, Output, Proof, Target, digest};

pub struct ResourceRead<'a> {
    pub rest: &'a Rest,
    pub resource: &'a Resource,
    pub uri: String,
    variables: Map<String, Value>,
    /// The validated variables. `None` before validation, and for a resource with fixed text.
    arguments: Option<Arguments>,
}

impl<'a> ResourceRead<'a> {
    pub fn find(rest: &'a Rest, uri: &str) -> Option<Self> {
        let (resource, variables) = rest.catalog.resource(uri)?;
        Some(Self { rest, resource, uri: uri.to_owned(), variables, arguments: None })
    }

    pub fn check_variables(&mut self) -> Result<(), InvalidArguments> {
        if let ResourceContent::Fetched(operation) = &self.resource.content {
            self.arguments = Some(operation.input.validate(self.variables.clone())?);
        }
        Ok(())
    }

    fn call<'c>(&'c self, context: Context<'c>) -> Result<Call<'c>, Outcome> {
        match (&self.resource.content, &self.arguments) {
            (ResourceContent::Fetched(operation), Some(arguments)) => Ok(Call {
                rest: self.rest,
                name: &self.uri,
                operation,
                arguments,
                context,
                progress_token: None,
            }),
            (ResourceContent::Fetched(_), None) => {
                Err(Outcome::error(Cause::InvalidArguments, "Nothing was sent."))
            }
            (ResourceContent::Text(text), _) => Err(Outcome::text(text.clone(), "text/plain")),
        }
    }

    /// The rules' filters for this resource. A listener's context covers many resources, so it has none.
    fn screen<'c>(&self, caller: &'c Caller) -> Option<Screen<'c>> {
        caller.rules_for(&self.as_subject()).screen()
    }

    fn as_subject(&self) -> Subject<'_> {
        let names = vec![self.resource.name.as_str(), &self.resource.uri];
        Subject::resource(&self.uri, Some(names), Some(Cow::Borrowed(&self.variables)))
    }

    /// Listeners with the same key share one poll.
    pub fn poll_key(&self, context: Context<'_>) -> (String, SharingKey) {
        let ResourceContent::Fetched(operation) = &self.resource.content else {
            return (self.uri.clone(), SharingKey::default());
        };
        let screen = self.screen(context.caller);
        (self.uri.clone(), sharing_key(operation, Context { screen: screen.as_ref(), ..context }))
    }

    /// Reads the content and returns its digest. A poll is shared, so no caller's headers are forwarded.
    pub async fn poll(&self, context: Context<'_>) -> Option<u64> {
        let (headers, screen) = (&HeaderMap::new(), self.screen(context.caller));
        let context = Context { headers, screen: screen.as_ref(), correlation: &[], span: None, ..context };
        let outcome = self.call(context).ok()?.run_uncached().await;
        match outcome.content {
            // A resource that is not found counts as a change. Any other failure does not.
            _ if outcome.is_error() => outcome.summary.is_not_found().then_some(0),
            Content::Text { text, .. } => Some(digest([text])),
            Content::Binary { bytes, .. } => Some(digest([bytes])),
        }
    }

    async fn read(&self, context: Context<'_>) -> Outcome {
        let mut outcome = match self.call(context) {
            Ok(call) => call.run().await,
            Err(outcome) => outcome,
        };
        match (&mut outcome.content, self.resource.mime_type.clone()) {
            (Content::Text { mime, .. }, Some(declared)) => *mime = declared.into(),
            (Content::Binary { mime, .. }, Some(declared)) => *mime = declared,
            (_, None) => {}
        }
        outcome
    }
}

#[async_trait]
impl Target for ResourceRead<'_> {
    fn label(&self) -> &str {
        &self.resource.name
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        self.resource.is_granted(caller, &self.uri)
    }

    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        Some(self.as_subject())
    }

    async fn validate(&mut self, _: &mut McpRequest, _: Context<'_>) -> Result<(), Invalid> {
        self.check_variables().map_err(|invalid| {
            let error = ErrorData::invalid_params(invalid.to_string(), Some(json!({"uri": self.uri})));
            Invalid::Arguments(Output::Error(error))
        })
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        if request.method() == "resources/read" {
            return Output::Outcome(self.read(context).await);
        }
        self.subscribe(context).await.map_or_else(Output::Error, |()| Output::empty())
    }
}
