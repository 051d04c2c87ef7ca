//! Chooses among an operation's request and response media types.

use outrigger_formats::document::Node;

use super::description::Description;

/// Kinds of media type, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Media {
    Json,
    Form,
    Multipart,
    /// A range such as `*/*`, which is what Spring and Kubernetes say when they mean JSON.
    Any,
    Xml,
    Text,
    /// A type that cannot be text, such as an image.
    Binary,
}

impl Media {
    pub fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        let (kind, subtype) = essence.split_once('/').unwrap_or((&essence, ""));
        match (kind, subtype.rsplit('+').next().unwrap_or_default()) {
            ("*" | "application", "*") | (_, "") => Self::Any,
            (_, "json") => Self::Json,
            (_, "x-www-form-urlencoded") => Self::Form,
            ("multipart", "form-data") => Self::Multipart,
            (_, "xml") => Self::Xml,
            ("image" | "audio" | "video" | "font", _) | (_, "pdf" | "zip" | "gzip" | "x-tar") => Self::Binary,
            _ if subtype.contains("protobuf") || subtype.contains("openxmlformats") => Self::Binary,
            _ => Self::Text,
        }
    }
}

/// A valid header value for `media_type`, which may be a wildcard, a list or malformed.
pub(super) fn concrete(media_type: &str) -> String {
    let first = media_type.split(',').next().unwrap_or_default().trim();
    let named = first.parse::<mime::Mime>().ok().filter(|_| !first.contains('*') && first.len() <= 200);
    let essence = essence(first);
    match (Media::of(first), named) {
        // Bodies are always sent as UTF-8.
        (_, Some(named)) if named.get_param(mime::CHARSET).is_some_and(|it| it != mime::UTF_8) => &essence,
        (_, Some(_)) => first,
        (Media::Json | Media::Any, None) => "application/json",
        (Media::Form | Media::Multipart, None) => &essence,
        (Media::Xml, None) => "application/xml",
        (Media::Text, None) if essence.starts_with("text/") => "text/plain",
        (Media::Text | Media::Binary, None) => "application/octet-stream",
    }
    .into()
}

fn essence(media_type: &str) -> String {
    media_type.split([';', ',']).next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Ranks a media type; lower is better. JSON Patch is the last choice among JSON types: ASP.NET and
/// Kubernetes list it first, but its body is not the object that their schema describes.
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

/// An `Accept` header that asks for JSON, if the operation offers JSON and not just `application/json`.
pub(super) fn accept(description: &Description, operation: &Node) -> Option<String> {
    let successes =
        operation.get("responses").members().take(100).filter(|(status, _)| status.starts_with('2'));
    let contents =
        successes.filter_map(|(_, response)| Some(description.resolve(response).ok()?.get("content")));
    let offered =
        contents.flat_map(|content| content.members().take(MAX_MEDIA_TYPES).map(|(media, _)| media));
    let offered: Vec<&str> = offered.chain(swagger_list(description, operation, "produces")).collect();
    let best = offered.iter().min_by_key(|it| rank(it)).filter(|it| Media::of(it) == Media::Json)?;
    offered.iter().any(|it| essence(it) != "application/json").then(|| concrete(best))
}

/// Whether `media_type` matches `wanted`, a media type or a `request.contentType` shorthand such as `form`.
pub(super) fn matches_wanted(wanted: &str, media_type: &str) -> bool {
    let kind = |text: &str| match &*essence(text) {
        "json" => Media::Json,
        "form" => Media::Form,
        "multipart" => Media::Multipart,
        "xml" => Media::Xml,
        "text" => Media::Text,
        other => Media::of(other),
    };
    if wanted.contains('/') && media_type.contains('/') {
        essence(wanted) == essence(media_type)
    } else {
        kind(wanted) == kind(media_type)
    }
}
