//! Chooses among the media types that an operation takes and gives.

use super::description::Description;
use crate::document::Node;

/// The best kind comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Media {
    Json,
    Form,
    Multipart,
    /// A range such as `*/*`, which is what Spring and Kubernetes say when they mean JSON.
    Any,
    Xml,
    Text,
    /// What cannot be text, such as an image.
    Binary,
}

impl Media {
    pub fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        let (kind, subtype) = essence.split_once('/').unwrap_or((&essence, ""));
        match (kind, subtype.rsplit('+').next().unwrap_or_default()) {
            ("*" | "application", "*") | (_, "") => Self::Any,
            (_, "json" | "x-json") => Self::Json,
            (_, "x-www-form-urlencoded") => Self::Form,
            ("multipart", "form-data") => Self::Multipart,
            (_, "xml") => Self::Xml,
            ("image" | "audio" | "video" | "font", _) | (_, "pdf" | "zip" | "gzip" | "x-tar") => Self::Binary,
            _ if subtype.contains("protobuf") || subtype.contains("openxmlformats") => Self::Binary,
            _ => Self::Text,
        }
    }

    /// What to put in `Content-Type` for `media_type`, which may be a range.
    pub fn concrete(media_type: &str) -> &str {
        let media_type = media_type.split(',').next().unwrap_or_default().trim();
        match Self::of(media_type) {
            Self::Any => "application/json",
            _ if !media_type.contains('*') => media_type,
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            Self::Text if media_type.starts_with("text/") => "text/plain",
            _ => "application/octet-stream",
        }
    }
}

fn essence(media_type: &str) -> String {
    media_type.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Lower is better. ASP.NET and Kubernetes list `json-patch+json` first, though its body is not the object
/// that they describe.
pub(super) fn rank(media_type: &str) -> (Media, u8) {
    let within_kind = match &*essence(media_type) {
        "application/json" => 0,
        "application/json-patch+json" => 3,
        range if range.contains('*') => 2,
        _ => 1,
    };
    (Media::of(media_type), within_kind)
}

/// Swagger's `consumes` or `produces`: the operation's, else the document's.
pub(super) fn swagger_list<'d>(description: &'d Description, operation: &'d Node, key: &str) -> Vec<&'d str> {
    let owner = if operation.get(key).one_or_many().is_empty() { &description.root } else { operation };
    owner.get(key).one_or_many().iter().filter_map(Node::text).take(MAX_MEDIA_TYPES).collect()
}

pub(super) const MAX_MEDIA_TYPES: usize = 50;

/// An `Accept` header, if the answer comes as a JSON type that must be asked for by name.
pub(super) fn accept(description: &Description, operation: &Node) -> Option<String> {
    let successes =
        operation.get("responses").members().take(100).filter(|(status, _)| status.starts_with('2'));
    let contents =
        successes.filter_map(|(_, response)| Some(description.resolve(response).ok()?.get("content")));
    let offered =
        contents.flat_map(|content| content.members().take(MAX_MEDIA_TYPES).map(|(media, _)| media));
    let best =
        offered.chain(swagger_list(description, operation, "produces")).min_by_key(|media| rank(media))?;
    let best = Media::concrete(best);
    let named = Media::of(best) == Media::Json && essence(best) != "application/json";
    (named && best.parse::<mime::Mime>().is_ok()).then(|| best.into())
}
