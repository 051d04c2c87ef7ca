//! Fits structured output to legacy clients. From 2026-07-28 on it may be any JSON value. Earlier revisions
//! allow only an object, so anything else is wrapped as `{"result": …}`, as the official SDKs do.

use outrigger_schema::portable::{expand_boolean_properties, rebase_references};
use serde_json::{Value, json};

use super::remove;

const KEY: &str = "result";

/// Whether [`fit_definition`] wraps this tool's output schema.
pub fn needs_wrapping(definition: &Value) -> bool {
    let schema = &definition["outputSchema"];
    is_schema(schema) && schema["type"] != "object"
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

/// Fits a tool's schemas, since a legacy client refuses a whole list for one that it cannot read.
/// Returns whether anything changed.
pub fn fit_definition(definition: &mut Value) -> bool {
    definition.get_mut("inputSchema").is_some_and(expand_boolean_properties) | fit_output_schema(definition)
}

fn fit_output_schema(definition: &mut Value) -> bool {
    let wraps = needs_wrapping(definition);
    let Some(schema) = definition.get_mut("outputSchema") else { return false };
    if !is_schema(schema) {
        return remove(definition, "outputSchema").is_some();
    }
    if wraps {
        let mut inner = schema.take();
        rebase_references(&mut inner, KEY);
        // Validators read the dialect at the root.
        let dialect = remove(&mut inner, "$schema").map(|dialect| ("$schema", dialect));
        let wrapper =
            [("type", json!("object")), ("properties", json!({KEY: inner})), ("required", json!([KEY]))];
        *schema = dialect.into_iter().chain(wrapper).collect();
    }
    expand_boolean_properties(schema) || wraps
}

/// Fits the result of `tools/list`.
pub fn fit_list(result: &mut Value) {
    for definition in result.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten() {
        fit_definition(definition);
    }
}

/// Fits the result of `tools/call`. Under a wrapped schema an object is wrapped too, or it would not match.
pub fn fit_result(result: &mut Value, has_wrapped_schema: bool) {
    match result.get_mut("structuredContent") {
        Some(Value::Null) if !has_wrapped_schema => drop(remove(result, "structuredContent")),
        Some(value) if has_wrapped_schema || !value.is_object() => {
            *value = Value::from_iter([(KEY, value.take())])
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use outrigger_schema::Schema;

    use super::*;

    #[test]
    fn a_fitted_result_matches_its_fitted_schema_exactly_when_it_did_before() {
        let tree = json!({"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/default"}]},
            "$defs": {"default": {"$ref": "#/$defs/leaf"}, "leaf": {"const": {"$ref": "#"}}}});
        let mut named = tree.clone();
        named["$id"] = "https://example.com/tree".into();
        let pair =
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]});
        for (schema, right, wrong) in [
            (tree, json!([[{"$ref": "#"}]]), json!([[1]])),
            (named, json!([[{"$ref": "#"}]]), json!([[1]])),
            (pair, json!(["a", 1]), json!([1])),
            (json!({"type": ["object", "null"]}), json!({"result": 1}), json!(1)),
            (json!({"type": ["object", "null"]}), Value::Null, json!([])),
            (
                json!({"type": "object", "properties": {"a": true, "b": false}}),
                json!({"a": 1}),
                json!({"b": 1}),
            ),
        ] {
            let mut definition = json!({"outputSchema": schema});
            let wraps = needs_wrapping(&definition);
            assert!(fit_definition(&mut definition));
            let fitted = &definition["outputSchema"];
            assert_eq!(fitted["type"], "object");
            assert!(fitted["properties"].as_object().unwrap().values().all(Value::is_object));
            for (value, is_valid) in [(right, true), (wrong, false)] {
                let mut result = json!({"structuredContent": value});
                fit_result(&mut result, wraps);
                let faults = Schema::new(fitted, false).faults(&result["structuredContent"]);
                assert_eq!(faults.is_empty(), is_valid, "{fitted} {result}");
            }
        }
    }

    #[test]
    fn leaves_nothing_for_which_a_legacy_client_refuses_the_list() {
        for no_schema in [Value::Null, json!("array"), json!([])] {
            let input = json!({"properties": {"any": true, "none": false}});
            let mut definition = json!({"inputSchema": input, "outputSchema": no_schema});
            assert!(!needs_wrapping(&definition) && fit_definition(&mut definition));
            assert_eq!(definition, json!({"inputSchema": {"properties": {"any": {}, "none": {"not": {}}}}}));
        }
    }

    #[test]
    fn a_result_with_no_schema_is_an_object_or_absent() {
        for (given, fitted) in [
            (json!([1]), Some(json!({"result": [1]}))),
            (json!({"a": 1}), Some(json!({"a": 1}))),
            (Value::Null, None),
        ] {
            let mut result = json!({"structuredContent": given});
            fit_result(&mut result, false);
            assert_eq!(result.get("structuredContent"), fitted.as_ref());
        }
    }
}
