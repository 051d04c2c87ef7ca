//! Maps a request's `contentType` to a body encoding, which limits what its arguments can contain.

use http::HeaderValue;
use outrigger_crds as crds;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Form,
    Multipart,
    Xml,
    XmlRpc,
    /// The value as it is: text, or a file's bytes.
    Raw,
}

pub fn media_type(request: &crds::Request) -> Result<(Encoding, HeaderValue), String> {
    let text = request.content_type.as_deref().unwrap_or("json");
    let full = match text.trim().to_ascii_lowercase().as_str() {
        "json" => "application/json",
        "form" => "application/x-www-form-urlencoded",
        "multipart" => "multipart/form-data",
        "xml" => "application/xml; charset=utf-8",
        "xmlrpc" => return Ok((Encoding::XmlRpc, HeaderValue::from_static("text/xml"))),
        "text" => "text/plain; charset=utf-8",
        _ => text.trim(),
    };
    let unknown = || format!("{text:?} is not json, form, multipart, xml, xmlrpc, text or a media type");
    let mime: mime::Mime = full.parse().map_err(|_| unknown())?;
    if mime.get_param(mime::CHARSET).is_some_and(|charset| charset != mime::UTF_8) {
        return Err("bodies are sent as UTF-8, so no other charset can be declared".into());
    }
    let encoding = match mime.suffix().unwrap_or(mime.subtype()).as_str() {
        "json" => Encoding::Json,
        "xml" => Encoding::Xml,
        "x-www-form-urlencoded" => Encoding::Form,
        "form-data" => Encoding::Multipart,
        _ => Encoding::Raw,
    };
    Ok((encoding, HeaderValue::from_str(full).map_err(|_| unknown())?))
}
