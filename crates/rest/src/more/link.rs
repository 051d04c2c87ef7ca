//! Finds the next page in `Link` headers (RFC 8288).

use http::{HeaderMap, header::LINK};

pub(super) fn next(headers: &HeaderMap) -> Option<String> {
    headers.get_all(LINK).iter().find_map(|value| {
        let value = String::from_utf8_lossy(value.as_bytes());
        split(&value, ',').find_map(next_target).map(str::to_owned)
    })
}

/// Whether `relation` is `next`, by its name or by the URL that Atom has for it.
pub(super) fn is_next(relation: &str) -> bool {
    relation.trim_start_matches("http://www.iana.org/assignments/relation/").eq_ignore_ascii_case("next")
}

fn next_target(link: &str) -> Option<&str> {
    let (target, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
    let parameter = |wanted| {
        let mut all = split(parameters, ';').filter_map(|parameter| parameter.split_once('='));
        let (_, value) = all.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?;
        Some(value.trim().trim_matches(['"', '\'']))
    };
    // With an anchor, the link is that of another resource.
    let is_own = parameter("anchor").is_none_or(str::is_empty);
    let is_next = is_own && parameter("rel")?.split_whitespace().any(is_next);
    Some(target.trim()).filter(|target| is_next && !target.is_empty())
}

/// Splits at each `separator` that is outside quotes and angle brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut closer, mut escaped) = (None, false);
    text.split(move |character| {
        match (closer, character) {
            _ if escaped => escaped = false,
            (Some('"'), '\\') => escaped = true,
            (Some(expected), _) if character == expected => closer = None,
            (Some(_), _) => {}
            (None, '"') => closer = Some('"'),
            (None, '<') => closer = Some('>'),
            (None, _) => return character == separator,
        }
        false
    })
}
