//! Arguments that are files.
//!
//! The model passes a file's content as a string, or an object that can also name the file and its type.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use mime::Mime;
use outrigger_formats::json;
use serde_json::{Map, Value, json};

use super::InvalidArguments;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
const FIELDS: [&str; 4] = ["base64", "text", "filename", "contentType"];

#[derive(Debug)]
pub struct Upload {
    /// Whether a bare string is base64.
    is_base64: bool,
    /// Whether only the object form is a file, and a string is an ordinary field.
    is_optional: bool,
    /// The default media type, used when the caller gives none.
    pub media_type: Option<Box<Mime>>,
}

pub struct File {
    pub content: Vec<u8>,
    pub name: Option<String>,
    pub media_type: Option<Mime>,
}

impl Upload {
    /// Whether `schema` says that its string is a file. OpenAPI's `format: byte` is sent as base64 text.
    pub(super) fn is_declared(schema: &Value) -> bool {
        schema["format"] == "binary" || (schema["contentEncoding"] == "base64" && schema["format"] != "byte")
    }

    /// Whether a body of this type is a file, whatever its argument's schema says.
    pub(super) fn is_implied(media_type: &str) -> bool {
        match media_type.split_once('/') {
            Some(("application", subtype)) => matches!(subtype, "octet-stream" | "pdf" | "zip" | "gzip"),
            other => matches!(other, Some(("image" | "audio" | "video", _))),
        }
    }

    pub(super) fn new(schema: &Value) -> Self {
        let media_type = schema["contentMediaType"].as_str().filter(|text| !text.contains('*'));
        Self {
            is_base64: schema["contentEncoding"] == "base64",
            is_optional: false,
            media_type: media_type.and_then(|text| text.parse().ok()).map(Box::new),
        }
    }

    /// The upload that `schema` declares, of one file or a list. `schema` then admits the object form too.
    pub(super) fn declared(schema: &mut Value) -> Option<Self> {
        let file = if Self::is_declared(schema) { schema } else { schema.get_mut("items")? };
        Self::is_declared(file).then(|| Self::offer(file))
    }

    /// The upload for a field, or list of fields, that accepts either a string or a file object.
    pub(super) fn optional(schema: &mut Value) -> Self {
        let field = if schema.get("items").is_some() { &mut schema["items"] } else { schema };
        Self { is_optional: true, ..Self::offer(field) }
    }

    pub fn is_file(&self, value: &Value) -> bool {
        !self.is_optional || value.is_object() || value.as_str().and_then(object_in).is_some()
    }

    /// Widens the schema of a file's content to admit the object form.
    pub(super) fn offer(schema: &mut Value) -> Self {
        let upload = Self::new(schema);
        // Do not widen a schema with an `enum` or pattern, since another encoding would bypass that limit.
        let is_free = ["enum", "const", "pattern", "$ref"].iter().all(|it| schema.get(it).is_none());
        let Some(string) = schema.as_object_mut().filter(|_| is_free) else { return upload };
        string.entry("type").or_insert("string".into());
        let content = |description: &str| {
            let mut content = json!({"type": "string", "description": description});
            for (keyword, limit) in string.iter().filter(|(keyword, _)| keyword.ends_with("Length")) {
                content[keyword] = limit.clone();
            }
            content
        };
        let object = json!({
            "type": "object",
            "description": "A file, with one of base64 and text.",
            "properties": {
                "base64": content("Its bytes, in base64."),
                "text": content("Its content, if that is text."),
                "filename": {"type": "string", "maxLength": 255},
                "contentType": {"type": "string", "maxLength": 255, "description": "Such as image/png."},
            },
            "additionalProperties": false,
        });
        let mut either: Map<_, _> =
            ["description", "default"].iter().filter_map(|it| string.shift_remove_entry(*it)).collect();
        either.insert("anyOf".into(), json!([string, object]));
        *schema = either.into();
        upload
    }

    /// Decodes `value` as a file. `argument` is the name to use in an error.
    pub fn read(&self, argument: &str, value: &Value) -> Result<File, InvalidArguments> {
        let file = match value {
            Value::Object(fields) => from_object(fields),
            Value::String(text) => match object_in(text) {
                Some(fields) => from_object(&fields),
                None if self.is_base64 => decode(text).map(File::unnamed),
                None => Ok(File::unnamed(text.as_bytes().into())),
            },
            other => Ok(File::unnamed(other.to_string().into())),
        };
        file.map_err(|fault| InvalidArguments::one(argument, fault))
    }
}

impl File {
    fn unnamed(content: Vec<u8>) -> Self {
        Self { content, name: None, media_type: None }
    }
}

/// Parses a file object that a client sent as JSON text. Uploading that text would look like a success.
fn object_in(text: &str) -> Option<Map<String, Value>> {
    let is_small = || json::Outline::of(text.as_bytes()).values <= FIELDS.len();
    let fields: Map<_, _> = (text.starts_with('{') && is_small()).then(|| json::parse(text).ok())??;
    let is_known = fields.iter().all(|(name, value)| FIELDS.contains(&name.as_str()) && value.is_string());
    let has_content = fields.contains_key("base64") || (fields.contains_key("text") && fields.len() > 1);
    (is_known && has_content).then_some(fields)
}

fn from_object(fields: &Map<String, Value>) -> Result<File, String> {
    let [base64, text, name, media_type] = FIELDS.map(|name| fields.get(name).and_then(Value::as_str));
    let content = match (base64, text) {
        (Some(base64), None | Some("")) => decode(base64)?,
        (None | Some(""), Some(text)) => text.into(),
        _ => return Err("needs exactly one of base64, text".into()),
    };
    let name = name.filter(|name| !name.is_empty());
    // Prevent path traversal: old servers append the filename to a directory unchecked.
    if name.is_some_and(|name| name.contains(char::is_control) || name.contains(['/', '\\']) || name == "..")
    {
        return Err("filename must be a plain name, with no folder or control character".into());
    }
    let media_type = media_type.filter(|text| !text.is_empty()).map(|text| {
        let parsed = text.parse().ok().filter(|_| !text.contains(char::is_control));
        parsed.ok_or("contentType must be a media type such as image/png")
    });
    Ok(File { content, name: name.map(Into::into), media_type: media_type.transpose()? })
}

/// Decodes base64 leniently: with line breaks, in either alphabet, and with or without padding.
fn decode(text: &str) -> Result<Vec<u8>, String> {
    let standard = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    BASE64.decode(standard.collect::<Vec<_>>()).map_err(|error| format!("must be base64: {error}"))
}
