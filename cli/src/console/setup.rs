//! Configuration snippets for common MCP clients. They use a placeholder for the key, never a real key.

use outrigger_spec::names::Names;
use serde_json::{Value, json};

use crate::inventory::Entry;

pub fn for_clients(entry: &Entry) -> Vec<Value> {
    let (mut all, name) = (Vec::new(), &entry.name);
    let mut add = |client: &str, hint: &str, text: String| {
        all.push(json!({"client": client, "hint": hint, "text": text}))
    };
    let url = match (&entry.manifest.spec.external_url, &entry.endpoint) {
        (Some(url), _) if entry.pods.is_some() => url.clone(),
        (_, Some(endpoint)) if entry.pods.is_some() => {
            let (scheme, port) = if endpoint.starts_with("https") { ("https", 443) } else { ("http", 80) };
            let (namespace, service) = (&entry.namespace, Names(name).object());
            let forward = format!("kubectl port-forward -n {namespace} service/{service} 8765:{port}");
            let hint = "It has no externalUrl, so keep this running for the clients on your machine.";
            add("Port-forward", hint, forward);
            format!("{scheme}://127.0.0.1:8765/mcp")
        }
        (_, Some(endpoint)) => endpoint.clone(),
        (_, None) => return Vec::new(),
    };
    let server = |variable: &str| json!({"type": "http", "url": url, "headers": {"Authorization": format!("Bearer {variable}")}});
    let quoted = format!("'{}'", url.replace('\'', "%27"));
    let command = format!(
        "claude mcp add --transport http {name} {quoted} --header \"Authorization: Bearer $MCP_KEY\""
    );
    add("Claude Code", "Run this, with your key in MCP_KEY.", command);
    let bridge = json!({"command": "npx", "args": ["-y", "mcp-remote", url, "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer YOUR_KEY"}});
    let desktop = json!({"mcpServers": {name: bridge}});
    add("Claude Desktop", "Put this in claude_desktop_config.json, with your key.", format!("{desktop:#}"));
    let cursor = json!({"mcpServers": {name: server("${env:MCP_KEY}")}});
    add("Cursor", "Put this in .cursor/mcp.json, with your key in MCP_KEY.", format!("{cursor:#}"));
    let inputs = json!([{"type": "promptString", "id": "key", "description": format!("Key for {name}"), "password": true}]);
    let vs_code = json!({"inputs": inputs, "servers": {name: server("${input:key}")}});
    add("VS Code", "Put this in .vscode/mcp.json. It asks for your key.", format!("{vs_code:#}"));
    if let Some(endpoint) = entry.endpoint.as_ref().filter(|_| entry.pods.is_some()) {
        let volume = format!(
            "volumes:\n  - name: mcp-token\n    projected:\n      sources:\n        - serviceAccountToken: {{audience: mcp.outrigger.dev/{}, path: token}}",
            entry.id()
        );
        let hint = format!("Mount this, and send the token as a bearer token to {endpoint}.");
        add("An agent in the cluster", &hint, volume);
    }
    all
}
