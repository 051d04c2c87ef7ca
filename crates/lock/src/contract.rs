//! Separates what a JSON Schema demands from how it is worded and ordered.

use outrigger_schema::{SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS};
use serde_json::{Map, Value};

const PROSE: [&str; 8] =
    ["description", "title", "example", "examples", "deprecated", "externalDocs", "$comment", "$schema"];
/// The keywords that hold a set. Generators write these in the order of a hash table.
const SETS: [&str; 6] = ["required", "enum", "type", "anyOf", "oneOf", "allOf"];

/// `schema` without its prose, and with its sets sorted.
pub fn of(schema: &Value) -> Value {
    // Of the extensions, only `x-mcp-header` changes what is sent.
    let is_prose = |key: &str| PROSE.contains(&key) || (key.starts_with("x-") && key != "x-mcp-header");
    let mut schema = schema.clone();
    visit(&mut schema, &|keywords| keywords.retain(|key, _| !is_prose(key)));
    sort(&mut schema);
    schema
}

pub fn sort(schema: &mut Value) {
    visit(schema, &|keywords| {
        for key in SETS {
            if let Some(Value::Array(set)) = keywords.get_mut(key) {
                set.sort_by_cached_key(|member| {
                    let mut member = member.clone();
                    member.sort_all_objects();
                    member.to_string()
                });
            }
        }
    });
}

/// Edits the subschemas and then `schema`, but not data such as a `default`, or a property that is named `title`.
fn visit(schema: &mut Value, edit: &impl Fn(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| visit(schema, edit)),
        Value::Object(keywords) => {
            for (key, value) in keywords.iter_mut() {
                match value {
                    Value::Object(named) if SCHEMA_MAP_KEYWORDS.contains(&key.as_str()) => {
                        named.values_mut().for_each(|schema| visit(schema, edit));
                    }
                    _ if SUBSCHEMA_KEYWORDS.contains(&key.as_str()) => visit(value, edit),
                    _ => {}
                }
            }
            edit(keywords);
        }
        _ => {}
    }
}
