//! Decides what a body is, and reads it. JSON, XML and CSV all become compact JSON.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use http::header::CONTENT_TYPE;
use mime::Mime;
use outrigger_crds::{self as crds, Format};

use super::{Reply, csv, json};
use crate::{problem::Field, xml};

/// What the spec says about bodies, which counts for more than what they say about themselves.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Decoder {
    format: Option<Format>,
    charset: Option<&'static Encoding>,
    delimiter: Option<u8>,
}

pub(crate) enum Body {
    Empty,
    Json(String),
    /// The Fault of a SOAP envelope, as JSON.
    Fault(String),
    Text {
        text: String,
        mime: String,
    },
    /// Text that is not in the format that it should be in.
    Malformed {
        text: String,
        why: String,
    },
    Binary {
        mime: String,
    },
}

impl Decoder {
    pub(super) fn compile(spec: &crds::Response, at: &Field) -> Self {
        let charset = spec.charset.as_ref().and_then(|label| {
            at.field("charset").check(Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                format!("{label:?} is not a known character set, such as utf-8, windows-1252 or shift_jis")
            }))
        });
        let delimiter = spec.delimiter.as_ref().and_then(|text| {
            at.field("delimiter").check(match text.as_bytes() {
                br"\t" => Ok(b'\t'),
                &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') => Ok(byte),
                _ => Err("must be one ASCII character, and not a quote or a line break"),
            })
        });
        at.field("delimiter").require(
            delimiter.is_none() || matches!(spec.format, None | Some(Format::Csv)),
            "applies only to the format csv",
        );
        at.field("charset").require(
            charset.is_none() || spec.format != Some(Format::Binary),
            "does not apply to the format binary",
        );
        Self { format: spec.format, charset, delimiter }
    }

    /// An error page is rarely in the format of a good answer, so it is read as what it claims to be.
    pub(super) fn for_errors(self) -> Self {
        Self { charset: self.charset, ..Self::default() }
    }

    /// Reads the body, and adds to `notes` what the model should know about how that went.
    pub(super) fn decode(&self, reply: &Reply, notes: &mut Vec<String>) -> Body {
        if reply.body.is_empty() {
            return Body::Empty;
        }
        let media = media_type(reply);
        let mime = |default: &str| media.as_ref().map_or(default, Mime::essence_str).to_owned();
        let format = self.format.or_else(|| self.claimed_format(media.as_ref(), &reply.body));
        if format == Some(Format::Binary) {
            return Body::Binary { mime: mime("application/octet-stream") };
        }
        let text = self.text(media.as_ref(), &reply.body, notes);
        let read = match format {
            _ if text.trim_start().is_empty() => return Body::Empty,
            Some(Format::Json) => json::compact(&text).map(Body::Json).map_err(|why| why.to_string()),
            Some(Format::Xml) => xml::read(&text).map(Body::from).map_err(|why| why.to_string()),
            Some(Format::Csv) => {
                let usual = if mime("") == "text/tab-separated-values" { b'\t' } else { b',' };
                csv::to_json(&text, self.delimiter, usual, notes)
                    .map(Body::Json)
                    .map_err(|why| why.to_string())
            }
            None if let Some(body) = unlabelled(&text) => Ok(body),
            _ => return Body::Text { text: text.into_owned(), mime: mime("text/plain") },
        };
        read.unwrap_or_else(|why| Body::Malformed { text: text.into_owned(), why })
    }

    /// Nothing, for the types that old servers put on any text.
    fn claimed_format(&self, media: Option<&Mime>, body: &[u8]) -> Option<Format> {
        let Some(media) = media else {
            let is_text = self.charset.is_some()
                || Encoding::for_bom(body).is_some()
                || (!body.contains(&0) && str::from_utf8(body).is_ok());
            return if is_text { self.delimiter.map(|_| Format::Csv) } else { Some(Format::Binary) };
        };
        let suffix = media.suffix().map(|suffix| suffix.as_str());
        Some(match (media.type_().as_str(), media.subtype().as_str(), suffix) {
            (_, "json" | "x-json", _) | (_, _, Some("json")) => Format::Json,
            (_, "xhtml" | "svg", _) => Format::Text,
            (_, "xml", _) | (_, _, Some("xml")) => Format::Xml,
            (_, "csv" | "x-csv" | "comma-separated-values" | "tab-separated-values", _) => Format::Csv,
            ("text", "plain", _) | (_, "octet-stream" | "vnd.ms-excel", _) if self.delimiter.is_some() => {
                Format::Csv
            }
            ("text", "plain" | "html", _) | (_, "javascript" | "x-javascript", _) => return None,
            ("text", ..) | (_, _, Some("yaml")) => Format::Text,
            (_, "yaml" | "x-yaml" | "toml" | "sql" | "graphql" | "x-www-form-urlencoded", _) => Format::Text,
            (_, "ndjson" | "x-ndjson" | "jsonl" | "jsonlines", _) => Format::Text,
            _ => Format::Binary,
        })
    }

    fn text<'a>(&self, media: Option<&Mime>, body: &'a [u8], notes: &mut Vec<String>) -> Cow<'a, str> {
        let declared =
            || Encoding::for_label_no_replacement(media?.get_param(mime::CHARSET)?.as_ref().as_bytes());
        let charset = self.charset.or_else(declared).or_else(|| xml::declared_charset(body)).unwrap_or(UTF_8);
        let (text, charset, replaced) = charset.decode(body);
        if replaced {
            notes.push(format!(
                "Some bytes of the answer are not valid {} and show as \u{fffd}. The connection's \
                 response.charset can name the right character set.",
                charset.name()
            ));
        }
        text
    }
}

impl From<xml::Document> for Body {
    fn from(document: xml::Document) -> Self {
        document.fault.map_or(Self::Json(document.json), Self::Fault)
    }
}

fn media_type(reply: &Reply) -> Option<Mime> {
    let header = String::from_utf8_lossy(reply.headers.get(CONTENT_TYPE)?.as_bytes());
    // A broken parameter does not make the type unknown.
    header.parse().or_else(|_| header.split([';', ',']).next().unwrap_or_default().trim().parse()).ok()
}

/// JSON that was sent as plain text or HTML.
fn unlabelled(text: &str) -> Option<Body> {
    text.trim_start().starts_with(['{', '[']).then(|| json::compact(text).ok().map(Body::Json))?
}
