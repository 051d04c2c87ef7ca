//! `tools/call`, from its arguments on.

use outrigger_catalog::{Resolved, access::Kind, response::Outcome};
use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse},
};

use super::{
    Asked, Context, Handler,
    confirm::{Question, Verdict},
    content,
};
use crate::{
    call::Call,
    telemetry::{Ending, Subject},
};

impl Handler {
    pub(super) async fn call(
        &self,
        Asked { admitted, headers, interest, .. }: &Asked,
        mut request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut given = request.arguments.take().unwrap_or_default();
        let catalog = &admitted.offer.catalog;
        let refuse = |name: &str, refusal| {
            self.refuse(&admitted.visit, Some(Subject { kind: Kind::Tool, name }), &refusal)
        };
        let named = admitted.tool(&request.name).map_err(|refusal| refuse(&request.name, refusal))?;
        let (tool, answer) = match catalog.resolve(named, &admitted.caller, &mut given) {
            Resolved::Call(tool) => (tool, None),
            Resolved::Answer(outcome) => (named, Some(outcome.cut(catalog.limits.result_bytes))),
            Resolved::Denied(name) => return Err(refuse(&name, admitted.not_granted("tool", &name))),
        };
        let subject = Subject { kind: Kind::Tool, name: &tool.name };
        let mut record = self.sidecar.telemetry.begin(admitted, subject, headers, &context.meta);
        record.note_arguments(&given);

        let (ending, outcome) = 'call: {
            if let Some(outcome) = answer {
                break 'call (Ending::of(outcome.is_error), outcome);
            }
            let arguments = match tool.operation.input.validate(given) {
                Ok(arguments) => arguments,
                Err(invalid) => break 'call (Ending::Error, Outcome::error(invalid.to_string())),
            };
            if tool.confirm {
                let question = Question::new(admitted, &tool.name, &tool.description, &arguments);
                match Box::pin(self.sidecar.approvals.ask(question, &request, context, interest.is_some()))
                    .await
                {
                    Verdict::Approved => {}
                    Verdict::Refused(why) => break 'call (Ending::NotConfirmed, Outcome::error(why)),
                    Verdict::Ask(question) => {
                        record.end(Ending::InputRequired);
                        return Ok(CallToolResponse::InputRequired(question));
                    }
                }
            }
            let call = Call {
                offer: &admitted.offer,
                sandbox: &self.sidecar.sandbox,
                name: &tool.name,
                operation: &tool.operation,
                arguments: &arguments,
                caller_headers: headers,
                correlation: &record.correlation,
            };
            let outcome = call.run().await;
            (Ending::of(outcome.is_error), outcome)
        };
        record.end(ending);
        Ok(CallToolResponse::Complete(content::blocks(outcome, &tool.name)))
    }
}
