//! An agent: a tool-use loop between the Anthropic Messages API and one MCP endpoint.
//!
//! The model gets the endpoint's tools and the question. The agent calls each tool that the model requests
//! and sends back the result or error, until the model answers or runs out of turns.

mod client;
mod mcp;

use std::path::PathBuf;

use http::StatusCode;
use serde_json::{Value, json};

pub use self::mcp::Endpoint;
use self::{client::Client, mcp::Mcp};

const MAX_TOKENS: u32 = 4096;
const SYSTEM: &str = "Answer the question with the tools. Give only facts that their results show, and say \
                      so if a tool fails or a result is incomplete.";

#[derive(clap::Args)]
#[group(skip)]
pub struct Agent {
    #[command(flatten)]
    pub endpoint: Endpoint,
    /// The key to the Messages API.
    #[arg(long, env = "ANTHROPIC_API_KEY", hide_env_values = true)]
    pub api_key: String,
    /// The model's id.
    #[arg(long, env = "ANTHROPIC_MODEL")]
    pub model: String,
    /// Where the Messages API is.
    #[arg(long, env = "ANTHROPIC_BASE_URL", default_value = "https://api.anthropic.com")]
    pub base_url: String,
    /// How many times the model may be asked.
    #[arg(long, env = "MAX_TURNS", default_value_t = 10)]
    pub max_turns: u16,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Token { path: PathBuf, cause: std::io::Error },
    #[error("no answer from {url}: {cause}")]
    Transport { url: String, cause: String },
    #[error("{url} answered {status}: {body}")]
    Refused { url: String, status: StatusCode, body: String },
    #[error("the MCP server said: {0}")]
    Mcp(String),
    #[error("the model stopped without an answer: {0}")]
    Stopped(String),
    #[error("the model had no answer after {0} turns")]
    OutOfTurns(u16),
}

impl Agent {
    /// Runs the loop and returns the model's answer. Each tool call is logged to standard error.
    pub async fn ask(&self, question: &str) -> Result<String, Error> {
        let client = Client::new();
        let mcp = Mcp { client: &client, endpoint: &self.endpoint };
        let tools: Vec<_> = mcp.tools().await?.iter().map(offer).collect();
        let mut messages = vec![json!({"role": "user", "content": question})];
        for turn in 1..=self.max_turns {
            let reply = self.prompt(&client, &tools, &messages).await?;
            let blocks = |kind| list(&reply["content"]).iter().filter(move |block| block["type"] == kind);
            match reply["stop_reason"].as_str().unwrap_or("no reason") {
                "end_turn" => return Ok(blocks("text").filter_map(|block| block["text"].as_str()).collect()),
                // Tools can have side effects, so skip calls whose results the model would never see.
                "tool_use" if turn == self.max_turns => break,
                "tool_use" => {}
                other => return Err(Error::Stopped(other.into())),
            }
            let mut results = Vec::new();
            for request in blocks("tool_use") {
                results.push(use_tool(&mcp, request).await);
            }
            messages.push(json!({"role": "assistant", "content": reply["content"]}));
            messages.push(json!({"role": "user", "content": results}));
        }
        Err(Error::OutOfTurns(self.max_turns))
    }

    async fn prompt(&self, client: &Client, tools: &[Value], messages: &[Value]) -> Result<Value, Error> {
        let url = format!("{}/v1/messages", self.base_url.trim_end_matches('/'));
        let headers = [("x-api-key", self.api_key.trim()), ("anthropic-version", "2023-06-01")];
        let body = json!({
            "model": self.model,
            "max_tokens": MAX_TOKENS,
            "system": SYSTEM,
            "tools": tools,
            "messages": messages,
        });
        client.post(&url, &headers, &body).await
    }
}

/// Converts an MCP tool definition to the Messages API's format.
fn offer(tool: &Value) -> Value {
    let description = tool["description"].as_str().unwrap_or_default();
    json!({"name": tool["name"], "description": description, "input_schema": tool["inputSchema"]})
}

/// Calls the requested tool. A failure is returned to the model, which can often correct its call.
async fn use_tool(mcp: &Mcp<'_>, request: &Value) -> Value {
    eprintln!("calling {} with {}", request["name"], request["input"]);
    let (is_error, content) = match mcp.call(&request["name"], &request["input"]).await {
        Ok(result) => (result["isError"] == true, list(&result["content"]).iter().map(relay).collect()),
        Err(error) => (true, vec![json!({"type": "text", "text": error.to_string()})]),
    };
    json!({"type": "tool_result", "tool_use_id": request["id"], "is_error": is_error, "content": content})
}

/// Converts an MCP content block to the Messages API's format.
fn relay(block: &Value) -> Value {
    match block["type"].as_str().unwrap_or_default() {
        "text" => json!({"type": "text", "text": block["text"]}),
        "image" => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": block["mimeType"], "data": block["data"]},
        }),
        other => json!({"type": "text", "text": format!("({other} content, which this agent cannot show)")}),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
