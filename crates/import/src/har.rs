//! Reads the requests in a browser's HAR file, with their answers, and skips static assets.

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_formats::document::Node;

use super::recording::{Answer, Body, Error, MAX_REQUESTS, Pair, Recording, Request, essence, root, text};

const ASSET_KINDS: &str = "image stylesheet script font media manifest ping preflight websocket texttrack";
const ASSET_ENDINGS: &str = "js mjs css map ico png jpg jpeg gif svg webp woff woff2 ttf eot webmanifest";

pub(super) fn read(bytes: &[u8]) -> Result<Recording, Error> {
    let root = root(bytes)?;
    let Node::List(entries) = root.get("log").get("entries") else { return Err(Error::NotHar) };
    if entries.len() > MAX_REQUESTS {
        return Err(Error::TooManyRequests);
    }
    let kept: Vec<&Node> = entries.iter().filter(|entry| !is_noise(entry)).collect();
    let mut notes = Vec::new();
    if let count @ 1.. = entries.len() - kept.len() {
        notes.push(format!("Left out as assets, preflights or not found: {count} of the requests."));
    }
    Ok(Recording { requests: kept.into_iter().map(request).collect(), notes, ..Recording::default() })
}

fn is_method(entry: &Node, method: &str) -> bool {
    text(entry.get("request"), "method").eq_ignore_ascii_case(method)
}

fn answer_type(entry: &Node) -> String {
    essence(text(entry.get("response").get("content"), "mimeType"))
}

fn is_noise(entry: &Node) -> bool {
    let url =
        text(entry.get("request"), "url").split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    let (answer, kind) = (answer_type(entry), text(entry, "_resourceType"));
    let ending = url.rsplit('.').next().unwrap_or_default();
    let is_asset = ASSET_ENDINGS.split(' ').any(|it| it == ending)
        || ["image/", "font/", "video/", "text/css"].iter().any(|start| answer.starts_with(start))
        || answer.ends_with("javascript");
    !url.starts_with("http")
        || is_method(entry, "OPTIONS")
        || (is_asset && is_method(entry, "GET"))
        || ASSET_KINDS.split(' ').any(|it| it == kind)
        || matches!(text(entry.get("response"), "status"), "101" | "404" | "405")
}

fn request(entry: &Node) -> Request {
    let saved = entry.get("request");
    let mut request = Request::new(text(saved, "method"), text(saved, "url"));
    if request.query.is_empty() {
        request.query = saved.get("queryString").items().iter().map(pair).collect();
    }
    request.headers = saved.get("headers").items().iter().map(pair).collect();
    for cookie in saved.get("cookies").items() {
        let cookie = format!("{}={}", text(cookie, "name"), text(cookie, "value"));
        request.headers.push(Pair::new("Cookie", &cookie));
    }

    let posted = saved.get("postData");
    request.assume_media_type(text(posted, "mimeType"));
    request.set_body(text(posted, "text"));
    let fields =
        posted.get("params").items().iter().map(|it| Pair { is_file: it.has("fileName"), ..pair(it) });
    if matches!(request.body, Body::None) && fields.len() > 0 {
        let is_multipart = request.media_type().is_some_and(|it| it.starts_with("multipart/"));
        request.body =
            if is_multipart { Body::Multipart(fields.collect()) } else { Body::Form(fields.collect()) };
    }
    Request { answer: answer(entry), ..request }
}

/// Returns `None` if no answer came, for which browsers write a status of 0 or -1.
fn answer(entry: &Node) -> Option<Answer> {
    let (saved, content) = (entry.get("response"), entry.get("response").get("content"));
    let pairs = |key| saved.get(key).items().iter().map(pair).collect();
    let body = match text(content, "encoding") {
        "base64" => {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(text(content, "text")).unwrap_or_default()).into()
        }
        _ => text(content, "text").into(),
    };
    Some(Answer {
        status: text(saved, "status").parse().ok().filter(|status| *status > 0)?,
        headers: pairs("headers"),
        cookies: pairs("cookies"),
        media_type: answer_type(entry),
        text: body,
    })
}

fn pair(saved: &Node) -> Pair {
    Pair::new(text(saved, "name"), text(saved, "value"))
}
