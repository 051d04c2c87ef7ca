use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::{McpConnection, McpGateway};

/// The CustomResourceDefinition of McpConnection, as JSON.
pub fn definition() -> Result<Value, serde_json::Error> {
    definition_of::<McpConnection>()
}

/// The CustomResourceDefinition of McpGateway, as JSON.
pub fn gateway_definition() -> Result<Value, serde_json::Error> {
    let mut definition = definition_of::<McpGateway>()?;
    // The scale subresource cannot be read while `replicas` is absent, so give that field a default.
    let spec = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["default"] = json!({});
    spec["properties"]["sidecar"]["default"] = json!({});
    spec["properties"]["sidecar"]["properties"]["replicas"]["default"] = 1.into();
    Ok(definition)
}

fn definition_of<K: CustomResourceExt>() -> Result<Value, serde_json::Error> {
    let mut definition = serde_json::to_value(K::crd())?;
    if let Some(schema) = definition.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
        remove_defaults(schema);
        // Flux treats an object without a status as ready, so default the status to "not yet observed".
        schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    }
    Ok(definition)
}

/// Defaults are applied when a spec is read, so that the API server stores only what the user wrote.
fn remove_defaults(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.shift_remove("default");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(remove_defaults),
            ("items" | "additionalProperties", nested) => remove_defaults(nested),
            _ => {}
        }
    }
}
