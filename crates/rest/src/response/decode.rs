//! Detects a response body's format and decodes it. JSON, XML and CSV all become compact JSON.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use http::header::CONTENT_TYPE;
use mime::Mime;
use outrigger_crds::{self as crds, Format};
use outrigger_formats::{csv, html, json, xml};
use outrigger_spec::Field;

use super::{Notice, Reply, rpc};

const MAX_SKIPPED_ROWS: u16 = 1000;

/// The spec's decoding settings, which override the format and charset that a response declares.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Decoder {
    pub format: Option<Format>,
    charset: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
    pub skip_rows: Option<u16>,
}

pub(crate) enum Body {
    Empty,
    Json(String),
    /// An error of the protocol on top of HTTP: SOAP, XML-RPC or JSON-RPC.
    Fault {
        kind: &'static str,
        json: String,
    },
    /// The markup of a web page.
    Page(String),
    Text {
        text: String,
        mime: String,
    },
    /// Text that does not parse in the expected format.
    Malformed {
        text: String,
        why: String,
    },
    Binary {
        mime: String,
    },
}

impl Body {
    pub(super) fn soap_fault(json: String) -> Self {
        Self::Fault { kind: "a SOAP Fault", json }
    }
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
        let skip_rows = at.field("skipRows").within(spec.skip_rows, 0..=MAX_SKIPPED_ROWS);
        for (name, is_set) in [("delimiter", delimiter.is_some()), ("skipRows", skip_rows.is_some())] {
            let fits = !is_set || matches!(spec.format, None | Some(Format::Csv));
            at.field(name).require(fits, "applies only to the format csv");
        }
        let fits = charset.is_none() || spec.format != Some(Format::Binary);
        at.field("charset").require(fits, "does not apply to the format binary");
        Self { format: spec.format, charset, delimiter, skip_rows }
    }

    /// Whether the spec names a format, or implies one.
    pub(super) fn is_set(&self) -> bool {
        self.format.is_some() || self.expects_csv()
    }

    fn expects_csv(&self) -> bool {
        self.delimiter.is_some() || self.skip_rows.is_some()
    }

    /// The decoder for error responses. They rarely have the configured format, so their own type is used.
    pub(super) fn for_errors(self) -> Self {
        Self { charset: self.charset, ..Self::default() }
    }

    /// Decodes the body, and adds any warnings for the model to `notices`.
    pub(super) fn decode(&self, reply: &Reply, notices: &mut Vec<Notice>) -> Body {
        if reply.body.is_empty() {
            return Body::Empty;
        }
        if let Some(screening) = &reply.screened {
            notices.extend(screening.notices.iter().cloned());
            return Body::Json(String::from_utf8_lossy(&reply.body).into());
        }
        let media = media_type(reply);
        let mime = |default: &str| media.as_ref().map_or(default, Mime::essence_str).to_owned();
        let format = self.format_of(media.as_ref(), &reply.body);
        let is_html = matches!(media.as_ref().map(|it| it.subtype().as_str()), Some("html" | "xhtml"));
        // A download may be an HTML page, unless a redirect led to that page.
        if format == Some(Format::Binary) && !(is_html && reply.is_redirected()) {
            return Body::Binary { mime: standard_name(mime("application/octet-stream")) };
        }
        let text = self.text(media.as_ref(), &reply.body, notices);
        let is_rpc = || media.as_ref().is_some_and(is_json_rpc);
        let read = match format {
            _ if text.trim_start().is_empty() => return Body::Empty,
            _ if self.is_page(&text, is_html, format, reply) => return Body::Page(text.into_owned()),
            Some(Format::Json) => {
                json::compact(&text).map(|json| of_json(json, is_rpc())).map_err(|why| why.to_string())
            }
            Some(Format::Xml) => of_xml(&text, false, notices),
            Some(Format::XmlRpc) => of_xml(&text, true, notices),
            Some(Format::Csv) => {
                let usual = Self::usual_delimiter(media.as_ref());
                let table = csv::to_json(&text, self.delimiter, usual, self.skip_rows.unwrap_or(0), notices);
                notices.extend(table.as_ref().ok().and_then(|it| it.joined).map(joined_rows));
                table.map(|it| Body::Json(it.json)).map_err(|why| why.to_string())
            }
            None if let Some(body) = unlabelled(&text) => Ok(body),
            None if is_html && has_tags(&text) => return Body::Page(text.into_owned()),
            _ => return Body::Text { text: text.into_owned(), mime: mime("text/plain") },
        };
        read.unwrap_or_else(|why| Body::Malformed { text: text.into_owned(), why })
    }

    pub(super) fn format_of(&self, media: Option<&Mime>, body: &[u8]) -> Option<Format> {
        self.format.or_else(|| self.claimed_format(media, body))
    }

    pub(super) fn usual_delimiter(media: Option<&Mime>) -> u8 {
        if media.is_some_and(|it| it.essence_str() == "text/tab-separated-values") { b'\t' } else { b',' }
    }

    /// Whether a body that decodes to a value was plain XML.
    pub(super) fn reads_xml(&self, reply: &Reply) -> bool {
        let format = self.format_of(media_type(reply).as_ref(), &reply.body);
        format.map_or_else(|| reply.body.trim_ascii_start().starts_with(b"<"), |it| it == Format::Xml)
    }

    /// Checks the content too: old servers label any text as HTML, and a login page as the requested type.
    fn is_page(&self, text: &str, is_html: bool, format: Option<Format>, reply: &Reply) -> bool {
        match (self.format, format) {
            (Some(Format::Html), _) => true,
            // XHTML with an XML media type is parsed as XML.
            (None | Some(Format::Xml), Some(Format::Xml)) if !is_html && !reply.is_redirected() => false,
            (_, Some(Format::Xml | Format::XmlRpc) | None) => html::is_document(text),
            _ => html::is_document(text) || (is_html && text.trim_start().starts_with('<')),
        }
    }

    /// The format of the media type, or `None` for the generic types that old servers put on any text.
    fn claimed_format(&self, media: Option<&Mime>, body: &[u8]) -> Option<Format> {
        let Some(media) = media else {
            let is_text = self.charset.is_some()
                || Encoding::for_bom(body).is_some()
                || (!body.contains(&0) && str::from_utf8(body).is_ok());
            return if is_text { self.expects_csv().then_some(Format::Csv) } else { Some(Format::Binary) };
        };
        let suffix = media.suffix().map(|suffix| suffix.as_str());
        Some(match (media.type_().as_str(), media.subtype().as_str(), suffix) {
            (_, "json" | "x-json", _) | (_, _, Some("json")) => Format::Json,
            _ if is_json_rpc(media) => Format::Json,
            (_, subtype, _) if subtype.starts_with("x-amz-json") => Format::Json,
            (_, "xhtml" | "svg", _) => Format::Text,
            (_, "xml" | "xml-rpc" | "xmlrpc" | "x-xml", _) | (_, _, Some("xml")) => Format::Xml,
            (_, "csv" | "x-csv" | "comma-separated-values" | "tab-separated-values", _) => Format::Csv,
            ("text", "plain", _) | (_, "octet-stream" | "vnd.ms-excel", _) if self.expects_csv() => {
                Format::Csv
            }
            ("text", "plain" | "html", _) | (_, "javascript" | "x-javascript", _) => return None,
            ("text", ..) | (_, _, Some("yaml")) => Format::Text,
            (_, "yaml" | "x-yaml" | "toml" | "sql" | "graphql" | "x-www-form-urlencoded", _) => Format::Text,
            (_, "ndjson" | "x-ndjson" | "jsonl" | "jsonlines", _) => Format::Text,
            _ => Format::Binary,
        })
    }

    /// A body as text, whatever its format.
    pub(super) fn text_of<'a>(
        &self,
        content_type: &str,
        body: &'a [u8],
        notices: &mut Vec<Notice>,
    ) -> Cow<'a, str> {
        self.text(parse_media_type(content_type).as_ref(), body, notices)
    }

    pub(super) fn text<'a>(
        &self,
        media: Option<&Mime>,
        body: &'a [u8],
        notices: &mut Vec<Notice>,
    ) -> Cow<'a, str> {
        let declared =
            || Encoding::for_label_no_replacement(media?.get_param(mime::CHARSET)?.as_ref().as_bytes());
        let charset = self.charset.or_else(declared).or_else(|| xml::declared_charset(body)).unwrap_or(UTF_8);
        let (text, charset, replaced) = charset.decode(body);
        if replaced {
            let notice = format!(
                "Some bytes of the answer are not valid {} and show as \u{fffd}. The connection's \
                 response.charset can name the right character set.",
                charset.name()
            );
            notices.push(notice.into());
        }
        text
    }
}

