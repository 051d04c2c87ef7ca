//! What a gateway must know of MCP Apps, the extension in which a tool names a resource that shows its result.

use serde_json::{Value, json};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
/// Hosts show a resource as an app only if its URI starts with this.
pub const SCHEME: &str = "ui://";

/// Where a definition or a result names its app: the extension's key, its earlier one, and ChatGPT's.
pub const URI_POINTERS: [&str; 3] =
    ["/_meta/ui/resourceUri", "/_meta/ui~1resourceUri", "/_meta/openai~1outputTemplate"];

/// The `initialize` params with which a gateway lists. A server may name its apps only to a client that
/// declares the extension, and one list serves all of a gateway's clients.
pub fn hello() -> Value {
    json!({"capabilities": {"extensions": {EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}}})
}

/// Whether a tool is only for its app to call, and must be kept from the model.
pub fn is_hidden_from_model(definition: &Value) -> bool {
    definition["_meta"]["ui"]["visibility"].as_array().is_some_and(|all| all.iter().all(|it| it != "model"))
}
