//! The short way to rmcp's dispatch, for the request that is nearly all the traffic.
//!
//! For each request with no session, rmcp's HTTP service starts a whole service loop: three tasks and
//! their channels, and a parse that tries every method in turn. That costs more than the rest of a
//! call. A `tools/call` whose headers are plainly in order needs none of it, so it is parsed, dispatched
//! and written with rmcp's own types, in place. Anything at all unusual takes the long way, and gets
//! rmcp's verdict on it.

use http::{HeaderMap, StatusCode, header};
use rmcp::{
    RoleServer, Service,
    model::{
        CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, InitializeRequestParams,
        InitializedNotification, JsonRpcVersion2_0, ProtocolVersion, RequestId, ServerJsonRpcMessage,
    },
    service::{Peer, RequestContext, serve_directly},
    transport::OneshotTransport,
};
use serde::Deserialize;

use super::reply::{self, Response};
use crate::mcp::{Asked, Handler};

/// Room for a typical result, so that writing one seldom has to move it.
const REPLY_CAPACITY: usize = 2048;

pub struct Direct {
    handler: Handler,
    /// A context needs a peer to say which revision is spoken. With no session, nothing is sent to it.
    peers: Vec<(ProtocolVersion, Peer<RoleServer>)>,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    params: CallToolRequestParams,
}

pub struct PlainCall {
    params: CallToolRequestParams,
    context: RequestContext<RoleServer>,
}

impl Direct {
    pub fn new(handlers: impl Fn() -> Handler) -> Self {
        let peer = |version: &ProtocolVersion| {
            let mut client = InitializeRequestParams::default();
            client.protocol_version = version.clone();
            let nothing = ClientJsonRpcMessage::notification(InitializedNotification::default().into());
            let service = serve_directly(handlers(), OneshotTransport::new(nothing).0, Some(client));
            (version.clone(), service.peer().clone())
        };
        Self { handler: handlers(), peers: ProtocolVersion::KNOWN_VERSIONS.iter().map(peer).collect() }
    }

    /// Reads a `tools/call`, if there is nothing about it for the HTTP service to object to.
    pub fn read(&self, headers: &HeaderMap, body: &[u8]) -> Option<PlainCall> {
        let has = |name: &str, wanted: &str| headers.get_all(name).iter().eq([wanted]);
        let (version, peer) = match headers.contains_key("mcp-protocol-version") {
            true => self.peers.iter().rfind(|(version, _)| has("mcp-protocol-version", version.as_str())),
            false => self.peers.iter().find(|(version, _)| *version == ProtocolVersion::V_2025_03_26),
        }?;
        let Message { id, mut params, .. } = serde_json::from_slice(body).ok()?;
        let mut context = RequestContext::new(id, peer.clone());
        context.meta = params.meta.take().unwrap_or_default();
        let agrees = match context.meta.protocol_version() {
            None => version.as_str() < ProtocolVersion::NO_INITIALIZE.as_str(),
            Some(stated) => {
                stated == *version
                    && context.meta.missing_required_keys(&ProtocolVersion::NO_INITIALIZE).is_empty()
                    && has("mcp-method", "tools/call")
                    && has("mcp-name", &params.name)
            }
        };
        (agrees && headers.get(header::CONTENT_TYPE)? == "application/json")
            .then_some(PlainCall { params, context })
    }

    pub async fn answer(&self, PlainCall { params, mut context }: PlainCall, asked: Asked) -> Response {
        let id = context.id.clone();
        context.extensions.insert(asked);
        let message = match self.handler.handle_request(CallToolRequest::new(params).into(), context).await {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
        };
        let mut body = Vec::with_capacity(REPLY_CAPACITY);
        let status = serde_json::to_writer(&mut body, &message)
            .map_or(StatusCode::INTERNAL_SERVER_ERROR, |()| StatusCode::OK);
        reply::with_body(status, "application/json", body)
    }
}
