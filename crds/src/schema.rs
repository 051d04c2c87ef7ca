//! OpenAPI schema fragments that `#[derive(JsonSchema)]` cannot express.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

/// Any JSON value. The API server does not prune its fields.
pub fn any_value(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

/// Any JSON object. The API server does not prune its fields.
pub fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// One of these words, as written or in lower case.
pub fn words(words: &[&str]) -> Schema {
    let lower = words.iter().map(|word| word.to_lowercase()).filter(|word| !words.contains(&word.as_str()));
    let all: Vec<String> = words.iter().map(ToString::to_string).chain(lower).collect();
    json_schema!({"type": "string", "enum": all})
}

/// A CEL rule that exactly one of `fields` is set.
pub fn exactly_one_of(fields: &[&str]) -> Value {
    let present: Vec<String> = fields.iter().map(|field| format!("(has(self.{field}) ? 1 : 0)")).collect();
    json!([{
        "rule": format!("{} == 1", present.join(" + ")),
        "message": format!("set exactly one of {}", fields.join(", ")),
    }])
}

/// Makes the API server reject a list in which two items share a `name`.
pub fn unique_names(schema: &mut Schema) {
    schema.insert("x-kubernetes-list-type".into(), json!("map"));
    schema.insert("x-kubernetes-list-map-keys".into(), json!(["name"]));
}

/// The schema of the sidecar's CPU and memory, with bounds that let it start. A sidecar that is OOM-killed,
/// or that fits on no node, would take the application's pod down with it.
pub fn sidecar_resources(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "properties": {
            "requests": {
                "description": "What the scheduler reserves. Default: 10m of CPU and 32Mi of memory.",
                "type": "object",
                "properties": {
                    "cpu": quantity("CPU", "0", "2"),
                    "memory": quantity("Memory", "0", "2Gi"),
                },
            },
            "limits": {
                "description": "The most that it may use. Default: no limit.",
                "type": "object",
                "properties": {
                    "cpu": quantity("CPU", "10m", "64"),
                    "memory": quantity("Memory", "32Mi", "64Gi"),
                },
            },
        },
    })
}

fn quantity(what: &str, least: &str, most: &str) -> Value {
    let value = "quantity(string(self))";
    json!({
        "description": format!("{what}, from {least} to {most}."),
        "x-kubernetes-int-or-string": true,
        "x-kubernetes-validations": [{
            "rule": format!(
                "isQuantity(string(self)) && !{value}.isLessThan(quantity('{least}')) \
                 && !{value}.isGreaterThan(quantity('{most}'))"
            ),
            "message": format!("must be a quantity from {least} to {most}"),
        }],
    })
}
