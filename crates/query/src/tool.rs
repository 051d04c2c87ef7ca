//! The tool `run_query`: how it is listed, and its one argument.

use outrigger_formats::{excerpt, json};
use serde_json::{Map, Value, json};

pub const TOOL: &str = "run_query";

const ARGUMENT: &str = "jq";
const MAX_PROGRAM_BYTES: usize = 32 << 10;
/// The limits of a call's arguments within a query. Only reads are called, so they are small.
const MAX_ARGUMENTS_BYTES: usize = 64 << 10;
const MAX_ARGUMENTS_DEPTH: usize = 60;

/// All that a model needs to write its first query. A test holds it under 300 tokens.
const DESCRIPTION: &str = r#"Runs a jq program over the read tools and gives only its value. Use it to count, sum, filter, join or pick fields. Several outputs become an array.
records("tool"; {args}) streams a list tool's records from all pages, so pass no page. Add their path if the answer has several lists: records("tool"; {}; .data.items)
call("tool"; {args}) is one whole result.
Count: [records("listOrders"; {state: "open"}) | .customer.name] | group_by(.) | map({name: .[0], n: length})
Join: INDEX(records("listUsers"; {}); .id) as $u | [records("listOrders"; {}) | {id, by: $u[.userId | tostring].name}][:10]
See the fields: first(records("tool"; {args}))
Pick fields inside [ ] to save memory. CSV and XML values are strings: use tonumber. A failed call fails the query, unless in try."#;

pub fn definition() -> Value {
    json!({
        "name": TOOL,
        "description": DESCRIPTION,
        "inputSchema": {"type": "object", "properties": {ARGUMENT: {"type": "string"}}, "required": [ARGUMENT]},
        "annotations": {"readOnlyHint": true},
    })
}

/// The program among the tool's `arguments`.
pub fn program(arguments: &Map<String, Value>) -> Result<&str, String> {
    match (arguments.keys().find(|name| *name != ARGUMENT), arguments.get(ARGUMENT)) {
        (None, Some(Value::String(program))) if program.len() <= MAX_PROGRAM_BYTES => Ok(program),
        (None, Some(Value::String(_))) => Err(format!("A query may have at most {MAX_PROGRAM_BYTES} bytes.")),
        (Some(other), _) => Err(format!("{TOOL} has no argument {:?}, only {ARGUMENT}.", excerpt(other, 80))),
        (None, _) => Err(format!("{TOOL} needs the argument {ARGUMENT}, a program as a string.")),
    }
}

/// Reads the arguments that a program gives to a tool.
pub fn inner_arguments(text: &str) -> Result<Map<String, Value>, String> {
    if text.len() > MAX_ARGUMENTS_BYTES || json::Outline::of(text.as_bytes()).depth > MAX_ARGUMENTS_DEPTH {
        return Err(format!(
            "its arguments may have {MAX_ARGUMENTS_BYTES} bytes and {MAX_ARGUMENTS_DEPTH} levels"
        ));
    }
    json::parse(text).map_err(|error| format!("its arguments cannot be read: {error}"))
}
