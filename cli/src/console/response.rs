//! Helpers that build the console's HTTP responses.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use serde::Serialize;

pub type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub fn file(mime: &'static str, bytes: &'static [u8]) -> Response {
    typed(mime, Full::from(bytes).boxed_unsync())
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    let mut response =
        typed("application/json", Full::from(serde_json::to_vec(value).unwrap_or_default()).boxed_unsync());
    *response.status_mut() = status;
    response
}

pub fn typed(mime: &'static str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(mime));
    response
}
