//! A minimal MCP client for Outrigger: each request is one POST, with no handshake or session.

use std::{fs, path::PathBuf};

use http::Uri;
use serde_json::{Value, json};

use super::{Error, client::Client, list};

const MAX_TOOL_PAGES: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub struct Endpoint {
    /// The MCP endpoint.
    #[arg(long, env = "MCP_URL")]
    pub mcp_url: Uri,
    /// The API key to send to it.
    #[arg(long, env = "MCP_TOKEN", hide_env_values = true)]
    pub mcp_token: Option<String>,
    /// A file with the token to send to it, such as a projected ServiceAccount token.
    #[arg(long, env = "MCP_TOKEN_FILE", conflicts_with = "mcp_token")]
    pub mcp_token_file: Option<PathBuf>,
}

impl Endpoint {
    /// Prints the endpoint's tools, and the results of calling `tools` with no arguments.
    pub async fn try_out(&self, tools: &[String]) -> Result<(), Error> {
        let mcp = Mcp { client: &Client::new(), endpoint: self };
        let offered = mcp.tools().await?;
        println!(
            "tools: {}",
            Vec::from_iter(offered.iter().filter_map(|tool| tool["name"].as_str())).join(", ")
        );
        for tool in tools {
            let result = mcp.call(&json!(tool), &json!({})).await?;
            let text = result["content"][0]["text"].as_str().unwrap_or_default();
            if result["isError"] == true {
                return Err(Error::Mcp(text.into()));
            }
            println!("{tool}: {text}");
        }
        Ok(())
    }
}

pub(super) struct Mcp<'a> {
    pub client: &'a Client,
    pub endpoint: &'a Endpoint,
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
        let answer = self.client.post(&self.endpoint.mcp_url.to_string(), header.as_slice(), &body).await?;
        answer.get("result").cloned().ok_or_else(|| Error::Mcp(answer["error"].to_string()))
    }

    /// The file is read for each request, because the kubelet replaces a token before it expires.
    fn token(&self) -> Result<Option<String>, Error> {
        let Some(path) = &self.endpoint.mcp_token_file else { return Ok(self.endpoint.mcp_token.clone()) };
        fs::read_to_string(path).map(Some).map_err(|cause| Error::Token { path: path.clone(), cause })
    }
}
