//! Splits a recorded URL into its origin and a path whose ids and variables are placeholders.

use std::collections::HashMap;

use url::{Position, Url};

use super::secrets::{Secrets, has_token};
use crate::{names, recording::Request};

/// Bounds the search for duplicate names. A tool with more placeholders is rejected anyway.
const MAX_PLACEHOLDERS: usize = 1000;
const MAX_VARIABLE_HOPS: usize = 8;
const MAX_VARIABLE_BYTES: usize = 2000;

pub(super) struct Address {
    /// Such as `https://example.com`. It may hold a variable that has no value.
    pub origin: String,
    pub has_user: bool,
    pub path: String,
    pub placeholders: Vec<Placeholder>,
}

pub(super) struct Placeholder {
    pub name: String,
    pub description: Option<String>,
    pub has_slashes: bool,
    /// The recorded value, if this placeholder is an API version such as `v2`.
    pub default: Option<String>,
}

impl Address {
    pub fn new(request: &Request, variables: &HashMap<String, String>, secrets: &Secrets) -> Self {
        let url = with_host(&request.url, variables);
        let (scheme, host, path) = split(url.split(['?', '#']).next().unwrap_or_default());
        let (has_user, host) = host.rsplit_once('@').map_or((false, host), |(_, host)| (true, host));
        let written = format!("{}://{host}", scheme.unwrap_or("http"));
        let origin = origin(&written).map_or(written, |url| url[..Position::BeforePath].into());
        let mut address = Self { origin, has_user, path: String::new(), placeholders: Vec::new() };

        let mut previous = "";
        for segment in path.split('/') {
            // Drop path parameters, where Java puts a session id (`;jsessionid=…`).
            let segment = segment.split(';').next().unwrap_or_default();
            address.path.push('/');
            if segment.contains('{') {
                address.add_variables(segment, request, variables, secrets);
            } else {
                address.add_literal(segment, previous, secrets);
            }
            previous = if address.path.ends_with(segment) && !segment.contains('{') { segment } else { "" };
        }
        address
    }

    fn add_literal(&mut self, segment: &str, previous: &str, secrets: &Secrets) {
        let is_format = |it: &str| ["json", "xml", "csv", "pdf", "html", "txt"].contains(&it);
        let stem =
            segment.rsplit_once('.').filter(|(_, end)| is_format(end)).map_or(segment, |(stem, _)| stem);
        let follows_root = matches!(previous, "api" | "rest") && stem.len() == 1;
        if secrets.is(stem) || (is_id(stem) && !is_version(stem) && !follows_root) {
            let owner = previous.strip_suffix("ies").map(|it| format!("{it}y"));
            let owner = owner.unwrap_or_else(|| previous.strip_suffix('s').unwrap_or(previous).into());
            let name =
                if owner.is_empty() || is_version(&owner) { "id".into() } else { format!("{owner}_id") };
            self.add_id(&name);
            self.path += &segment[stem.len()..];
        } else {
            self.path += segment;
        }
    }

    /// Adds a segment with variables, which are `{{name}}` in Postman and `{name}` in curl examples.
    fn add_variables(
        &mut self,
        mut rest: &str,
        request: &Request,
        variables: &HashMap<String, String>,
        secrets: &Secrets,
    ) {
        loop {
            let (literal, tail) = rest.split_once('{').unwrap_or((rest, ""));
            if secrets.is(literal) {
                self.add_id("id");
            } else {
                self.path += literal;
            }
            let Some((name, tail)) = tail.trim_start_matches('{').split_once('}') else { return };
            let own = request.path_variables.iter().find(|it| it.name == name);
            let value = own.map(|it| &it.value).or(variables.get(name)).map_or("", String::as_str);
            self.add(Placeholder {
                name: plain_name(name),
                description: own.and_then(|it| it.description.clone()),
                has_slashes: value.contains('/'),
                default: Some(value.into())
                    .filter(|_| value.starts_with('v') && is_version(value) && !secrets.is(value)),
            });
            rest = tail.trim_start_matches('}');
        }
    }

    fn add(&mut self, placeholder: Placeholder) {
        self.path.extend(["{", &placeholder.name, "}"]);
        if !self.has(&placeholder.name) {
            self.placeholders.push(placeholder);
        }
    }

    /// Adds a placeholder in place of a recorded id. It gets a number if `name` is already in use.
    fn add_id(&mut self, name: &str) {
        let name = plain_name(name);
        let name = if self.has(&name) { format!("{name}{}", self.placeholders.len() + 1) } else { name };
        self.add(Placeholder { name, description: None, has_slashes: false, default: None });
    }

    fn has(&self, name: &str) -> bool {
        self.placeholders.iter().take(MAX_PLACEHOLDERS).any(|it| it.name == name)
    }
}

pub(super) fn origin(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains('{'))
}

/// Whether `wanted` names `origin`, with or without its scheme and port.
pub(super) fn is_at(origin: &str, wanted: &str) -> bool {
    let host = split(origin).1;
    let without_port = host.rsplit_once(':').map_or(host, |(name, _)| name);
    [origin, host, without_port].iter().any(|it| it.eq_ignore_ascii_case(wanted.trim_end_matches('/')))
}

fn split(url: &str) -> (Option<&str>, &str, &str) {
    let scheme = url.split_once("://").filter(|(scheme, _)| !scheme.contains('/'));
    let (scheme, rest) = scheme.map_or((None, url), |(scheme, rest)| (Some(scheme), rest));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    (scheme, host, path)
}

/// Substitutes the variables that come before the path in `url`.
fn with_host(url: &str, variables: &HashMap<String, String>) -> String {
    let mut url = url.to_owned();
    for _ in 0..MAX_VARIABLE_HOPS {
        let head = &url[..url.len() - split(&url).2.len()];
        let mut names = head.split("{{").skip(1).filter_map(|it| Some(it.split_once("}}")?.0));
        let known = names
            .find_map(|name| variables.get_key_value(name).filter(|(_, it)| it.len() <= MAX_VARIABLE_BYTES));
        let Some((name, value)) = known else { break };
        let variable = format!("{{{{{name}}}}}");
        let value = if url.contains(&format!("{variable}/")) { value.trim_end_matches('/') } else { value };
        url = url.replacen(&variable, value, 1);
    }
    url
}

/// Whether a path segment looks like an id: `42`, `ORD-7`, a UUID or an email, but not `oauth2` or `sha256`.
fn is_id(segment: &str) -> bool {
    let word = segment.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word =
        !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase()) && segment.len() - word.len() <= 3;
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    let is_code = digits >= 2 || (digits == 1 && !segment.contains(|c: char| c.is_ascii_lowercase()));
    (is_code && !is_word) || segment.contains(['@', '%']) || has_token(segment)
}

/// Whether a path segment is an API version, such as `v2`, `v1beta1` or `1.0`.
fn is_version(segment: &str) -> bool {
    let is_dotted =
        |text: &str| text.split('.').all(|it| (1..=2).contains(&it.len()) && it.parse::<u8>().is_ok());
    match segment.strip_prefix(['v', 'V']) {
        Some(rest) => rest.split("alpha").flat_map(|it| it.split("beta")).all(is_dotted),
        None => segment.contains('.') && segment.len() <= 5 && is_dotted(segment),
    }
}

fn plain_name(name: &str) -> String {
    let name = names::words(name, names::in_tool_name);
    if name.is_empty() { "id".into() } else { format!("{name:.50}") }
}
