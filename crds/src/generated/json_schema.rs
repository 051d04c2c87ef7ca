//! Builds one JSON Schema for all documents in a manifest, for completion and validation in editors.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::test::{self, McpTest};

/// A manifest often has Secrets and workloads too, so documents of any other kind are accepted.
pub fn of_any_document(definitions: &[Value; 2]) -> Value {
    let settings = SchemaSettings::draft07().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let test = (test::KIND.into(), settings.into_generator().into_root_schema_for::<McpTest>().to_value());
    let resources = definitions.iter().map(|it| (it["spec"]["names"]["kind"].clone(), of_resource(it)));
    let (kinds, schemas): (Vec<Value>, Vec<Value>) = resources.chain([test]).unzip();
    let by_kind = kinds.iter().zip(schemas).map(|(kind, mut schema)| {
        schema["properties"]["apiVersion"] = json!({"const": "mcp.outrigger.dev/v1alpha1"});
        schema["properties"]["kind"] = json!({"const": kind});
        json!({"if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]}, "then": schema})
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": super::NOTICE,
        "title": "Outrigger",
        "properties": {"kind": {"anyOf": [{"enum": kinds}, {"type": "string"}]}},
        "allOf": Value::from_iter(by_kind),
    })
}

fn of_resource(definition: &Value) -> Value {
    let mut schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    convert(&mut schema);
    schema["properties"]["metadata"] = json!({"type": "object"});
    schema["properties"]["status"] = json!({"type": "object"});
    schema
}

/// Converts a Kubernetes schema to JSON Schema. Unknown fields, which the API server prunes, become errors.
fn convert(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.contains_key("properties") && !keywords.contains_key("x-kubernetes-preserve-unknown-fields") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    if keywords.contains_key("x-kubernetes-int-or-string") {
        keywords.insert("type".into(), json!(["number", "string"]));
        keywords.shift_remove("anyOf");
    }
    if let (Some(_), Some(Value::String(name))) = (keywords.shift_remove("nullable"), keywords.get("type")) {
        keywords["type"] = json!([name, "null"]);
    }
    keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes-") && keyword != "format");
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(convert),
            ("items" | "additionalProperties", nested) => convert(nested),
            _ => {}
        }
    }
}
