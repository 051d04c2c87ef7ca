//! The common model of recorded HTTP requests, whether they come from Postman, HAR or curl.

use std::collections::HashMap;

use outrigger_formats::{
    document::{self, Node, Slips},
    json,
};
use serde_json::Value;

use super::openapi::Credential;

pub(super) const MAX_REQUESTS: usize = 20_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] document::Error),
    #[error("it is not a Postman collection of version 2, which has a list named `item`")]
    NotPostman,
    #[error("it is not a HAR file, which has a list named `log.entries`")]
    NotHar,
    #[error("it has no curl command")]
    NotCurl,
    #[error("one of its quotes is not closed")]
    OpenQuote,
    #[error("its curl command number {0} has no URL")]
    NoUrl(usize),
    #[error("it has more than {MAX_REQUESTS} requests")]
    TooManyRequests,
    #[error("it has more than {0} different passwords")]
    TooManySecrets(usize),
    #[error("none of its requests gives a tool{}", .0.iter().map(|note| format!("\n- {note}")).collect::<String>())]
    NoTools(Vec<String>),
}

#[derive(Default)]
pub(super) struct Recording {
    pub title: Option<String>,
    pub requests: Vec<Request>,
    /// The value of each `{{variable}}` that has one.
    pub variables: HashMap<String, String>,
    /// Authentication settings that were saved outside the headers, such as Postman's `auth`.
    pub credentials: Vec<Credential>,
    pub secrets: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Request {
    pub title: Option<String>,
    pub description: Option<String>,
    pub method: String,
    /// The URL without its query. Like any recorded value, it may contain `{{variables}}`.
    pub url: String,
    /// The saved values and descriptions of the variables in the path.
    pub path_variables: Vec<Pair>,
    pub query: Vec<Pair>,
    pub headers: Vec<Pair>,
    pub body: Body,
}

#[derive(Clone, Default)]
pub(super) struct Pair {
    pub name: String,
    pub value: String,
    pub description: Option<String>,
    /// Saved, but not sent.
    pub is_disabled: bool,
    pub is_file: bool,
}

#[derive(Default)]
pub(super) enum Body {
    #[default]
    None,
    /// Null if its shape is not known.
    Json(Value),
    Form(Vec<Pair>),
    Multipart(Vec<Pair>),
    Text(String),
    File,
}

impl Pair {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.trim().into(), value: value.trim().into(), ..Self::default() }
    }
}

impl Request {
    pub fn new(method: &str, url: &str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        Self { method: method.trim().to_uppercase(), url: url.into(), query: form(query), ..Self::default() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|it| !it.is_disabled && it.name.eq_ignore_ascii_case(name));
        found.map(|header| &*header.value)
    }

    pub fn media_type(&self) -> Option<String> {
        self.header("content-type").map(essence)
    }

    pub fn assume_media_type(&mut self, media_type: &str) {
        if self.header("content-type").is_none() && !media_type.is_empty() {
            self.headers.push(Pair::new("Content-Type", media_type));
        }
    }

    /// Parses `text` by the request's media type. JSON is tried first, since people send it under any type.
    pub fn set_body(&mut self, text: &str) {
        let media_type = self.media_type().unwrap_or_default();
        let json = text.trim_start().starts_with(['{', '[', '/']).then(|| json(text)).flatten();
        self.body = match json {
            _ if text.trim().is_empty() => Body::None,
            Some(value) => Body::Json(value),
            None if media_type.ends_with("json") => Body::Json(Value::Null),
            None if media_type == "multipart/form-data" => Body::Multipart(parts(text)),
            None if media_type.ends_with("urlencoded") && text.contains('=') && !text.starts_with('<') => {
                Body::Form(form(text))
            }
            None => Body::Text(text.into()),
        };
    }
}

/// A media type in lower case, without its parameters.
pub(super) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(super) fn form(text: &str) -> Vec<Pair> {
    form_urlencoded::parse(text.as_bytes()).map(|(name, value)| Pair::new(&name, &value)).collect()
}

/// The names of a multipart body's parts. Browsers save these, but not the content of a file.
fn parts(text: &str) -> Vec<Pair> {
    let part = |line: &str| {
        line.get(..20).filter(|start| start.eq_ignore_ascii_case("content-disposition:"))?;
        let name = line.split_once(" name=\"")?.1.split('"').next()?;
        Some(Pair { is_file: line.contains("filename="), ..Pair::new(name, "") })
    };
    text.lines().filter_map(part).collect()
}

/// Parses JSON as saved in an API client: comments are dropped, and unquoted `{{variables}}` become null.
pub(super) fn json(mut text: &str) -> Option<Value> {
    fn after<'t>(text: &'t str, end: &str) -> &'t str {
        text.split_once(end).map_or("", |(_, rest)| rest)
    }
    let mut plain = String::with_capacity(text.len());
    let (mut in_string, mut is_escaped) = (false, false);
    while let Some(c) = text.chars().next() {
        text = match text.get(..2).filter(|_| !in_string) {
            Some("//") => after(text, "\n"),
            Some("/*") => after(&text[2..], "*/"),
            Some("{{") => {
                plain.push_str("null");
                after(text, "}}")
            }
            _ => {
                in_string ^= c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                plain.push(c);
                &text[c.len_utf8()..]
            }
        };
    }
    json::parse(&plain).ok()
}

/// Parses a saved file and returns its root value.
pub(super) fn root(bytes: &[u8]) -> Result<Node, Error> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    Ok(document::read(&text, Slips::Forgive)?.into_iter().next().unwrap_or(Node::Null))
}

pub(super) fn text<'n>(node: &'n Node, key: &str) -> &'n str {
    node.get(key).text().unwrap_or_default()
}
