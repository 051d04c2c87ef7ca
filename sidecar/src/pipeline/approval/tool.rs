//! The tool `get_approval`, with which a caller follows their own request.

use std::time::Duration;

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_people::{People, approvals::Status};
use outrigger_policy::{Caller, Kind, Subject};
use outrigger_rest::{Cause, Outcome, Write};
use serde_json::{Map, Value, json};

use super::filing::report;
use crate::{
    backend::{Context, Output, Proof, Target, keeping_alive},
    pipeline::{Admitted, stored_result::StoredResult},
};

pub const TOOL: &str = "get_approval";
/// Many clients give up on a call after a minute.
const MAX_WAIT: Duration = Duration::from_secs(50);

pub struct GetApproval<'a>(&'a People);

pub fn definition() -> Value {
    json!({
        "name": TOOL,
        "description": "Gives the state of a call that needed a person's approval: pending, rejected, expired, stale, \
            done or unknown. Once the call has run, it gives that call's result.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "id": {"type": "string", "description": "The id that the call gave."},
                "wait": {"type": "number", "minimum": 0, "description": "How many seconds to wait for a decision, up to 50. Default: 0."},
            },
            "required": ["id"],
        },
        "annotations": {"readOnlyHint": true},
    })
}

pub fn is_listed(Admitted { service, caller, .. }: &Admitted) -> bool {
    service.gateway.as_ref().is_some_and(|it| it.people.is_some() && it.asks_people())
        && !caller.is_anonymous()
        && caller.may_use_any(Kind::Tool)
}

impl<'a> GetApproval<'a> {
    /// It works even when it is not listed, since a request outlasts its rule.
    pub fn new(admitted: &'a Admitted) -> Option<Self> {
        admitted.inbound.pipeline.authenticator.people.as_deref().map(Self)
    }
}

#[async_trait]
impl Target for GetApproval<'_> {
    fn label(&self) -> &str {
        TOOL
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        !caller.is_anonymous()
    }

    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        None
    }

    fn input_schema(&self) -> Value {
        definition()["inputSchema"].take()
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let (Self(people), arguments) = (self, request.arguments());
        let (id, wait) = match read(&arguments) {
            _ if context.audience.is_query() => {
                return Output::failure(Cause::Query, "Call it outside a query.");
            }
            Ok(read) => read,
            Err(why) => return Output::failure(Cause::InvalidArguments, why),
        };
        let mut stored = match keeping_alive(context.peer, people.collect(context.caller.id(), id, wait))
            .await
        {
            Ok(Some(stored)) => stored,
            Ok(None) => {
                return Output::failure(Cause::InvalidArguments, "This caller has no request with this id.");
            }
            Err(error) => {
                return Output::failure(
                    Cause::NotSetUp,
                    format!("The state cannot be read now, since {error}."),
                );
            }
        };
        if let Status::Ran { ending, .. } = &mut stored.status
            && !context.caller.may(Kind::Tool, &stored.call.tool)
        {
            ending.result = withheld(&ending.result);
        }
        report(people, &stored, Some(Write::NotSent)).into_result(request, context.era).into_output()
    }
}

/// A stored result with only the status of its write.
fn withheld(result: &str) -> String {
    let write = StoredResult::parse(result.as_bytes()).and_then(|it| it.summary.write);
    let why = "The result is withheld, since this caller is no longer granted the tool.";
    StoredResult::of_outcome(Outcome::error(Cause::Withheld, why).with_write(write), TOOL).to_text()
}

fn read(arguments: &Map<String, Value>) -> Result<(&str, Duration), &'static str> {
    let id = arguments.get("id").and_then(Value::as_str).ok_or("id: must be the text that the call gave.")?;
    let wait = match arguments.get("wait") {
        None | Some(Value::Null | Value::Bool(false)) => Some(Duration::ZERO),
        Some(Value::Bool(true)) => Some(MAX_WAIT),
        Some(Value::String(text)) => {
            humantime::parse_duration(text).ok().or_else(|| seconds(text.parse().ok()?))
        }
        Some(other) => other.as_f64().and_then(seconds),
    };
    Ok((id.trim(), wait.ok_or("wait: must be a number of seconds.")?.min(MAX_WAIT)))
}

fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count).ok()
}
