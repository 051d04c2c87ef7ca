//! An MCP client that does no more than it is told, so that tests see what is on the wire.

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::{client::legacy, rt::TokioExecutor};
use serde_json::{Value, json};

use super::PATIENCE;

pub const MODERN: &str = "2026-07-28";

#[derive(Clone)]
pub struct Client {
    pub url: String,
    headers: Vec<(String, String)>,
    /// The capabilities of a 2026-07-28 client, which go in every request.
    modern: Option<Value>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

/// A stream of server-sent events.
pub struct Events {
    pub status: u16,
    body: Incoming,
    buffer: String,
}

async fn open(method: &str, url: &str, headers: &[(&str, &str)], body: String) -> Response<Incoming> {
    let request =
        headers.iter().fold(Request::builder(), |request, (name, value)| request.header(*name, *value));
    let request = request.method(method).uri(url).body(Full::new(Bytes::from(body))).unwrap();
    let sent = legacy::Client::builder(TokioExecutor::new()).build_http().request(request);
    tokio::time::timeout(PATIENCE, sent).await.expect("an answer in time").unwrap()
}

pub async fn http(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    Answer::read(open(method, url, headers, body.into()).await).await
}

impl Client {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            headers: vec![("content-type".into(), "application/json".into())],
            modern: None,
        }
    }

    pub fn header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn bearer(&self, credential: &str) -> Self {
        self.header("authorization", &format!("Bearer {credential}"))
    }

    pub fn at(&self, url: &str) -> Self {
        Self { url: url.into(), ..self.clone() }
    }

    /// A client of revision 2026-07-28.
    pub fn modern(&self, capabilities: Value) -> Self {
        let client = self.header("accept", "application/json, text/event-stream");
        Self { modern: Some(capabilities), ..client.header("mcp-protocol-version", MODERN) }
    }

    /// A client of revision 2025-11-25 that has shaken hands, in the session that it was given, if any.
    pub async fn initialized(&self, capabilities: Value) -> Self {
        let client = self.header("accept", "application/json, text/event-stream");
        let info = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info});
        let answer = client.request("initialize", params).await;
        assert_eq!(answer.result()["protocolVersion"], "2025-11-25");
        let mut client = client.header("mcp-protocol-version", "2025-11-25");
        if let Some(session) = answer.headers.get("mcp-session-id") {
            client = client.header("mcp-session-id", session.to_str().unwrap());
        }
        let done = client.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        assert_eq!(done.status, 202);
        client
    }

    async fn open(&self, method: &str, body: String) -> Response<Incoming> {
        let headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        open(method, &self.url, &headers, body).await
    }

    /// Sends an HTTP request with no body.
    pub async fn send(&self, method: &str) -> Answer {
        Answer::read(self.open(method, String::new()).await).await
    }

    pub async fn post(&self, body: impl ToString) -> Answer {
        Answer::read(self.open("POST", body.to_string()).await).await
    }

    async fn begin(&self, method: &str, mut params: Value) -> Response<Incoming> {
        let mut client = self.clone();
        if let Some(capabilities) = &self.modern {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
            client = client.header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
                client = client.header("mcp-name", name);
            }
        }
        client
            .open("POST", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string())
            .await
    }

    pub async fn request(&self, method: &str, params: Value) -> Answer {
        Answer::read(self.begin(method, params).await).await
    }

    /// Makes a request whose answer is a stream.
    pub async fn stream(&self, method: &str, params: Value) -> Events {
        Events::new(self.begin(method, params).await)
    }

    /// Opens a session's own stream.
    pub async fn listen(&self) -> Events {
        Events::new(self.open("GET", String::new()).await)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.request("tools/call", json!({"name": tool, "arguments": arguments})).await
    }

    pub async fn read(&self, uri: &str) -> Answer {
        self.request("resources/read", json!({"uri": uri})).await
    }

    /// Every page of `tools/list`.
    pub async fn tools(&self) -> Vec<Value> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request("tools/list", params).await.result();
            tools.extend(page["tools"].as_array().unwrap().iter().cloned());
            match page.get("nextCursor") {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return tools,
            }
        }
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

impl Answer {
    async fn read(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        let body =
            tokio::time::timeout(PATIENCE, body.collect()).await.expect("a whole body in time").unwrap();
        let body = String::from_utf8(body.to_bytes().into()).unwrap();
        Self { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// The body, or the last event in it.
    #[track_caller]
    pub fn json(&self) -> Value {
        let event = self.body.lines().rev().find_map(|line| line.strip_prefix("data:"));
        serde_json::from_str(event.unwrap_or(&self.body)).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        self.json().get("result").unwrap_or_else(|| panic!("no result: {self:?}")).clone()
    }

    /// The text of a tool's result, which must be a success.
    #[track_caller]
    pub fn text(&self) -> String {
        self.content(false)
    }

    /// A tool's result, which must be a success and JSON.
    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The text of a tool's result, which must have `isError`.
    #[track_caller]
    pub fn failure(&self) -> String {
        self.content(true)
    }

    /// The text of all content blocks, a line each.
    #[track_caller]
    fn content(&self, is_error: bool) -> String {
        let result = self.result();
        assert_eq!(result["isError"].as_bool().unwrap_or(false), is_error, "{}", self.body);
        let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no content: {result}")).iter();
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What became of the call, as its `_meta` has it.
    #[track_caller]
    pub fn outcome(&self) -> Value {
        self.result()["_meta"]["mcp.outrigger.dev/outcome"].take()
    }

    /// The HTTP status, and the code of the JSON-RPC error.
    #[track_caller]
    pub fn refusal(&self) -> (u16, i64) {
        (self.status, self.json()["error"]["code"].as_i64().unwrap_or_else(|| panic!("no error: {self:?}")))
    }
}

impl Events {
    fn new(response: Response<Incoming>) -> Self {
        Self { status: response.status().as_u16(), body: response.into_body(), buffer: String::new() }
    }

    /// The next message, or nothing once the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            while let Some(end) = self.buffer.find('\n') {
                let line: String = self.buffer.drain(..=end).collect();
                if let Some(message) =
                    line.strip_prefix("data:").and_then(|data| serde_json::from_str(data).ok())
                {
                    return Some(message);
                }
            }
            let frame = tokio::time::timeout(PATIENCE, self.body.frame()).await.expect("an event in time")?;
            self.buffer += &String::from_utf8_lossy(&frame.ok()?.into_data().unwrap_or_default());
        }
    }
}
