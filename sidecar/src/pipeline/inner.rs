//! A tool call within another call: one of a query's, or a lookup that the manifest asks for.

use std::sync::Arc;

use futures::future::BoxFuture;
use outrigger_catalog::mcp::{Era, McpRequest};
use outrigger_policy::Caller;
use outrigger_rest::{Audience, Cause, Outcome};
use serde_json::{Map, Value};

use super::{Admitted, Refusal, outcome::CallResult};
use crate::backend::{Context, Output, SessionState, Silent};

pub struct InnerCall<'a> {
    admitted: Admitted,
    request: McpRequest,
    session: Option<&'a SessionState>,
    lookup_for: Option<&'a Caller>,
}

/// Reads `tool` with the caller's credential at the service, whatever their grants. The result is JSON, under the
/// rules of `viewer`, or else under none.
pub fn look_up<'a>(
    admitted: &'a Admitted,
    context: Context<'a>,
    (tool, arguments): (&'a str, Map<String, Value>),
    viewer: Option<&'a Caller>,
) -> BoxFuture<'a, Outcome> {
    Box::pin(async move {
        let caller = Arc::new(admitted.caller.unrestricted());
        let call =
            InnerCall::new(Admitted { caller: caller.clone(), ..admitted.clone() }, context, tool, arguments);
        InnerCall { lookup_for: viewer.or(Some(&caller)), ..call }.run(Audience::Query).await
    })
}

impl<'a> InnerCall<'a> {
    pub fn new(admitted: Admitted, outer: Context<'a>, tool: &str, arguments: Map<String, Value>) -> Self {
        let params = Value::from_iter([("name", tool.into()), ("arguments", Value::from(arguments))]);
        // The correlation headers carry the outer call's request id, and make its span the parent of this one's.
        let admitted = Admitted { inbound: admitted.inbound.again(outer.correlation), ..admitted };
        Self {
            admitted,
            request: McpRequest::new("tools/call", params),
            session: outer.session,
            lookup_for: None,
        }
    }

    pub async fn run(mut self, audience: Audience<'_>) -> Outcome {
        let context = Context {
            audience,
            lookup_for: self.lookup_for,
            ..self.admitted.context(Era::Legacy, self.session, &Silent)
        };
        let result = super::steps(&self.admitted, &mut self.request, context).await;
        match result.inspect_err(|refusal| self.admitted.inbound.record_refusal(Some(&self.request), refusal))
        {
            Ok(CallResult::Own(outcome)) => outcome,
            Ok(CallResult::Other(Output::Error(error))) => Outcome::error(Cause::Query, error.message),
            Ok(_) => Outcome::error(Cause::BadAnswer, "The call has no result."),
            Err(refusal) => {
                let mut outcome = Outcome::error(
                    Cause::Credential,
                    match refusal {
                        Refusal::UnknownTool(_) => {
                            "unknown tool. Use a name as it is listed or found by search.".into()
                        }
                        _ => refusal.to_string(),
                    },
                );
                outcome.summary.step_up =
                    if let Refusal::StepUp(step_up) = refusal { Some(step_up) } else { None };
                outcome
            }
        }
    }
}
