//! Builds SigV4's canonical request: the normalized form that both client and server sign.

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Target {
    pub path: String,
    pub query: String,
    /// The path and query to send, percent-encoded as signed, since servers disagree on characters like `+`.
    pub sent: String,
}

impl Target {
    pub fn new(url: &Uri, is_s3: bool) -> Self {
        // An S3 object key is signed as it is. Any other path is normalized and percent-encoded again.
        let (path, mut sent) = if is_s3 {
            let path = Vec::from_iter(url.path().split('/').map(escape_anew)).join("/");
            (path.clone(), path)
        } else {
            (normalized(url.path()), url.path().to_owned())
        };
        let query = url.query().unwrap_or_default().replace('+', "%20");
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let pairs = Vec::from_iter(pairs.map(|pair| Vec::from_iter(pair.splitn(2, '=').map(escape_anew))));
        if !pairs.is_empty() {
            sent = format!("{sent}?{}", Vec::from_iter(pairs.iter().map(|pair| pair.join("="))).join("&"));
        }
        let mut sorted =
            Vec::from_iter(pairs.iter().map(|pair| [&*pair[0], pair.get(1).map_or("", String::as_str)]));
        sorted.sort_unstable();
        Self { path, query: Vec::from_iter(sorted.iter().map(|pair| pair.join("="))).join("&"), sent }
    }
}

fn escape_anew(text: &str) -> String {
    percent_encode(&Vec::from_iter(percent_decode_str(text)), RESERVED).to_string()
}

fn normalized(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(percent_encode(segment.as_bytes(), RESERVED).to_string()),
        }
    }
    segments.extend(path.ends_with('/').then(String::new));
    format!("/{}", segments.join("/"))
}

/// The names of the signed headers, and a canonical line for each. Other headers, such as the trace context,
/// are not signed, so that proxies may change them.
pub fn headers(all: &HeaderMap) -> (String, Vec<u8>) {
    let is_signed = |name: &&str| {
        matches!(*name, "content-md5" | "content-type" | "date" | "host" | "range")
            || name.starts_with("x-amz-")
    };
    let mut names = Vec::from_iter(all.keys().map(HeaderName::as_str).filter(is_signed));
    names.sort_unstable();
    let lines = names.iter().flat_map(|name| {
        let values = Vec::from_iter(all.get_all(*name).iter().map(single_spaced)).join(&b',');
        [name.as_bytes(), b":", &values, b"\n"].concat()
    });
    (names.join(";"), lines.collect())
}

fn single_spaced(value: &HeaderValue) -> Vec<u8> {
    Vec::from_iter(value.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()))
        .join(&b' ')
}
