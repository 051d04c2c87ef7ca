//! Detects a recording's credentials, and redacts them from the little text that a draft copies.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_formats::{excerpt, xml::tree::Element};
use serde_json::Value;

use super::words::{decoded, folded, is_among, mentions};
use crate::recording::{Body, Error, Pair, Recording, Request, parse_xml, secret_of_user};

const MAX_SECRETS: usize = 2000;
const MAX_PROSE_CHARS: usize = 2000;
/// A shorter value is not treated as a secret, since it would match too much unrelated text.
const MIN_SECRET_BYTES: usize = 4;

/// The recorded credentials that `has_token` would not recognize by their looks.
pub(super) struct Secrets(HashSet<String>);

impl Secrets {
    pub fn of(recording: &Recording) -> Result<Self, Error> {
        let packed = Vec::from_iter(recording.requests.iter().flat_map(packed));
        let mut found: Vec<&str> = recording.secrets.iter().chain(&packed).map(String::as_str).collect();
        let variables = recording.variables.iter().filter(|(name, _)| is_sensitive(name));
        found.extend(variables.map(|(_, value)| &**value));
        for request in &recording.requests {
            if let Body::Json(value) = &request.body {
                add_leaves(value, &mut found);
            }
            // The password `admin`, posted to `/admin/login`, must not take that word out of every path.
            let is_in_url = |value: &str| request.url.split('/').any(|segment| segment == value);
            let fields =
                request.body.fields().iter().filter(|it| !is_password(&it.name) || !is_in_url(&it.value));
            let pairs = request.query.iter().chain(fields).chain(&request.path_variables);
            found.extend(pairs.filter(|it| is_sensitive(&it.name)).map(|it| &*it.value));
            found.extend(request.cookies().filter(|(name, _)| is_sensitive(name)).map(|(_, value)| value));
            let headers = request.headers.iter().filter(|it| is_sensitive(&it.name) && !asks_for_token(it));
            // A scheme may come first, as in `Bearer …` and `Token token="…"`.
            let last_words = headers.filter_map(|it| it.value.rsplit(' ').next());
            found.extend(
                last_words.flat_map(|it| [it, it.split_once('=').map_or(it, |(_, it)| it.trim_matches('"'))]),
            );
        }
        // If the credential is a `{{variable}}`, the secret is the variable's value.
        let value_of = |text| {
            let name = str::strip_prefix(text, "{{").and_then(|it| it.strip_suffix("}}"));
            name.map_or(Some(text), |name| recording.variables.get(name).map(String::as_str))
        };
        let is_needed =
            |it: &&str| it.len() >= MIN_SECRET_BYTES && !has_token(it) && !matches!(*it, "true" | "false");
        let secrets: HashSet<String> =
            found.into_iter().filter_map(value_of).filter(is_needed).map(Into::into).collect();
        if secrets.len() > MAX_SECRETS { Err(Error::TooManySecrets(MAX_SECRETS)) } else { Ok(Self(secrets)) }
    }

    /// Whether `text` is a credential.
    pub fn is(&self, text: &str) -> bool {
        has_token(text) || self.0.contains(text)
    }

    pub fn are_in(&self, text: &str) -> bool {
        has_token(text) || self.known_are_in(text)
    }

    /// As [`Self::are_in`], for a name. A long one such as `getUserByIDAndURL` can look random, but has no digits.
    pub fn are_in_name(&self, name: &str) -> bool {
        (has_token(name) && name.contains(|c: char| c.is_ascii_digit())) || self.known_are_in(name)
    }

    fn known_are_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(&**secret))
    }

    /// Redacts `text`, replacing each word that may hold a credential with `…`.
    pub fn prose(&self, text: &str) -> String {
        let mut text = text.trim().to_owned();
        for secret in self.0.iter().filter(|secret| secret.contains(char::is_whitespace)) {
            text = text.replace(secret, "…");
        }
        let word = |word: &str| match self.are_in(word) {
            true => format!("…{}", &word[word.trim_end().len()..]),
            false => word.into(),
        };
        let words = text.split_inclusive(char::is_whitespace).take(MAX_PROSE_CHARS);
        excerpt(&words.map(word).collect::<String>(), MAX_PROSE_CHARS).into()
    }
}

/// The credentials that are a part of a larger value: Basic authentication, a URL's user, or an XML body.
fn packed(request: &Request) -> Vec<String> {
    let basic = request.header("authorization").and_then(|it| it.strip_prefix("Basic "));
    let basic = basic.and_then(|it| String::from_utf8(BASE64_STANDARD.decode(it).ok()?).ok());
    let in_url =
        request.url.split('/').nth(2).and_then(|it| it.rsplit_once('@')).map(|(user, _)| decoded(user));
    let mut found = Vec::from_iter(basic.iter().chain(&in_url).filter_map(|it| secret_of_user(it)));
    let root = if let Body::Text(text) = &request.body { parse_xml(text) } else { None };
    let mut pending: Vec<&Element> = root.iter().collect();
    while let Some(element) = pending.pop() {
        found.extend(is_password(&element.name.local).then(|| element.text.trim().into()));
        pending.extend(&element.children);
    }
    found
}

fn add_leaves<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    for (name, member) in value.as_object().into_iter().flatten() {
        found.extend(member.as_str().filter(|_| is_sensitive(name)));
        add_leaves(member, found);
    }
    value.as_array().into_iter().flatten().for_each(|item| add_leaves(item, found));
}

/// Whether a field or header of this name holds a token that guards against forged requests.
pub(super) fn is_csrf(name: &str) -> bool {
    const PARTS: &str = "csrf xsrf authenticitytoken verificationtoken requesttoken requestdigest formtoken formkey sesskey wpnonce";
    name == "_token" || mentions(PARTS, name)
}

/// Whether this is `X-CSRF-Token: Fetch`, by which SAP's services are asked for a token.
pub(super) fn asks_for_token(header: &Pair) -> bool {
    is_csrf(&header.name) && header.value.eq_ignore_ascii_case("fetch")
}

pub(super) fn is_password(name: &str) -> bool {
    mentions("passw passphrase pwd kennwort motdepasse contrasena senha", name)
        || is_among("pass pw userpass", name)
}

/// Whether a field of this name usually holds a credential.
pub fn is_sensitive(name: &str) -> bool {
    const ANYWHERE: [&str; 7] = ["secret", "apikey", "credential", "signature", "csrf", "xsrf", "sess"];
    const AT_THE_END: [&str; 8] =
        ["token", "key", "auth", "authorization", "authentication", "jwt", "pass", "sig"];
    // Such a word counts only right before the ending, as in `nextPageToken` or `issueIdOrKey`.
    const HARMLESS: [&str; 9] =
        ["page", "next", "continuation", "sync", "sort", "idempotency", "project", "issue", "idor"];
    let name = folded(name).replace("assess", "");
    let mut stems = AT_THE_END.iter().filter_map(|it| name.strip_suffix(it));
    name == "sid"
        || is_password(&name)
        || ANYWHERE.iter().any(|it| name.contains(it))
        || stems.any(|stem| !HARMLESS.iter().any(|it| stem.ends_with(it)))
}

/// Whether `text` contains a run of characters that looks randomly generated, like an API key.
pub(super) fn has_token(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let count = |is: fn(&u8) -> bool| run.bytes().filter(is).count();
        let capitals = count(u8::is_ascii_uppercase);
        let is_jumbled = capitals * 3 > run.len() && count(u8::is_ascii_lowercase) * 4 > run.len();
        (run.len() >= 12 && count(u8::is_ascii_digit) >= 3) || (run.len() >= 16 && is_jumbled)
    })
}
