//! Splits a `multipart/related` answer, which is how a service with MTOM sends even a plain envelope.

use std::collections::HashMap;

use memchr::memmem;
use mime::Mime;

const MAX_PARTS: usize = 1000;

/// The parts other than the envelope, by `Content-ID`.
pub type Attachments<'a> = HashMap<&'a str, &'a [u8]>;

pub struct Part<'a> {
    pub content_type: Option<Mime>,
    pub body: &'a [u8],
    id: &'a str,
}

/// Returns the part that holds the envelope, and the attachments.
pub fn split<'a>(media: &Mime, body: &'a [u8]) -> Result<(Part<'a>, Attachments<'a>), String> {
    let boundary = media.get_param(mime::BOUNDARY).ok_or("its multipart body names no boundary")?;
    let delimiter = format!("--{boundary}");
    let starts = memmem::find_iter(body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n');
    let starts = Vec::from_iter(starts.take(MAX_PARTS + 2));
    if starts.len() > MAX_PARTS + 1 {
        return Err(format!("it has more than {MAX_PARTS} parts"));
    }
    let parts = starts.windows(2).map(|pair| part(&body[pair[0] + delimiter.len()..pair[1]]));
    let parts = parts.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
    let mut parts = parts.ok_or("its multipart body is not valid")?;
    let start = media.get_param("start");
    let root = parts.iter().position(|part| start.is_some_and(|it| bare(it.as_str()) == part.id));
    let root = parts.remove(root.unwrap_or(0));
    Ok((root, parts.into_iter().map(|part| (part.id, part.body)).collect()))
}

/// Parses one part from the bytes between two boundaries.
fn part(bytes: &[u8]) -> Option<Part<'_>> {
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let mut length = lines.next()?.len();
    let mut part = Part { content_type: None, body: &[], id: "" };
    for line in lines {
        length += line.len();
        match str::from_utf8(line).unwrap_or_default().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-id") => part.id = bare(value),
            Some((name, value)) if name.eq_ignore_ascii_case("content-type") => {
                part.content_type = value.trim().parse().ok()
            }
            None if line.trim_ascii().is_empty() => {
                let body = &bytes[length..];
                part.body = body.strip_suffix(b"\r\n").or(body.strip_suffix(b"\n")).unwrap_or(body);
                return Some(part);
            }
            _ => {}
        }
    }
    None
}

fn bare(id: &str) -> &str {
    id.trim().trim_matches(['<', '>'])
}
