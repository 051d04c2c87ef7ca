//! Splits a recorded URL into its origin and a path whose ids and variables are placeholders.

use std::collections::HashMap;

use url::{Position, Url};

use super::{
    odata::{self, Keyed},
    secrets::{Secrets, has_token, is_sensitive},
    verbs,
    words::{decoded, folded, is_among, unaccented, words},
};
use crate::{
    names,
    recording::{Pair, Request},
};

/// Bounds the search for duplicate names. A tool with more placeholders is rejected anyway.
const MAX_PLACEHOLDERS: usize = 1000;
const MAX_VARIABLE_HOPS: usize = 8;
const MAX_VARIABLE_BYTES: usize = 2000;
/// A segment with such an ending names a program, whatever digits it has.
const PROGRAMS: &str = "php asp aspx ashx asmx svc jsp jsf do action cgi pl cfm dll";
const FORMATS: &str = "json xml csv pdf html txt";

pub(super) struct Address {
    /// Such as `https://example.com`. It may hold a variable that has no value.
    pub origin: String,
    pub has_user: bool,
    pub path: String,
    pub placeholders: Vec<Placeholder>,
}

#[derive(Default)]
pub(super) struct Placeholder {
    pub name: String,
    /// What was recorded in its place.
    pub value: String,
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

