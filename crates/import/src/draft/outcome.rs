//! Drafts a tool's `response` from the recorded answer, so that a refusal is not taken for a success.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};
use url::Url;

use super::{
    address::Address,
    jq,
    secrets::{Secrets, is_sensitive},
    words::{decoded, folded, mentions},
};
use crate::recording::Request;

/// An absolute `Location` may name the service's public address, so only what follows that is compared.
pub(super) const ANY_ORIGIN: &str = "^(https?://[^/]+)?";
/// Where the common web frameworks show why a form was refused.
pub(super) const ERRORS: &str = ".errorlist, .errornote, .error:not(.field), .error-message, .flash-error, .alert-danger, .invalid-feedback";
/// Words of an address to which a refusal redirects.
pub(super) const REFUSALS: &str = "error fail denied invalid";
const MAX_PLACES: usize = 8;

/// What a good answer looks like. Of two, the later in this list is the stricter.
#[derive(Default)]
pub(super) enum Outcome {
    #[default]
    Any,
    Page,
    /// A web page that shows no more than this many errors, perhaps after a redirect that proves nothing.
    Saved(usize),
    /// Data in which this expression finds no error.
    Data(&'static str),
    /// A redirect to a place that matches one of these patterns.
    Redirect(IndexSet<String>),
}

impl Outcome {
    pub fn of(request: &Request, is_read: bool, standing_errors: usize, secrets: &Secrets) -> Self {
        match &request.answer {
            Some(answer) if !is_read && let Some(location) = answer.redirect() => {
                match is_doubtful(location, request) {
                    true => Self::Saved(standing_errors),
                    false => Self::Redirect([place(location, request, secrets)].into()),
                }
            }
            Some(answer) if answer.is_page() => {
                if is_read {
                    Self::Page
                } else {
                    Self::Saved(standing_errors)
                }
            }
            _ => Self::Any,
        }
    }

    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (Self::Redirect(places), Self::Redirect(more)) if places.len() < MAX_PLACES => {
                places.extend(more)
            }
            (Self::Saved(standing), Self::Saved(other)) => *standing = other.min(*standing),
            (Self::Any, other) | (Self::Saved(_), other @ Self::Redirect(_)) => *self = other,
            _ => {}
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Any => Value::Null,
            Self::Page => json!({"format": "html"}),
            Self::Saved(standing) => json!({"format": "html", "errorWhen": page_errors(*standing)}),
            Self::Data(errors) => json!({"errorWhen": errors}),
            Self::Redirect(places) => {
                let places = Vec::from_iter(places.iter().map(String::as_str)).join("|");
                let pattern = jq::string(&format!("{ANY_ORIGIN}({places})(#.*)?$"));
                let elsewhere =
                    r#""It redirected to \($headers.location), and not where it did in the recording.""#;
                expect_redirect(&format!("select($headers.location | test({pattern}) | not) | {elsewhere}"))
            }
        }
    }
}

/// The response of a form that redirects once it has saved. `check` finds the error in a redirect.
pub(super) fn expect_redirect(check: &str) -> Value {
    let refusal =
        format!(r#"(strings | {}) // "It did not redirect, as it did in the recording.""#, page_errors(0));
    json!({
        "acceptStatus": [302, 303],
        "format": "html",
        "errorWhen": format!("if $status < 300 then {refusal} else {check} end"),
    })
}

pub(super) fn page_errors(standing: usize) -> String {
    format!(r#"{} | map(.text) - [""] | select(length > {standing}) | unique"#, jq::css(ERRORS))
}

/// Whether a refusal may redirect to `location` too, as to the form's own page with a message on it.
fn is_doubtful(location: &str, request: &Request) -> bool {
    let Ok(own) = Url::parse(&request.url) else { return true };
    let Ok(target) = own.join(location) else { return true };
    let form = request.header("referer").and_then(|it| Url::parse(it).ok());
    let is_back = form.is_some_and(|form| (form.path(), form.query()) == (target.path(), target.query()));
    is_back
        || (own.path() == target.path() && target.query().is_none())
        || mentions(REFUSALS, location)
        || mentions("login", location)
}

/// A pattern for `location`, in which the ids and the values that `request` had sent can be any.
fn place(location: &str, request: &Request, secrets: &Secrets) -> String {
    let sent = request.parameters().map(|it| folded(&it.value));
    let sent: HashSet<String> = sent.filter(|it| !it.is_empty()).collect();
    let was_sent = |text: &str| sent.contains(&folded(&decoded(text)));

    let target = Request::new("GET", location);
    let path = target
        .url
        .split_once("://")
        .map_or(&*target.url, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
    let segment = |segment: &str| {
        let is_fixed = Address::is_literal(segment, secrets) && !was_sent(segment);
        // The next record has another number, as in `/issue8`.
        let stem = segment.trim_end_matches(|c: char| c.is_ascii_digit());
        match is_fixed {
            true if stem.len() < segment.len() && !segment.contains('%') => jq::literally(stem) + "[0-9]+",
            true => jq::literally(segment),
            false => "[^/?]+".into(),
        }
    };
    let path = Vec::from_iter(path.split('/').map(segment)).join("/");
    let query = location.split('#').next().and_then(|it| it.split_once('?')).map_or("", |(_, query)| query);
    let parameter = |pair: &str| {
        // A word such as `saved` may be all that tells this place from the one for errors.
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let is_word = value.chars().all(char::is_alphabetic) && !is_sensitive(name) && !was_sent(value);
        match () {
            () if secrets.are_in(name) => "[^&]*".into(),
            () if is_word && !secrets.are_in(value) => jq::literally(pair),
            () => format!("{}=[^&]*", jq::literally(name)),
        }
    };
    match query {
        "" => path,
        _ => format!(r"{path}\?{}", Vec::from_iter(query.split('&').map(parameter)).join("&")),
    }
}
