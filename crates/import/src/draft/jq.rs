//! Writes pieces of jq, in which recorded text stays text.

pub(super) use outrigger_formats::json::string;

/// Such as `$args.id` or `$args["X-Id"]`.
pub(super) fn member(of: &str, name: &str) -> String {
    if is_identifier(name) { format!("{of}.{name}") } else { format!("{of}[{}]", string(name)) }
}

/// An object whose members are expressions.
pub(super) fn object<'n>(members: impl Iterator<Item = (&'n str, String)>) -> String {
    let member = |(name, value): (&str, String)| {
        let name = if is_identifier(name) { name.into() } else { string(name) };
        let is_term =
            !value.contains(' ') || value.starts_with(['"', '{', '[']) && value.ends_with(['"', '}', ']']);
        if is_term { format!("{name}: {value}") } else { format!("{name}: ({value})") }
    };
    format!("{{{}}}", Vec::from_iter(members.map(member)).join(", "))
}

/// A CSS test of an attribute, such as `[name='email']`.
pub(super) fn attribute_is(attribute: &str, value: &str) -> String {
    if is_identifier(value) {
        return format!("[{attribute}={value}]");
    }
    format!("[{attribute}='{}']", value.replace('\\', r"\\").replace('\'', r"\'"))
}

pub(super) fn css(selector: &str) -> String {
    format!("css({})", string(selector))
}

/// A regular expression that matches just `text`.
pub(super) fn literally(text: &str) -> String {
    let escaped = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
