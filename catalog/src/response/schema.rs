//! Holds a result to its tool's output schema.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{
    problem::Field,
    tree::{self, MAX_ANSWER_VALUES},
};

const MAX_MISMATCHES: usize = 5;
const MAX_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug)]
pub(super) struct OutputSchema(Arc<jsonschema::Validator>);

impl OutputSchema {
    pub(super) fn compile(schema: &Map<String, Value>, at: &Field) -> Option<Self> {
        at.field("type").require(
            schema.get("type").is_some_and(|kind| kind == "object"),
            "must be object, as MCP clients expect; a transform such as `{items: .}` wraps a list",
        );
        let validator = jsonschema::validator_for(&Value::Object(schema.clone()))
            .map_err(|error| format!("is not a valid JSON Schema: {error}"));
        at.check(validator).map(|validator| Self(validator.into()))
    }

    /// The value of `json`, or what is wrong with it.
    pub(super) fn check(&self, json: &str) -> Result<Value, String> {
        if json.len() > MAX_BYTES || tree::Size::of(json.as_bytes()).values > MAX_ANSWER_VALUES {
            return Err(format!(
                "it has more than {MAX_BYTES} bytes or {MAX_ANSWER_VALUES} values; ask for less data"
            ));
        }
        let value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        if self.0.is_valid(&value) {
            return Ok(value);
        }
        let mismatches = self.0.iter_errors(&value).take(MAX_MISMATCHES).map(|error| {
            match error.instance_path().as_str() {
                "" => error.masked().to_string(),
                path => format!("at {path}, {}", error.masked()),
            }
        });
        Err(mismatches.collect::<Vec<_>>().join("; "))
    }
}
