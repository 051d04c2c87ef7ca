//! Splits a `multipart/related` answer, which is how MTOM and SOAP with Attachments send an envelope.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use memchr::memmem;
use outrigger_formats::excerpt;
use percent_encoding::percent_decode_str;
use quoted_printable::ParseMode;

pub const MAX_PARTS: usize = 1000;

const INVALID: &str = "its multipart body is not valid";

#[derive(Default)]
pub struct Part<'a> {
    pub id: String,
    pub location: String,
    pub content_type: String,
    pub body: Cow<'a, [u8]>,
}

/// The ids that `uri` may stand for. Not every toolkit escapes an id in the URI, and some escape it in the
/// header too.
pub fn ids(uri: &str) -> [Cow<'_, str>; 2] {
    let id = bare(without_scheme(uri).unwrap_or(uri));
    [percent_decode_str(id).decode_utf8_lossy(), id.into()]
}

/// The rest of a `cid:` URI.
pub fn without_scheme(uri: &str) -> Option<&str> {
    uri.split_at_checked(4).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("cid:")).map(|(_, id)| id)
}

/// Returns the part that holds the envelope, and the attachments.
pub fn split<'a>(content_type: &str, body: &'a [u8]) -> Result<(Part<'a>, Vec<Part<'a>>), String> {
    let boundary = parameter(content_type, "boundary").ok_or("its multipart body names no boundary")?;
    let delimiter = format!("--{boundary}");
    let (mut parts, mut start) = (Vec::new(), None);
    for at in memmem::find_iter(body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n') {
        let rest = &body[at + delimiter.len()..];
        let line = rest.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let is_last = line.trim_ascii() == b"--" || rest.trim_ascii_start().is_empty();
        // A line of an attachment may start with the delimiter and go on.
        if !is_last && !line.trim_ascii().is_empty() {
            continue;
        }
        if parts.len() == MAX_PARTS {
            return Err(format!("it has more than {MAX_PARTS} parts"));
        }
        parts.extend(start.map(|start| part(&body[start..at])).transpose()?);
        if is_last {
            let root = root(&parts, parameter(content_type, "start"))?;
            return Ok((parts.remove(root), parts));
        }
        start = Some(at + delimiter.len() + line.len());
    }
    Err("its multipart body is cut short".into())
}

fn root(parts: &[Part<'_>], start: Option<String>) -> Result<usize, String> {
    match (parts, start) {
        ([], _) => Err(INVALID.into()),
        ([_], _) | (_, None) => Ok(0),
        (_, Some(start)) => {
            let ids = ids(&start);
            let is_root = |part: &Part<'_>| ids.iter().any(|id| *id == part.id) || part.location == start;
            parts.iter().position(is_root).ok_or_else(|| {
                format!("its multipart body lacks the part {:?} that it starts with", excerpt(&start, 200))
            })
        }
    }
}

/// A parameter of a media type. The `mime` crate refuses all of them over Axis's tab, the escaped quotes in
/// CXF's `start-info`, or a `type=text/xml` with no quotes.
fn parameter(content_type: &str, wanted: &str) -> Option<String> {
    let (mut current, mut is_quoted) = (String::new(), false);
    let mut characters = content_type.chars().chain([';']);
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => current.extend(characters.next()),
            ';' if !is_quoted => match current.split_once('=') {
                Some((name, value)) if name.trim().eq_ignore_ascii_case(wanted) => {
                    return Some(value.trim().to_owned()).filter(|value| !value.is_empty());
                }
                _ => current.clear(),
            },
            other => current.push(other),
        }
    }
    None
}

/// Parses one part from the bytes between two delimiter lines.
fn part(bytes: &[u8]) -> Result<Part<'_>, String> {
    let (mut head, mut length) = (String::new(), 0);
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        length += line.len();
        if line.trim_ascii().is_empty() {
            let header = |wanted: &str| {
                let mut headers = head.lines().filter_map(|line| line.split_once(':'));
                headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map_or("", |(_, it)| it.trim())
            };
            let body = &bytes[length..];
            let body = body.strip_suffix(b"\r\n").or(body.strip_suffix(b"\n")).unwrap_or(body);
            return Ok(Part {
                id: bare(header("content-id")).into(),
                location: header("content-location").into(),
                content_type: header("content-type").into(),
                body: decoded(body, header("content-transfer-encoding"))?,
            });
        }
        // A line that starts with a space continues the header above it.
        head.push(if line[0].is_ascii_whitespace() { ' ' } else { '\n' });
        head.push_str(&String::from_utf8_lossy(line.trim_ascii()));
    }
    Err(INVALID.into())
}

fn decoded<'a>(body: &'a [u8], encoding: &str) -> Result<Cow<'a, [u8]>, String> {
    let bytes = match &*encoding.to_ascii_lowercase() {
        "" | "binary" | "8bit" | "7bit" => return Ok(body.into()),
        "base64" => {
            let digits = body.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
            BASE64_STANDARD_NO_PAD.decode(Vec::from_iter(digits)).ok()
        }
        // The decoder would drop the bytes that are not ASCII.
        "quoted-printable" if body.is_ascii() => quoted_printable::decode(body, ParseMode::Robust).ok(),
        _ => None,
    };
    let why = || format!("one of its parts cannot be decoded as {:?}", excerpt(encoding, 80));
    bytes.map(Cow::Owned).ok_or_else(why)
}

fn bare(id: &str) -> &str {
    id.trim().trim_matches(['<', '>'])
}