fn joined_rows(line: usize) -> Notice {
    Notice::defeating_rules(format!(
        "Rows may be missing: a quoted CSV value from line {line} on has lines that look like rows. Two stray \
         quotes may have joined them."
    ))
}

fn of_json(json: String, is_labelled_rpc: bool) -> Body {
    match rpc::error(&json, is_labelled_rpc) {
        Some(error) => Body::Fault { kind: "a JSON-RPC error", json: error.into() },
        None => Body::Json(json),
    }
}

fn of_xml(text: &str, is_rpc: bool, notices: &mut Vec<Notice>) -> Result<Body, String> {
    let mut document = xml::read(text).map_err(|why| why.to_string())?;
    if document.has_references {
        let root = xml::tree::parse(text, xml::tree::MAX_ANSWER_NODES);
        match root.and_then(|root| xml::linked::read(&root, text.len(), &mut |_| Ok(None), notices)) {
            Ok(linked) => document = linked,
            Err(why) if document.fault.is_none() => return Err(why),
            // A Fault is an error even if its details cannot be followed.
            Err(_) => {}
        }
    }
    let plain = || json::compact(&xml::rpc::value(text)?).map_err(|_| "it is not valid XML-RPC".to_owned());
    Ok(match document.fault {
        Some(json) => Body::soap_fault(json),
        None if document.is_xml_rpc_fault() => {
            Body::Fault { kind: "an XML-RPC fault", json: plain().unwrap_or(document.json) }
        }
        None if is_rpc => Body::Json(plain()?),
        None => Body::Json(document.json),
    })
}

