//! Which headers a spec may set, and to what.

use http::{HeaderName, HeaderValue, header};

/// These frame the message or the connection, which is the HTTP client's business.
const RESERVED: [&str; 11] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Parses the name of a header that the spec's author may set. That includes `Host`, for virtual hosts.
pub fn configurable(name: &str) -> Result<HeaderName, String> {
    let name = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a valid header name"))?;
    if name != header::HOST && RESERVED.contains(&name.as_str()) {
        return Err(format!("{name} is set by the HTTP client"));
    }
    Ok(name)
}

/// Narrows [`configurable`] to the headers whose value may come from a caller.
pub fn without_credentials(name: HeaderName) -> Result<HeaderName, String> {
    let is_ours = [header::AUTHORIZATION, header::PROXY_AUTHORIZATION, header::COOKIE, header::HOST];
    if is_ours.contains(&name) || name == header::CONTENT_TYPE || name == "mcp-session-id" {
        return Err(format!("{name} can never come from a caller"));
    }
    Ok(name)
}

pub fn value(text: &str) -> Result<HeaderValue, &'static str> {
    HeaderValue::from_bytes(text.as_bytes())
        .map_err(|_| "a header cannot hold line breaks or control characters")
}
