use outrigger_formats::document;
use serde_json::{Value, json};

/// The API key of the client `test`, which is granted everything.
pub const KEY: &str = "test-key-0123456789";

/// The connection `retail/shop` in front of `url`, with the fields of the YAML `spec`. Unless `spec`
/// has its own `access`, [`KEY`] may use everything. Further documents in `spec` are passed on.
pub fn manifest(url: &str, spec: &str) -> String {
    let mut documents = document::parse(spec.as_bytes()).unwrap().into_iter();
    let mut spec = documents.next().unwrap_or(json!({}));
    if spec["upstream"]["url"].is_null() {
        spec["upstream"]["url"] = url.into();
    }
    let all = ["*"];
    let test = json!({"name": "test", "apiKeyRef": {"name": "test", "key": "key"}, "tools": all, "resources": all, "prompts": all});
    spec.as_object_mut().unwrap().entry("access").or_insert(json!({"clients": [test]}));
    let connection = json!({
        "apiVersion": "mcp.outrigger.dev/v1alpha1",
        "kind": "McpConnection",
        "metadata": {"name": "shop", "namespace": "retail"},
        "spec": spec,
    });
    let all = [connection].into_iter().chain(documents).map(|document: Value| format!("---\n{document}\n"));
    secret("test", &[("key", KEY)]) + &all.collect::<String>()
}

/// `tools` with no guard against repeats, for a test that makes one write fail in many ways.
pub fn repeatable(mut tools: Value) -> Value {
    tools.as_array_mut().unwrap().iter_mut().for_each(|tool| tool["once"] = json!({"window": "0s"}));
    tools
}

/// Entries of `access.clients` that may use everything. Each one's key is its name, and `more` is its YAML.
pub fn clients(all: &[(&str, &str)]) -> String {
    let entry = |(name, more): &(&str, &str)| {
        let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
        let hex = String::from_iter(digest.as_ref().iter().map(|byte| format!("{byte:02x}")));
        format!("{{name: {name}, apiKeySha256: '{hex}', tools: ['*'], resources: ['*'], {more}}}")
    };
    format!("[{}]", Vec::from_iter(all.iter().map(entry)).join(", "))
}

/// A Secret, as a document to append to a spec.
pub fn secret(name: &str, values: &[(&str, &str)]) -> String {
    let values: Value = values.iter().copied().collect();
    format!("\n---\n{}\n", json!({"kind": "Secret", "metadata": {"name": name}, "stringData": values}))
}
