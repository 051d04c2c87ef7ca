//! The HTTP responses that do not come from the protocol's own service.

use std::convert::Infallible;

use bytes::Bytes;
use futures::StreamExt;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody, combinators::BoxBody};
use rmcp::model::ErrorData;
use serde::Serialize;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

pub type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub fn with_body(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    with_body(status, "application/json", serde_json::to_vec(value).unwrap_or_default())
}

/// A JSON-RPC error, for the request `id` if that is known.
pub fn error(status: StatusCode, id: Option<&RawValue>, error: ErrorData) -> Response {
    #[derive(Serialize)]
    struct Message<'a> {
        jsonrpc: &'static str,
        id: Option<&'a RawValue>,
        error: ErrorData,
    }
    json(status, &Message { jsonrpc: "2.0", id, error })
}

/// Ends an endless body at `end`, and keeps `guard` for as long as the body lives.
pub fn until(response: Response, end: CancellationToken, guard: impl Send + Sync + 'static) -> Response {
    response.map(|body| {
        let end = async move {
            end.cancelled().await;
            drop(guard);
        };
        BodyExt::boxed(StreamBody::new(BodyStream::new(body).take_until(end)))
    })
}
