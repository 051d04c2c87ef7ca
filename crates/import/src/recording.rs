//! The common model of recorded HTTP requests, whether they come from Postman, HAR or curl.

use std::collections::HashMap;

use outrigger_formats::{
    document::{self, Node, Slips},
    json,
    xml::tree::{self, Element},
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
    /// Only a HAR file has answers.
    pub answer: Option<Answer>,
}

pub(super) struct Answer {
    pub status: u16,
    pub headers: Vec<Pair>,
    pub cookies: Vec<Pair>,
    pub media_type: String,
    /// Empty if the browser did not save it.
    pub text: String,
}

#[derive(Clone, Default)]
pub(super) struct Pair {
    pub name: String,
    pub value: String,
    pub description: Option<String>,
    /// Saved, but not sent.
    pub is_disabled: bool,
    pub is_file: bool,
    /// Sent with no `=`, as in `?delete`.
    pub is_flag: bool,
    /// Whether the recording shows that this name chooses the operation at its address.
    pub selects: bool,
    /// The type of a multipart body's part.
    pub media_type: Option<String>,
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

impl Body {
    /// The fields of a form, however it is encoded.
    pub fn fields(&self) -> &[Pair] {
        if let Self::Form(fields) | Self::Multipart(fields) = self { fields } else { &[] }
    }

    /// The members of a JSON object that are strings.
    pub fn string_members(&self) -> impl Iterator<Item = (&str, &str)> {
        let members = if let Self::Json(Value::Object(members)) = self { Some(members) } else { None };
        members.into_iter().flatten().filter_map(|(name, value)| Some((&**name, value.as_str()?)))
    }

    fn fields_mut(&mut self) -> &mut [Pair] {
        if let Self::Form(fields) | Self::Multipart(fields) = self { fields } else { &mut [] }
    }
}

impl Answer {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status) || self.status == 304
    }

    /// Old servers label JSON as HTML too.
    pub fn is_page(&self) -> bool {
        let is_html = matches!(&*self.media_type, "text/html" | "application/xhtml+xml");
        self.is_ok() && is_html && !self.text.trim_start().starts_with(['{', '['])
    }

    /// Where the browser was sent to see the result.
    pub fn redirect(&self) -> Option<&str> {
        header(&self.headers, "location").filter(|_| matches!(self.status, 302 | 303))
    }
}

impl Request {
    pub fn new(method: &str, url: &str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        Self { method: method.trim().to_uppercase(), url: url.into(), query: form(query), ..Self::default() }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The query's parameters and a form's fields.
    pub fn parameters(&self) -> impl Iterator<Item = &Pair> {
        self.query.iter().chain(self.body.fields())
    }

    /// The query's parameters, the headers and a form's fields.
    pub fn pairs_mut(&mut self) -> impl Iterator<Item = &mut Pair> {
        self.query.iter_mut().chain(&mut self.headers).chain(self.body.fields_mut())
    }

    pub fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.headers.iter().filter(|it| it.name.eq_ignore_ascii_case("cookie"));
        headers.flat_map(|it| it.value.split(';')).filter_map(|it| it.trim().split_once('='))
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

fn header<'p>(headers: &'p [Pair], name: &str) -> Option<&'p str> {
    headers.iter().find(|it| !it.is_disabled && it.name.eq_ignore_ascii_case(name)).map(|it| &*it.value)
}

pub(crate) fn parse_xml(body: &str) -> Option<Element> {
    const MAX_NODES: usize = 100_000;
    tree::parse(body.trim_start(), MAX_NODES).ok()
}

/// The secret in `user:password`. Many services take a key as the user, with a password of one letter or none.
pub(super) fn secret_of_user(credentials: &str) -> Option<String> {
    let (user, password) = credentials.split_once(':')?;
    Some(if password.len() > 1 { password } else { user }.into())
}

/// A media type in lower case, without its parameters.
pub(super) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(super) fn form(text: &str) -> Vec<Pair> {
    let pair = |text: &str| {
        let (name, value) = form_urlencoded::parse(text.as_bytes()).next()?;
        Some(Pair { is_flag: !text.contains('='), ..Pair::new(&name, &value) })
    };
    text.split('&').filter_map(pair).collect()
}

/// The parts of a multipart body, whose first line has the boundary. Browsers do not save a file's content.
fn parts(text: &str) -> Vec<Pair> {
    let part = |part: &str| {
        let mut lines = part.lines().skip(1);
        let head = lines.by_ref().map_while(|line| line.split_once(':'));
        let head = Vec::from_iter(head.map(|(name, value)| Pair::new(name, value)));
        let parameters = header(&head, "content-disposition")?.split(';').map(str::trim);
        let name = parameters.clone().find_map(|it| it.strip_prefix("name="))?.trim_matches('"');
        let is_file = parameters.clone().any(|it| it.starts_with("filename"));
        let value = if is_file { String::new() } else { Vec::from_iter(lines).join("\n") };
        Some(Pair {
            is_file,
            media_type: header(&head, "content-type").map(essence),
            ..Pair::new(name, &value)
        })
    };
    let boundary = text.lines().find(|line| line.starts_with("--"));
    boundary.into_iter().flat_map(|boundary| text.split(boundary)).filter_map(part).collect()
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
