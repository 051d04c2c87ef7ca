//! Splits valid JSON into tokens, for the code that copies it with changes.

use std::ops::Range;

use super::read::closing_quote;

/// Each string with its quotes, number, literal and punctuation mark. Whitespace is skipped.
pub fn tokens(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_punctuation = |byte: u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b':' | b',');
    let is_in_scalar = move |byte: &&u8| !is_punctuation(**byte) && !matches!(byte, 0..=b' ' | b'"');
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + json[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        end = match json[start] {
            b'"' => closing_quote(json, start + 1)? + 1,
            byte if is_punctuation(byte) => start + 1,
            _ => start + 1 + json[start + 1..].iter().take_while(is_in_scalar).count(),
        };
        Some(start..end)
    })
}
