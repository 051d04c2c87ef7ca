//! Asks the human before a relayed call, in a way that leaves room for the upstream's own questions.

use std::time::{Duration, SystemTime};

use outrigger_catalog::relay::{
    self, Request,
    era::{self, Era},
};
use rmcp::model::ClientCapabilities;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{exchange::Exchange, line::Line};
use crate::{
    mcp::confirm::{self, Question, Verdict},
    telemetry::Ending,
};

/// Marks a `requestState` that holds an approval, and then the upstream's own state as JSON.
const APPROVED: &str = "approved ";

impl Exchange {
    pub async fn send_confirmed(
        &self,
        line: &Line,
        request: &mut Request,
        timeout: Duration,
        question: &Question,
    ) -> (Ending, Value) {
        let (ending, mut answer) = match self.confirm(question, request).await {
            Verdict::Approved => self.send(line, request, timeout).await,
            Verdict::Refused(why) => return (Ending::NotConfirmed, self.failed_call(request, why)),
            Verdict::Ask(ask) => return (Ending::InputRequired, relay::result(json!(ask))),
        };
        if ending == Ending::InputRequired {
            let state = &mut answer["result"]["requestState"];
            *state = format!("{APPROVED}{} {state}", question.seal(SystemTime::now())).into();
        }
        (ending, answer)
    }

    /// Leaves `request` with no trace of the confirmation.
    async fn confirm(&self, question: &Question, request: &mut Request) -> Verdict {
        let capabilities = match &self.session {
            Some(session) => &session.channel.hello["capabilities"],
            None => &request.meta()[era::CAPABILITIES],
        };
        let has_forms = confirm::has_forms(ClientCapabilities::deserialize(capabilities).ok());
        if !has_forms || (self.era == Era::Legacy && !self.can_be_asked()) {
            return Verdict::Refused(confirm::CANNOT_ASK);
        }
        if self.era == Era::Legacy {
            let asking = self.ask_client(json!({"method": "elicitation/create", "params": question.form()}));
            let answer = tokio::time::timeout(confirm::VALID_FOR, asking).await;
            return Verdict::of(answer.ok().and_then(Result::ok).map(|answer| answer["action"] == "accept"));
        }
        let (approvals, now) = (&self.relay.sidecar.approvals, SystemTime::now());
        let (answers, state) =
            (&request.params()["inputResponses"], request.params()["requestState"].as_str());
        // The upstream had questions of its own about a call that was approved.
        if let Some((seal, theirs)) = state.and_then(|it| it.strip_prefix(APPROVED)?.split_once(' '))
            && approvals.redeem(question, seal, now)
        {
            let theirs = serde_json::from_str::<String>(theirs).ok().map(Value::from);
            request.resume(request.params().get("inputResponses").cloned(), theirs);
            return Verdict::Approved;
        }
        let verdict = approvals.judge(question, answers.get(confirm::INPUT_KEY), state, now);
        request.resume(None, None);
        verdict
    }
}
