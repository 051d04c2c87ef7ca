//! Finds the parts of compact JSON without building a tree. Other crates call these for each string of an
//! answer, which is why they are inlined.

use std::borrow::Cow;

use super::plain_length;

/// The items of an array, or nothing if `json` is no array.
pub fn items(json: &str) -> Option<impl Iterator<Item = &str>> {
    json.strip_prefix('[')?.strip_suffix(']').map(parts)
}

/// The value of an object's member, by its quoted `key`. Of repeated ones, the last counts.
pub fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let members = parts(object.strip_prefix('{')?.strip_suffix('}')?);
    members.filter_map(|member| member.strip_prefix(key)?.strip_prefix(':')).last()
}

/// Each quoted key of an object with its value, or nothing if `json` is no object.
pub fn members(json: &str) -> Option<impl Iterator<Item = (&str, &str)>> {
    let members = parts(json.strip_prefix('{')?.strip_suffix('}')?);
    Some(members.filter_map(|member| next_string(member).and_then(|(key, rest)| Some((key, rest.get(1..)?)))))
}

/// The first key or string, with its quotes, and what follows it.
#[inline]
pub fn next_string(json: &str) -> Option<(&str, &str)> {
    let start = plain_length(json.as_bytes());
    let end = closing_quote(json.as_bytes(), start + 1)? + 1;
    Some((json.get(start..end)?, json.get(end..)?))
}

/// What a string says, or nothing if `json` is no string.
#[inline]
pub fn text(json: &str) -> Option<Cow<'_, str>> {
    if json.contains('\\') {
        serde_json::from_str(json).ok().map(Cow::Owned)
    } else {
        json.strip_prefix('"')?.strip_suffix('"').map(Cow::Borrowed)
    }
}

/// What stands between the commas that are in no string and no brackets.
fn parts(mut list: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (part, rest) = split_part(list);
        list = rest.get(1..).unwrap_or_default();
        Some(part).filter(|part| !part.is_empty())
    })
}

/// Splits before the comma or bracket that ends the first item, member or value.
#[inline]
pub fn split_part(json: &str) -> (&str, &str) {
    let (bytes, mut at, mut depth) = (json.as_bytes(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at + 1).unwrap_or(bytes.len()),
            b',' | b'}' | b']' if depth == 0 => break,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    json.split_at(at.min(json.len()))
}

#[inline]
pub(super) fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += plain_length(bytes.get(at..)?);
        if *bytes.get(at)? == b'"' {
            return Some(at);
        }
        at += 2;
    }
}
