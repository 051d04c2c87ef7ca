//! Writes `multipart/form-data` (RFC 7578).

use std::hash::{DefaultHasher, Hash, Hasher};

use http::HeaderValue;
use outrigger_crds::Style;
use serde_json::{Map, Value};

use super::{encoded::Body, reserved::ReservedNames, style};
use crate::input::{Argument, InvalidArguments, Upload};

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

    fn files(name: &str, upload: &Upload, value: &Value) -> Result<Vec<Self>, InvalidArguments> {
        let part = |value| {
            if !upload.is_file(value) {
                return Ok(Self::value(name, value));
            }
            let file = upload.read(name, value)?;
            let media_type = file.media_type.as_ref().or(upload.media_type.as_deref());
            let rest = format!(
                "; filename=\"{}\"\r\nContent-Type: {}",
                quoted(file.name.as_deref().unwrap_or(name)),
                media_type.unwrap_or(&mime::APPLICATION_OCTET_STREAM),
            );
            Ok(Self::new(name, &rest, file.content))
        };
        style::items(value).map(part).collect()
    }
}

pub fn of_arguments(
    given: &[(&Argument, &Value)],
    reserved: &ReservedNames,
) -> Result<Body, InvalidArguments> {
    let mut parts = Vec::new();
    for (argument, value) in given {
        let name = argument.wire_name();
        if let Some(upload) = &argument.upload {
            parts.extend(Part::files(name, upload, value)?);
        } else if argument.style == Style::Form && argument.explode {
            parts.extend(style::items(value).map(|item| Part::value(name, item)));
        } else if argument.style == Style::Json {
            parts.push(Part::value(name, value));
        } else {
            let pairs = reserved.pairs(argument, value, str::to_owned)?.into_iter();
            parts.extend(pairs.map(|(name, text)| Part::new(&name, "", text.into_bytes())));
        }
    }
    Ok(write(&parts))
}

/// Writes an object as a multipart body. `upload` identifies the fields that are files.
pub fn of_object<'u>(
    fields: &Map<String, Value>,
    upload: impl Fn(&str, &Value) -> Option<&'u Upload>,
) -> Result<Body, InvalidArguments> {
    style::check_names("body", style::names_in(0, fields))?;
    let mut parts = Vec::new();
    for (name, value) in fields {
        match upload(name, value) {
            Some(upload) => parts.extend(Part::files(name, upload, value)?),
            None => parts.extend(style::items(value).map(|item| Part::value(name, item))),
        }
    }
    Ok(write(&parts))
}

/// Escapes a name as browsers do.
pub fn quoted(name: &str) -> String {
    name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
}

fn write(parts: &[Part]) -> Body {
    let boundary = boundary(parts);
    let mut body = Vec::new();
    for part in parts {
        body.extend(format!("--{boundary}\r\n{}\r\n\r\n", part.headers).bytes());
        body.extend(&part.content);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    let content_type = HeaderValue::try_from(format!("multipart/form-data; boundary={boundary}"));
    Body::new(content_type.unwrap_or(HeaderValue::from_static("multipart/form-data")), body)
}

/// A boundary that no part contains. It is a hash of the parts, so identical calls give identical requests.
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