        let unescaped = odata::unescaped(path);
        let (mut rest, mut previous) = (Some(if unescaped.contains('(') { &*unescaped } else { path }), "");
        while let Some(path) = rest {
            address.path.push('/');
            if let Some((keyed, after)) = odata::keyed(path).filter(|(it, _)| !secrets.are_in_name(it.name)) {
                address.add_keyed(&keyed, request, variables, secrets);
                (rest, previous) = (after.strip_prefix('/'), "");
                continue;
            }
            let (segment, after) = path.split_once('/').map_or((path, None), |(it, after)| (it, Some(after)));
            let mut pieces = segment.split(';');
            let segment = pieces.next().unwrap_or_default();
            if segment.contains('{') {
                address.add_variables(segment, request, variables, secrets);
            } else {
                address.add_literal(segment, previous, secrets);
            }
            previous = if address.path.ends_with(segment) && !segment.contains('{') { segment } else { "" };
            pieces.for_each(|parameter| address.add_parameter(parameter, secrets));
            rest = after;
        }
        address
    }

    /// Whether `segment` is the same for every record.
    pub fn is_literal(segment: &str, secrets: &Secrets) -> bool {
        let text = decoded(segment);
        let is_program = text.rsplit_once('.').is_some_and(|(_, end)| is_among(PROGRAMS, end));
        // Such as `ZMM_PO_01_SRV`, `deleteV2Order10` or `getUserByIDAndURL`.
        let is_name =
            text.split('_').filter(|it| it.len() > 1 && it.chars().all(char::is_alphabetic)).count() > 1
                || (verbs::of_action(&text).is_some() && text.chars().all(char::is_alphanumeric));
        match is_program || (is_name && !text.contains(['@', ' ', '.'])) {
            true => !secrets.are_in_name(&text),
            false => !secrets.is(segment) && !secrets.is(&text) && (!is_id(&text) || is_version(&text)),
        }
    }

    fn add_literal(&mut self, segment: &str, previous: &str, secrets: &Secrets) {
        // A verb or a format may be joined to an id, as in `delete-42`, `42:cancel` and `42.json`.
        let is_verb = |it: &str| it.chars().all(char::is_alphabetic) && !secrets.is(it);
        let verb =
            segment.split_once(['-', '_']).filter(|(it, _)| is_verb(it) && verbs::of_action(it).is_some());
        let start = verb.filter(|_| !secrets.is(segment)).map_or(0, |(verb, _)| verb.len() + 1);
        let rest = &segment[start..];
        let stem = rest.rsplit_once('.').filter(|(_, end)| is_among(FORMATS, end));
        let stem = stem.or(rest.rsplit_once(':').filter(|(_, end)| is_verb(end) && !secrets.is(rest)));
        let stem = stem.map_or(rest, |(stem, _)| stem);
        let follows_root = matches!(previous, "api" | "rest") && stem.len() == 1;
        if follows_root || Self::is_literal(stem, secrets) {
            self.path += segment;
        } else {
            self.path += &segment[..start];
            self.add_id(&id_name(previous), stem);
            self.path += &rest[stem.len()..];
        }
    }

    /// Adds a path parameter, such as SAP's `;v=2`, unless it is a session, as Java's `;jsessionid=…` is.
    fn add_parameter(&mut self, parameter: &str, secrets: &Secrets) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        if is_sensitive(name) || secrets.are_in(parameter) || parameter.contains(['{', '}']) {
            return;
        }
        if value.is_empty() || name == "v" {
            self.path.extend([";", parameter]);
        } else {
            self.path.extend([";", name, "="]);
            self.add_id(name, value);
        }
    }

    /// Adds a segment such as `Crates(42)`, with a placeholder for each key.
    fn add_keyed(
        &mut self,
        keyed: &Keyed<'_>,
        request: &Request,
        variables: &HashMap<String, String>,
        secrets: &Secrets,
    ) {
        self.path.extend([keyed.name, "("]);
        for (place, key) in keyed.keys.iter().enumerate() {
            self.path.extend((place > 0).then_some(","));
            self.path.extend(key.name.into_iter().flat_map(|name| [name, "="]));
            self.path.extend(key.quoted_as.into_iter().flat_map(|kind| [kind, "'"]));
            if key.value.starts_with('{') && key.value.ends_with('}') {
                self.add_variables(key.value, request, variables, secrets);
            } else if key.quoted_as.is_none() && key.value.starts_with('@') {
                // An alias, whose value is a query parameter.
                self.path += key.value;
            } else {
                let name = key.name.map_or_else(|| id_name(&words(&decoded(keyed.name)).join("_")), decoded);
                self.add_id(&name, &key.value.replace("''", "'"));
            }
            self.path.extend(key.quoted_as.map(|_| "'"));
        }
        self.path.push(')');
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
                self.add_id("id", literal);
            } else {
                self.path += literal;
            }
            let Some((name, tail)) = tail.trim_start_matches('{').split_once('}') else { return };
            let own = request.path_variables.iter().find(|it| it.name == name);
            let value = own.map(|it| &it.value).or(variables.get(name)).map_or("", String::as_str);
            self.add(Placeholder {
                name: plain_name(name),
                value: value.into(),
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
    fn add_id(&mut self, name: &str, recorded: &str) {
        let name = plain_name(name);
        let name = if self.has(&name) { format!("{name}{}", self.placeholders.len() + 1) } else { name };
        self.add(Placeholder {
            name,
            value: decoded(recorded),
            has_slashes: recorded.contains('/'),
            ..Placeholder::default()
        });
    }

    fn has(&self, name: &str) -> bool {
        self.placeholders.iter().take(MAX_PLACEHOLDERS).any(|it| it.name == name)
    }
}

/// `path` with a query that is always sent.
pub(super) fn target(path: &str, fixed: &[&Pair]) -> String {
    let parameter = |pair: &&Pair| {
        // A router that reads the raw query, as in `index.php?/orders/list`, does not undo escapes.
        let name = String::from_iter(form_urlencoded::byte_serialize(pair.name.as_bytes()));
        let name = name.replace("%24", "$").replace("%2F", "/");
        if pair.is_flag { name } else { format!("{name}={}", pair.value.replace(' ', "%20")) }
    };
    if fixed.is_empty() {
        path.into()
    } else {
        format!("{path}?{}", Vec::from_iter(fixed.iter().map(parameter)).join("&"))
    }
}

/// The name for an id in `collection`, such as `category_id`.
fn id_name(collection: &str) -> String {
    let collection = decoded(collection);
    let owner = collection.strip_suffix("ies").map(|it| format!("{it}y"));
    let owner = owner.unwrap_or_else(|| collection.strip_suffix('s').unwrap_or(&collection).into());
    if folded(&owner).is_empty() || is_version(&owner) { "id".into() } else { format!("{owner}_id") }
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
    // `@me` is a name.
    let is_text = segment.trim_start_matches('@').contains(['@', ' ', '/', '%', '+', '&', '?', '#']);
    // ASP.NET keeps a session without cookies in a segment such as `(S(…))`.
    let is_session = segment.starts_with('(') && segment.ends_with("))");
    (is_code && !is_word) || is_text || is_session || has_token(segment)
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
    let name = names::words(&unaccented(name), names::in_tool_name);
    if name.is_empty() { "id".into() } else { format!("{name:.50}") }
}
