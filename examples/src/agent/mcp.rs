//! As much of an MCP client as Outrigger needs: each request is one POST, with no handshake or session.

use std::fs;

use serde_json::{Value, json};

use super::{Agent, Error, client::Client, list};

const MAX_TOOL_PAGES: usize = 100;

pub(super) struct Mcp<'a> {
    pub client: &'a Client,
    pub agent: &'a Agent,
}

impl Mcp<'_> {
    pub async fn tools(&self) -> Result<Vec<Value>, Error> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_TOOL_PAGES {
            let page = self.request("tools/list", params).await?;
            tools.extend_from_slice(list(&page["tools"]));
            let Some(cursor) = page["nextCursor"].as_str() else { return Ok(tools) };
            params = json!({"cursor": cursor});
        }
        Err(Error::Mcp(format!("more than {MAX_TOOL_PAGES} pages of tools")))
    }

    pub async fn call(&self, name: &Value, arguments: &Value) -> Result<Value, Error> {
        self.request("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value, Error> {
        let authorization = self.token()?.map(|token| format!("Bearer {}", token.trim()));
        let header = authorization.as_deref().map(|value| ("authorization", value));
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let answer = self.client.post(&self.agent.mcp_url.to_string(), header.as_slice(), &body).await?;
        answer.get("result").cloned().ok_or_else(|| Error::Mcp(answer["error"].to_string()))
    }

    /// The file is read for each request, because the kubelet replaces a token before it expires.
    fn token(&self) -> Result<Option<String>, Error> {
        let Some(path) = &self.agent.mcp_token_file else { return Ok(self.agent.mcp_token.clone()) };
        fs::read_to_string(path).map(Some).map_err(|cause| Error::Token { path: path.clone(), cause })
    }
}
