//! Compares names as a case-insensitive server might.

use std::borrow::Cow;

/// Whether the two are equal once their case is folded.
#[inline]
pub fn eq(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        one.eq_ignore_ascii_case(other)
    } else {
        folded(one).eq(folded(other))
    }
}

/// `text` with its case folded. It is borrowed if it is all lower-case ASCII.
pub fn fold(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        true => folded(text).collect(),
        false => text.into(),
    }
}

/// Lower case alone is not enough: Go, for example, treats `ſ` as `s` and the Kelvin sign as `k`.
fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}
