//! A small MCP server of one era, which remembers what it was sent and says what a test tells it to.

use std::{
    collections::{HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
};

use bytes::Bytes;
use futures::stream;
use http::{HeaderMap, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody, combinators::BoxBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{eventually, reply};

type Reply = Response<BoxBody<Bytes, Infallible>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// It demands a session.
    Legacy,
    Modern,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<()>,
}

pub struct State {
    pub era: Era,
    pub tools: Vec<Value>,
    /// The status with which it turns every request away.
    pub outage: Option<u16>,
    /// The status with which it fails a call that it has run, and whether its sessions end too.
    pub after_a_call: Option<(u16, bool)>,
    pub sessions: HashSet<String>,
    /// What it does for a method, in place of the usual.
    pub script: HashMap<&'static str, Scripted>,
    pub instructions: Option<String>,
    seen: Vec<Seen>,
}

#[derive(Clone)]
pub enum Scripted {
    /// The result, from the request's params.
    Result(fn(&Value) -> Value),
    Error(i64),
    Status(u16),
    Silence,
}

#[derive(Clone)]
pub struct Seen {
    /// The JSON-RPC method, or else the HTTP one.
    pub method: String,
    pub message: Value,
    pub headers: HeaderMap,
    /// Present if it was answered with a stream.
    events: Option<mpsc::UnboundedSender<Value>>,
}

impl Server {
    pub async fn start(era: Era) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let count = json!({"type": "integer", "x-mcp-header": "Count"});
        let tools = vec![
            json!({"name": "echo", "inputSchema": {"properties": {"count": count}}, "novel": [1.50]}),
            json!({"name": "open", "inputSchema": {}, "_meta": {"mcp.mesh": {"public_tool": true}}}),
            json!({"name": "slow", "inputSchema": {}}),
            json!({"name": "wipe", "inputSchema": {}}),
        ];
        let state = State {
            era,
            tools,
            outage: None,
            after_a_call: None,
            sessions: HashSet::new(),
            script: HashMap::new(),
            instructions: None,
            seen: Vec::new(),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((tcp, _)) = listener.accept().await {
                let state = shared.clone();
                let service = service_fn(move |request| serve(state.clone(), request));
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(tcp), service));
            }
        });
        Self { url, state, _task: AbortOnDropHandle::new(task) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Forgets its sessions and requests, and ends its streams.
    pub fn restart(&self) {
        let mut state = self.state();
        state.sessions.clear();
        state.seen.clear();
    }

    /// The requests with `method` that it has accepted.
    pub fn seen(&self, method: &str) -> Vec<Seen> {
        self.state().seen.iter().filter(|seen| seen.method == method).cloned().collect()
    }

    /// Waits for the latest request with `method`.
    pub async fn last(&self, method: &str) -> Seen {
        eventually(method, async || self.seen(method).pop()).await
    }

    /// Sends `message` on every open stream that belongs to no call, once there are `count` of them.
    pub async fn broadcast(&self, count: usize, message: Value) {
        let open = async || {
            let all = ["GET", "subscriptions/listen"].into_iter().flat_map(|method| self.seen(method));
            Some(all.filter(Seen::is_open).collect::<Vec<_>>()).filter(|open| open.len() == count)
        };
        eventually("open streams", open).await.iter().for_each(|stream| stream.send(message.clone()));
    }
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn send(&self, message: Value) {
        self.events.as_ref().unwrap().send(message).unwrap();
    }

    pub fn finish(&self, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": self.message["id"], "result": result}));
    }

    pub fn is_open(&self) -> bool {
        self.events.as_ref().is_some_and(|events| !events.is_closed())
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

async fn serve(state: Arc<Mutex<State>>, request: Request<Incoming>) -> Result<Reply, Infallible> {
    let (head, body) = request.into_parts();
    let message: Value =
        serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
    let method = message["method"].as_str().unwrap_or(head.method.as_str()).to_owned();
    let mut seen = Seen { method, message, headers: head.headers, events: None };
    let mut state = state.lock();
    if let Some(status) = state.refusal(&seen) {
        return Ok(
            reply(status, &[("www-authenticate", "Bearer realm=upstream")], "no session").map(BodyExt::boxed)
        );
    }
    let mut answer = state.answer(&mut seen);
    if let Some((status, ends_sessions)) = state.after_a_call.filter(|_| seen.method == "tools/call") {
        state.sessions.retain(|_| !ends_sessions);
        answer = reply(status, &[], "the database session has expired").map(BodyExt::boxed);
    }
    state.seen.push(seen);
    Ok(answer)
}

impl State {
    fn refusal(&self, seen: &Seen) -> Option<u16> {
        let version = &seen.message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"];
        let is_modern = version == "2026-07-28" && seen.header("mcp-method") == Some(&seen.method);
        self.outage.or(match (self.era, seen.header("mcp-session-id")) {
            (Era::Modern, _) => (!is_modern).then_some(400),
            (Era::Legacy, _) if !version.is_null() => Some(400),
            (Era::Legacy, None) => (seen.method != "initialize").then_some(400),
            (Era::Legacy, Some(session)) => (!self.sessions.contains(session)).then_some(404),
        })
    }

    fn answer(&mut self, seen: &mut Seen) -> Reply {
        let (params, session) = (&seen.message["params"], format!("upstream-{}", fastrand::u64(..)));
        let capabilities = json!({"tools": {}, "resources": {"subscribe": true}, "tasks": {}});
        let mut headers = vec![("content-type", "application/json")];
        let mut result = match &*seen.method {
            method if let Some(scripted) = self.script.get(method) => match *scripted {
                Scripted::Result(result) => result(params),
                Scripted::Error(code) => {
                    let answer =
                        json!({"id": seen.message["id"], "error": {"code": code, "message": "broken"}});
                    return reply(200, &headers, answer.to_string()).map(BodyExt::boxed);
                }
                Scripted::Status(status) => return reply(status, &[], "").map(BodyExt::boxed),
                Scripted::Silence => return stream_for(seen),
            },
            "GET" | "subscriptions/listen" => return stream_for(seen),
            "tools/call" if params["name"] == "slow" => return stream_for(seen),
            "DELETE" => json!(self.sessions.remove(seen.header("mcp-session-id").unwrap())),
            "initialize" => {
                self.sessions.insert(session.clone());
                headers.push(("mcp-session-id", &session));
                let info = json!({"name": "mock", "version": "1"});
                json!({"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": info})
            }
            "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
            "tools/list" if params["cursor"].is_null() => {
                json!({"tools": self.tools[..2], "nextCursor": "rest"})
            }
            "tools/list" => json!({"tools": self.tools[2..], "cacheScope": "public"}),
            "prompts/list" => json!({"prompts": [{"name": "greet"}, {"name": "fire"}]}),
            "resources/list" => {
                json!({"resources": [{"name": "menu", "uri": "doc://menu"}, {"name": "pay", "uri": "doc://pay"}]})
            }
            "resources/templates/list" => {
                json!({"resourceTemplates": [{"name": "page", "uriTemplate": "page://{id}"}]})
            }
            _ => {
                let text = format!(
                    "{} by {}",
                    params["arguments"],
                    seen.header("authorization").unwrap_or("nobody")
                );
                json!({"content": [{"type": "text", "text": text}], "novel": params["novel"]})
            }
        };
        if seen.message["id"].is_null() || seen.method == "POST" {
            return reply(202, &[], "").map(BodyExt::boxed);
        }
        if let ("initialize" | "server/discover", Some(text)) = (&*seen.method, &self.instructions) {
            result["instructions"] = text.as_str().into();
        }
        if self.era == Era::Modern {
            result["resultType"] = "complete".into();
        }
        let answer = json!({"jsonrpc": "2.0", "id": seen.message["id"], "result": result});
        reply(200, &headers, answer.to_string()).map(BodyExt::boxed)
    }
}

fn stream_for(seen: &mut Seen) -> Reply {
    let (events, mut queue) = mpsc::unbounded_channel();
    seen.events = Some(events);
    match &*seen.method {
        "tools/call" => seen.send(notification("progress", json!({"progress": 1}))),
        "subscriptions/listen" => {
            let accepted = json!({"notifications": seen.message["params"]["notifications"]});
            seen.send(notification("subscriptions/acknowledged", accepted));
        }
        _ => {}
    }
    let frame = |message| Ok(Frame::data(Bytes::from(format!("data: {message}\r\n\r\n"))));
    let frames = stream::poll_fn(move |context| queue.poll_recv(context).map(|message| message.map(frame)));
    reply(200, &[("content-type", "text/event-stream")], "").map(|_| BodyExt::boxed(StreamBody::new(frames)))
}
