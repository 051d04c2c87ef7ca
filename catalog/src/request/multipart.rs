//! Writes `multipart/form-data` (RFC 7578).

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use outrigger_crds::Style;
use serde_json::{Map, Value};

use super::style;
use crate::tool::{Argument, InvalidArguments, Upload};

#[derive(Hash)]
struct Part {
    headers: String,
    content: Vec<u8>,
}

impl Part {
    fn new(name: &str, rest: &str, content: Vec<u8>) -> Self {
        Self { headers: format!("Content-Disposition: form-data; name=\"{}\"{rest}", quoted(name)), content }
    }

    fn value(name: &str, value: &Value) -> Self {
        let is_json = value.is_object() || value.is_array();
        let content_type = if is_json { "\r\nContent-Type: application/json" } else { "" };
        Self::new(name, content_type, style::text(value).into_owned().into_bytes())
    }

    fn file(name: &str, content: Vec<u8>) -> Self {
        let rest = format!("; filename=\"{}\"\r\nContent-Type: application/octet-stream", quoted(name));
        Self::new(name, &rest, content)
    }
}

pub fn of_arguments(given: &[(&Argument, &Value)]) -> Result<(HeaderValue, Vec<u8>), InvalidArguments> {
    let mut parts = Vec::new();
    for (argument, value) in given {
        let name = argument.wire_name();
        if argument.upload.is_some() {
            for file in style::items(value) {
                parts.push(Part::file(name, file_content(argument, &style::text(file))?));
            }
        } else if argument.style == Style::Form && argument.explode {
            parts.extend(style::items(value).map(|item| Part::value(name, item)));
        } else if argument.style == Style::Json {
            parts.push(Part::value(name, value));
        } else {
            let pairs = style::pairs(argument, value, str::to_owned).into_iter();
            parts.extend(pairs.map(|(name, text)| Part::new(&name, "", text.into_bytes())));
        }
    }
    Ok(write(&parts))
}

pub fn of_object(fields: &Map<String, Value>) -> (HeaderValue, Vec<u8>) {
    let parts =
        fields.iter().flat_map(|(name, value)| style::items(value).map(|item| Part::value(name, item)));
    write(&parts.collect::<Vec<_>>())
}

pub fn file_content(argument: &Argument, text: &str) -> Result<Vec<u8>, InvalidArguments> {
    match argument.upload {
        Some(Upload::Base64) => BASE64_STANDARD
            .decode(text.split_ascii_whitespace().collect::<String>())
            .map_err(|error| InvalidArguments::one(&argument.name, format_args!("must be base64: {error}"))),
        Some(Upload::Text) | None => Ok(text.into()),
    }
}

/// Escapes a name as browsers do.
fn quoted(name: &str) -> String {
    name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
}

fn write(parts: &[Part]) -> (HeaderValue, Vec<u8>) {
    let boundary = boundary(parts);
    let mut body = Vec::new();
    for part in parts {
        body.extend(format!("--{boundary}\r\n{}\r\n\r\n", part.headers).bytes());
        body.extend(&part.content);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    let content_type = HeaderValue::try_from(format!("multipart/form-data; boundary={boundary}"));
    (content_type.unwrap_or(HeaderValue::from_static("multipart/form-data")), body)
}

/// A boundary that no part contains. It follows from the parts, so equal calls make equal requests.
fn boundary(parts: &[Part]) -> String {
    let mut hasher = DefaultHasher::new();
    loop {
        parts.hash(&mut hasher);
        let boundary = format!("outrigger-{:016x}", hasher.finish());
        if parts.iter().all(|part| memchr::memmem::find(&part.content, boundary.as_bytes()).is_none()) {
            return boundary;
        }
    }
}
