//! Redacts JSON text so that it is still JSON, with everything else byte for byte as it was.

use std::ops::Range;

use outrigger_formats::json::{is_key, tokens};
use serde::de::IgnoredAny;

use super::{Hit, REDACTED, replace};

const QUOTED_REDACTED: &str = "\"[redacted]\"";

/// Returns `None` if `text` is not JSON or JSON Lines, or if a credential spans more than one token.
pub fn redact(text: &[u8], hits: &[Hit]) -> Option<Vec<u8>> {
    serde_json::Deserializer::from_slice(text)
        .into_iter::<IgnoredAny>()
        .try_for_each(|it| it.map(drop))
        .ok()?;
    let values = tokens(text).filter(|token| !b"{}[]:,".contains(&text[token.start]));
    let (mut tokens, mut edits) = (values.peekable(), Vec::new());
    // Escapes are stepped through once, however many hits a string has.
    let mut boundary = 0;
    for hit in hits {
        while tokens.next_if(|token| token.end <= hit.range.start).is_some() {}
        let token = tokens.peek()?.clone();
        let is_string = text[token.start] == b'"';
        let inside = if is_string { token.start + 1..token.end - 1 } else { token.clone() };
        if hit.range.start < inside.start || inside.end < hit.range.end {
            match hit.is_common {
                true => continue,
                false => return None,
            }
        }
        if !is_string {
            let is_number = matches!(text[token.start], b'-' | b'0'..=b'9');
            edits.extend((is_number && hit.spoils(inside)).then_some((token, QUOTED_REDACTED)));
            continue;
        }
        if !is_key(&text[token.end..]) || hit.spoils(inside.clone()) {
            boundary = boundary.max(inside.start);
            edits.push((whole_characters(text, &mut boundary, &hit.range), REDACTED));
        }
    }
    Some(replace(text, edits))
}

/// Widens `range` so that it splits no escape sequence. `boundary` advances from before it to its end.
fn whole_characters(text: &[u8], boundary: &mut usize, range: &Range<usize>) -> Range<usize> {
    let mut start = *boundary;
    while *boundary < range.end {
        if *boundary <= range.start {
            start = *boundary;
        }
        *boundary += match text[*boundary..] {
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
    start..*boundary
}
