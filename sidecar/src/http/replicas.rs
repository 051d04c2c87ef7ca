//! Session affinity for gateways: forwards a legacy session's request to the replica that holds the session.
//! Elicitation replies and subscriptions then reach that replica, however a proxy balances requests.

use std::net::IpAddr;

use bytes::Bytes;
use futures::StreamExt;
use http::{
    HeaderMap, HeaderName, Method,
    header::{CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING},
};
use http_body::Frame;
use http_body_util::BodyExt;
use outrigger_catalog::mcp::SESSION_ID;

use super::response::{self, Response};
use crate::{
    client::{self, Client},
    pipeline::{Inbound, Refusal},
    protocol::session_id,
    registry::Connection,
    telemetry::REQUEST_ID,
};

/// Marks a forwarded request, which is never forwarded again. The value is the caller's address.
const HANDED_ON: HeaderName = HeaderName::from_static("x-outrigger-handed-on");

/// The URL of the replica that holds a session, and a client for it.
pub struct Holder {
    url: String,
    client: Client,
}

/// The original caller's address, if `peer` is a replica that forwarded the request.
pub fn caller_address(gateway: &Connection, peer: IpAddr, headers: &HeaderMap) -> Option<IpAddr> {
    gateway.replicas.iter().find(|replica| replica.ip() == peer)?;
    headers.get(HANDED_ON)?.to_str().ok()?.parse().ok()
}

/// The replica that holds the request's session, or `None` if this replica should answer.
pub fn holder(gateway: &Connection, headers: &HeaderMap) -> Option<Holder> {
    if gateway.replicas.is_empty() || headers.contains_key(HANDED_ON) {
        return None;
    }
    let address = session_id::other_holder(headers.get(SESSION_ID)?.to_str().ok()?, &gateway.replicas)?;
    let url = format!("{}://{address}/mcp", gateway.tls.scheme());
    Some(Holder { url, client: gateway.tls.replica_client()? })
}

/// Forwards the request. Returns `None` if `holder` is unreachable, so this replica takes the session over.
pub async fn forward_to_holder(
    holder: Holder,
    inbound: &Inbound,
    (method, body): (&Method, Bytes),
    guard: impl Send + 'static,
) -> Option<Result<Response, Refusal>> {
    let mut request = http::Request::builder().method(method).uri(holder.url).body(body).ok()?;
    let headers = request.headers_mut();
    headers.clone_from(&inbound.headers);
    for of_one_hop in [CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING] {
        headers.remove(of_one_hop);
    }
    headers.insert(REQUEST_ID, inbound.request_id.clone());
    headers.insert(HANDED_ON, inbound.address()?.to_string().try_into().ok()?);
    let (head, body) = match holder.client.send(request).await {
        Ok(answer) => answer.into_parts(),
        Err(client::Error::Connect(_)) => return None,
        Err(_) => return Some(Err(Refusal::ReplicaLost)),
    };
    let chunks = body.into_data_stream().scan(guard, |_, chunk| std::future::ready(chunk.ok()));
    let mut response = response::event_stream(chunks.map(|chunk| Ok(Frame::data(chunk))).boxed());
    (*response.status_mut(), *response.headers_mut()) = (head.status, head.headers);
    for of_one_hop in [CONNECTION, TRANSFER_ENCODING] {
        response.headers_mut().remove(of_one_hop);
    }
    Some(Ok(response))
}
