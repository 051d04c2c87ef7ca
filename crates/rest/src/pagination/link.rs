//! Finds the next page in `Link` headers (RFC 8288).

use http::{HeaderMap, header::LINK};

pub(super) fn next(headers: &HeaderMap) -> Option<String> {
    headers.get_all(LINK).iter().find_map(|value| {
        let value = String::from_utf8_lossy(value.as_bytes());
        split(&value, ',').find_map(next_target).map(str::to_owned)
    })
}

fn next_target(link: &str) -> Option<&str> {
    let (target, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
    let (_, relations) = split(parameters, ';')
        .filter_map(|parameter| parameter.split_once('='))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
    let mut relations = relations.trim().trim_matches(['"', '\'']).split_whitespace();
    relations.any(|relation| relation.eq_ignore_ascii_case("next")).then_some(target.trim())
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
