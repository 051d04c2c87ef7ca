//! Validates and percent-encodes an HTTP request target: the path and the query.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// The characters to percent-encode in a request target. The author's own `%` escapes and delimiters stay.
pub const ILLEGAL: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'^');

/// Checks a path that starts at the upstream's origin, such as a health path.
pub fn origin_target(text: &str) -> Result<String, String> {
    check(text)?;
    Ok(format!("/{}", utf8_percent_encode(text.trim().trim_start_matches('/'), ILLEGAL)))
}

pub fn check(text: &str) -> Result<(), String> {
    let path = text.split('?').next().unwrap_or(text).trim();
    if path.contains("://") {
        Err("must be a path; the host comes from upstream.url".into())
    } else if text.contains('#') {
        Err("must not contain '#'; write it as %23".into())
    } else if path.split('/').any(is_dots) {
        Err("must not have a '.' or '..' segment".into())
    } else {
        Ok(())
    }
}

pub fn is_dots(segment: &str) -> bool {
    matches!(segment, "." | "..")
}