/// Models know an image type only by its registered name.
fn standard_name(mime: String) -> String {
    match &*mime {
        "image/jpg" | "image/pjpeg" => "image/jpeg".into(),
        "image/x-png" => "image/png".into(),
        _ => mime,
    }
}

fn is_json_rpc(media: &Mime) -> bool {
    let subtype = media.essence_str().rsplit(['/', '.']).next().unwrap_or_default();
    let letters = subtype.trim_start_matches("x-").replace(['-', '+', '_'], "");
    letters.starts_with("jsonrpc") || letters == "jsonrequest"
}

/// Whether text that is labelled as HTML has any markup in it, and is not an XML document.
fn has_tags(text: &str) -> bool {
    let text = text.trim_start();
    !text.starts_with("<?xml") && (text.starts_with('<') || text.contains("</"))
}

pub(super) fn media_type(reply: &Reply) -> Option<Mime> {
    parse_media_type(&String::from_utf8_lossy(reply.headers.get(CONTENT_TYPE)?.as_bytes()))
}

fn parse_media_type(header: &str) -> Option<Mime> {
    // If a parameter is malformed, use the media type without its parameters.
    header.parse().or_else(|_| header.split([';', ',']).next().unwrap_or_default().trim().parse()).ok()
}

/// Detects JSON or an XML fault that was labelled as plain text or HTML.
fn unlabelled(text: &str) -> Option<Body> {
    match text.trim_start().as_bytes().first()? {
        b'{' | b'[' => json::compact(text).ok().map(|json| of_json(json, false)),
        b'<' if text.contains("Fault>") || text.contains("<fault>") => {
            of_xml(text, false, &mut Vec::new()).ok().filter(|body| matches!(body, Body::Fault { .. }))
        }
        _ => None,
    }
}
