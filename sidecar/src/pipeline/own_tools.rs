//! The tools that the sidecar answers itself, beside its backend's: `run_query` and `get_approval`.

use outrigger_catalog::mcp::McpRequest;
use serde_json::{Value, value::to_raw_value};

use super::{
    Admitted,
    approval::{self, GetApproval},
    query::{self, RunQuery},
};
use crate::backend::{BoxTarget, Output};

type Definition = fn() -> Value;

pub fn find<'a>(admitted: &'a Admitted, request: &McpRequest) -> Option<BoxTarget<'a>> {
    match request.name().filter(|_| request.method() == "tools/call")? {
        outrigger_query::TOOL if query::is_offered(admitted) => Some(Box::new(RunQuery(admitted))),
        approval::TOOL => Some(Box::new(GetApproval::new(admitted)?)),
        _ => None,
    }
}

pub fn listed(admitted: &Admitted) -> impl Iterator<Item = (&'static str, Definition)> {
    let query = (outrigger_query::TOOL, outrigger_query::definition as Definition);
    let approval = (approval::TOOL, approval::definition as Definition);
    query::is_listed(admitted)
        .then_some(query)
        .into_iter()
        .chain(approval::is_listed(admitted).then_some(approval))
}

/// Adds them to the first page of `tools/list`, in place of any that an MCP upstream has by those names.
pub fn add_to_list(admitted: &Admitted, request: &McpRequest, mut output: Output) -> Output {
    if request.method() != "tools/list" {
        return output;
    }
    let is_first = request.params()["cursor"].as_str().is_none_or(str::is_empty);
    for (name, definition) in listed(admitted) {
        match &mut output {
            Output::Page { definitions, .. } if is_first => {
                definitions.extend(to_raw_value(&definition()).map(Into::into))
            }
            Output::Relayed(answer) => {
                if let Some(Value::Array(tools)) = answer.pointer_mut("/result/tools") {
                    tools.retain(|tool| tool["name"] != name);
                    tools.extend(is_first.then(definition));
                }
            }
            _ => {}
        }
    }
    output
}
