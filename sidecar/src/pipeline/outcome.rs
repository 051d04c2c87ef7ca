//! Attaches a summary to every call: the status of its write, why it failed, and its notices.

use outrigger_account::FORM_KEY;
use outrigger_catalog::{
    gateway::{ASKS_PEOPLE_KEY, MASKED_KEY},
    mcp::{self, McpRequest, object_at},
    relay::summary,
};
use outrigger_policy::Writes;
use outrigger_rest::{Outcome, Summary, Write};
use serde_json::{Value, json};

use super::{Admitted, Transport};
use crate::backend::Output;

/// A request's result, before its summary is put in the answer.
pub enum CallResult {
    Own(Outcome),
    /// An MCP upstream's or a gateway member's answer, with the summary held separately.
    Relayed(Value, Summary),
    /// The result of a request that is not a call, and so has no summary.
    Other(Output),
}

impl From<Output> for CallResult {
    fn from(output: Output) -> Self {
        match output {
            Output::Outcome(outcome) => Self::Own(outcome),
            other => Self::Other(other),
        }
    }
}

impl From<Outcome> for CallResult {
    fn from(outcome: Outcome) -> Self {
        Self::Own(outcome)
    }
}

impl CallResult {
    pub fn summary(&self) -> Option<&Summary> {
        match self {
            Self::Own(Outcome { summary, .. }) | Self::Relayed(_, summary) => Some(summary),
            Self::Other(_) => None,
        }
    }

    pub fn summary_mut(&mut self) -> Option<&mut Summary> {
        match self {
            Self::Own(Outcome { summary, .. }) | Self::Relayed(_, summary) => Some(summary),
            Self::Other(_) => None,
        }
    }

    pub fn into_output(self) -> Output {
        match self {
            Self::Own(outcome) => Output::Outcome(outcome),
            Self::Relayed(mut answer, summary) => {
                summary::attach(&mut answer, &summary);
                Output::Relayed(answer)
            }
            Self::Other(output) => output,
        }
    }
}

/// The result of a call that ends before its backend is invoked.
pub fn unsent(output: Output, writes: Writes) -> CallResult {
    match output {
        Output::Outcome(outcome) => {
            CallResult::Own(outcome.with_write((writes != Writes::No).then_some(Write::NotSent)))
        }
        // The only `Result` at this point is the confirmation question.
        Output::Result(question) => CallResult::Relayed(
            mcp::result(json!(question)),
            Summary { is_own_words: true, ..Summary::default() },
        ),
        other => CallResult::Other(other),
    }
}

/// The result of an invoked call. If the backend reports no status for a write, the status is unknown.
pub fn of_call(admitted: &Admitted, request: &McpRequest, output: Output, writes: Writes) -> CallResult {
    let may_write = writes != Writes::No && admitted.inbound.transport != Transport::DryRun;
    match output {
        Output::Outcome(outcome) => {
            let write = may_write.then_some(outcome.summary.write.unwrap_or(Write::Unknown));
            CallResult::Own(outcome.with_write(write))
        }
        Output::Relayed(mut answer)
            if matches!(request.method(), "tools/call" | "resources/read" | "prompts/get") =>
        {
            let summary = match admitted.service.gateway.is_some() {
                true => summary::take_from_member(&mut answer, writes),
                false => summary::take_from_server(&mut answer, writes),
            };
            CallResult::Relayed(answer, summary)
        }
        other => CallResult::Other(other),
    }
}

/// Adds to a gateway's `server/discover` the masked fields, which it keeps out of its audit log, whether
/// calls may wait for a person, and the form on which people connect their accounts.
pub fn of_method(admitted: &Admitted, request: &McpRequest, output: Output) -> Output {
    let mut answer = match output {
        _ if admitted.caller.gateway().is_none() || request.method() != "server/discover" => return output,
        Output::Result(result) => mcp::result(json!(result)),
        Output::Relayed(answer) if answer["result"].is_object() => answer,
        other => return other,
    };
    object_at(&mut answer["result"], "_meta")[MASKED_KEY] = json!(admitted.caller.masked());
    if admitted.asks_people() {
        answer["result"]["_meta"][ASKS_PEOPLE_KEY] = true.into();
    }
    if let Some(form) = admitted.account_form() {
        answer["result"]["_meta"][FORM_KEY] = json!(form);
    }
    Output::Relayed(answer)
}
