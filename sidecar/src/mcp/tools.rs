//! `tools/call`, from its arguments on.

use outrigger_catalog::{access::Kind, response::Outcome};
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
        let given = request.arguments.take().unwrap_or_default();
        let subject = Subject { kind: Kind::Tool, name: &request.name };
        let tool =
            admitted.tool(&request.name).map_err(|it| self.refuse(&admitted.visit, Some(subject), &it))?;
        let mut record = self.sidecar.telemetry.begin(admitted, subject, headers, &context.meta);
        record.note_arguments(&given);

        let (ending, outcome) = 'call: {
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
