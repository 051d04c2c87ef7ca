//! Validates the `format` keyword. Each check scans a string once, so the jsonschema crate is safe to use.

use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::json;

const NAMES: [&str; 18] = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "idn-email",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// The validator for the format `name`, or `None` for an unknown format, which is only an annotation.
pub fn check(name: &str) -> Option<&'static Validator> {
    static CHECKS: [OnceLock<Option<Box<Validator>>>; NAMES.len()] = [const { OnceLock::new() }; NAMES.len()];
    let build =
        || jsonschema::options().offline().should_validate_formats(true).build(&json!({"format": name}));
    CHECKS[NAMES.iter().position(|it| *it == name)?].get_or_init(|| build().ok().map(Box::new)).as_deref()
}

/// The budget steps for checking `text`. `regex` is quadratic, since group names are compared pairwise.
pub fn cost(name: &str, text: &str) -> usize {
    8 + if name == "regex" { text.len() * (1 + text.len() / 64) } else { text.len() / 2 }
}
