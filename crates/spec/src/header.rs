//! Validates the names and values of the HTTP headers that a spec sets.

use std::sync::Arc;

use http::{HeaderName, HeaderValue, header};

/// Framing and connection headers, which the HTTP client manages.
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
pub fn allow_from_caller(name: HeaderName) -> Result<HeaderName, String> {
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

/// Header names in their author's letter case, such as `SOAPAction`. Names in `Title-Case` are not stored,
/// since that is the HTTP client's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HeaderCase(Option<Arc<[Box<str>]>>);

impl HeaderCase {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|names| names.iter()).map(|name| &**name)
    }
}

impl<'a> FromIterator<&'a str> for HeaderCase {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let is_title_case = |word: &str| {
            word.bytes()
                .enumerate()
                .all(|(at, byte)| !byte.is_ascii_alphabetic() || byte.is_ascii_uppercase() == (at == 0))
        };
        let names = names.into_iter().filter(|name| !name.split('-').all(is_title_case));
        let names: Vec<Box<str>> = names.map(Into::into).collect();
        Self((!names.is_empty()).then(|| names.into()))
    }
}
