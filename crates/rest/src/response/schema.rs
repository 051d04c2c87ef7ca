//! Validates a result against its tool's output schema.

use std::sync::Arc;

use outrigger_formats::json::{self, MAX_ANSWER_VALUES, Outline};
use outrigger_schema::Schema;
use outrigger_spec::Field;
use serde_json::{Map, Value, json};

use super::NOTICE_KEY;

const MAX_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone, Debug)]
pub(super) struct OutputSchema(Arc<Schema>);

/// Returns `schema` with a `_notice` property added, if it restricts additional properties.
pub fn with_notice(schema: &Map<String, Value>) -> Value {
    let is_closed = ["additionalProperties", "unevaluatedProperties"]
        .iter()
        .any(|it| schema.get(*it).is_some_and(|it| *it != true));
    let mut schema = schema.clone();
    if is_closed && let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        properties.entry(NOTICE_KEY).or_insert(json!({"type": "string"}));
    }
    schema.into()
}

impl OutputSchema {
    pub(super) fn compile(schema: &Map<String, Value>, at: &Field) -> Option<Self> {
        at.field("type").require(
            schema.get("type").is_some_and(|kind| kind == "object"),
            "must be object, as MCP clients expect; a transform such as `{items: .}` wraps a list",
        );
        let schema = Schema::of_results(&with_notice(schema));
        at.check(schema.check().map_err(|error| format!("is not a valid JSON Schema: {error}")))?;
        Some(Self(schema.into()))
    }

    pub(super) fn allows(&self, value: &Value) -> bool {
        self.0.faults(value).is_empty()
    }

    /// Parses and validates `json`. The error lists the mismatches.
    pub(super) fn check(&self, json: &str) -> Result<Value, String> {
        if json.len() > MAX_BYTES || Outline::of(json.as_bytes()).values > MAX_ANSWER_VALUES {
            return Err(format!(
                "it has more than {MAX_BYTES} bytes or {MAX_ANSWER_VALUES} values; ask for less data"
            ));
        }
        let value = json::parse(json).map_err(|error| error.to_string())?;
        let faults = self.0.faults(&value);
        if faults.is_empty() {
            return Ok(value);
        }
        let mismatches = faults.iter().map(|fault| {
            let text = fault.text.strip_prefix("the ").unwrap_or(&fault.text);
            if fault.place.is_empty() { text.into() } else { format!("at {}, {text}", fault.place) }
        });
        Err(mismatches.collect::<Vec<_>>().join("; "))
    }
}
