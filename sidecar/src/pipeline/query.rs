//! The tool `run_query`. It grants nothing: each call that its program makes runs the pipeline as the caller.

mod calls;
mod run;
mod stream;

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, FieldNames, Kind, Subject};
use outrigger_query::{TOOL, definition, program};
use outrigger_rest::Cause;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::Admitted;
use crate::backend::{Context, Output, Proof, Target};

pub struct RunQuery<'a>(pub &'a Admitted);

/// A gateway never gets a member's `run_query`, whose calls its own grants and rules would not see.
pub fn is_offered(Admitted { service, caller, .. }: &Admitted) -> bool {
    service.catalog.has_query() && caller.gateway().is_none()
}

pub fn is_listed(admitted: &Admitted) -> bool {
    is_offered(admitted) && admitted.caller.may_use_any(Kind::Tool)
}

pub fn is_called(admitted: &Admitted, request: &McpRequest) -> bool {
    is_offered(admitted) && request.method() == "tools/call" && request.name() == Some(TOOL)
}

/// Adds the tool to the first page of `tools/list`, in place of any that an MCP upstream has by that name.
pub fn add_to_list(admitted: &Admitted, request: &McpRequest, mut output: Output) -> Output {
    static TEXT: LazyLock<Arc<RawValue>> =
        LazyLock::new(|| to_raw_value(&definition()).unwrap_or_default().into());
    if request.method() != "tools/list" || !is_listed(admitted) {
        return output;
    }
    let is_first = request.params()["cursor"].as_str().is_none_or(str::is_empty);
    match &mut output {
        Output::Page { definitions, .. } => definitions.extend(is_first.then(|| TEXT.clone())),
        Output::Relayed(answer) => {
            if let Some(Value::Array(tools)) = answer.pointer_mut("/result/tools") {
                tools.retain(|tool| tool["name"] != TOOL);
                tools.extend(is_first.then(definition));
            }
        }
        _ => {}
    }
    output
}

#[async_trait]
impl Target for RunQuery<'_> {
    fn label(&self) -> &str {
        TOOL
    }

    fn is_granted(&self, _: &Caller) -> bool {
        is_listed(self.0)
    }

    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        None
    }

    fn masked_by_member(&self) -> Option<Cow<'_, FieldNames>> {
        Some(Cow::Owned(self.0.service.backend.masked_by_members()))
    }

    fn input_schema(&self) -> Value {
        definition()["inputSchema"].take()
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        match program(&request.arguments()) {
            _ if context.audience.is_query() => Output::failure(Cause::Query, "A query cannot run another."),
            Ok(program) => Output::Outcome(run::run(self.0, program, context).await),
            Err(why) => Output::failure(Cause::InvalidArguments, why),
        }
    }
}
