//! JSON as text. Most answers are only passed on, so they are checked and compacted without building a
//! tree, which also leaves numbers, key order and repeated keys as they were sent.
//!
//! There are two ways to find the strings in such text. What every answer passes through reads 64 bytes at a
//! time with vector instructions, on `strings`. Everything else is built on [`read`] and [`tokens`].

mod escape;
mod list;
mod members;
mod outline;
mod plain;
pub mod read;
mod reserved;
mod splice;
mod strings;
#[cfg(test)]
mod tests;
mod tokens;
mod vector;

use std::fmt::Write;

use fearless_simd::Level;
use serde_json::Value;

pub use self::{
    list::{List, copy},
    members::for_each_member,
    outline::{MAX_ANSWER_VALUES, Outline},
    reserved::{RAW_VALUE_START, ReservedKey, check_key, check_keys, parse},
    splice::Splice,
    tokens::tokens,
};

pub const MAX_DEPTH: usize = 256;

const LONG_STRING_BYTES: usize = 256;

/// The most JSON that is made from one body.
pub const MAX_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("its JSON nests more than {MAX_DEPTH} deep")]
    TooDeep,
}

/// `text` without whitespace, and with only the escapes that JSON requires. A secret then has one
/// spelling, and can be redacted.
pub fn compact(text: &str) -> Result<String, Error> {
    // The vector code takes only valid objects and arrays. serde_json says where a mistake is.
    vector::compact(Level::new(), text).map_or_else(|| plain::compact(text), Ok)
}

/// Appends a long `text` as what stands between the quotes of a JSON string.
pub fn escape_into(json: &mut Vec<u8>, text: &str) {
    escape::escape(Level::new(), json, text);
}

/// What serde would write for `value`, with its long strings escaped by the vector code.
pub fn write(json: &mut Vec<u8>, value: &Value) {
    match value {
        Value::String(text) if text.len() >= LONG_STRING_BYTES => {
            json.push(b'"');
            escape_into(json, text);
            json.push(b'"');
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                json.push(if index == 0 { b'[' } else { b',' });
                write(json, item);
            }
            json.push(b']');
        }
        Value::Object(members) if !members.is_empty() => {
            for (index, (name, member)) in members.iter().enumerate() {
                json.push(if index == 0 { b'{' } else { b',' });
                serde_json::to_writer(&mut *json, name).ok();
                json.push(b':');
                write(json, member);
            }
            json.push(b'}');
        }
        other => _ = serde_json::to_writer(json, other),
    }
}

/// Whether the vector code and the plain code give the same for `text`, for tests and fuzzing.
#[doc(hidden)]
pub fn implementations_agree(text: &str) -> bool {
    let plain = plain::compact(text).ok().filter(|json| json.starts_with(['{', '[']));
    [Level::new(), Level::baseline()].into_iter().all(|level| {
        let mut escaped = vec![b'"'];
        escape::escape(level, &mut escaped, text);
        escaped.push(b'"');
        vector::compact(level, text) == plain && escaped == string(text).as_bytes()
    }) && [text, &format!("[{}]", string(text))]
        .iter()
        .all(|json| Outline::agrees_with_serde(json.as_bytes()))
}

/// How many bytes come before the first quote, backslash or control character. Looks at eight at once.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, ..b' ' | b'"' | b'\\')).count()
}

/// The length of the number, `true`, `false` or `null` that `bytes` start with.
#[inline]
fn scalar_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
        _ => number_length(bytes),
    }
}

#[inline]
fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits = |start: usize| {
        let count = bytes.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let mut at = usize::from(bytes.first() == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// Whether a string is a key, by what comes `after` its closing quote.
pub fn is_key(after: &[u8]) -> bool {
    after.trim_ascii_start().starts_with(b":")
}

pub fn is_number(text: &str) -> bool {
    number_length(text.as_bytes()) == Some(text.len())
}

/// Appends `text` as a JSON string.
pub fn push_string(json: &mut String, mut text: &str) {
    json.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text.as_bytes()));
        json.push_str(plain);
        let mut rest = rest.chars();
        let Some(special) = rest.next() else { break };
        push_character(json, special);
        text = rest.as_str();
    }
    json.push('"');
}

pub fn string(text: &str) -> String {
    let mut json = String::with_capacity(text.len() + 2);
    push_string(&mut json, text);
    json
}

fn push_character(json: &mut String, character: char) {
    match character {
        '"' => json.push_str("\\\""),
        '\\' => json.push_str("\\\\"),
        '\u{8}' => json.push_str("\\b"),
        '\u{c}' => json.push_str("\\f"),
        '\n' => json.push_str("\\n"),
        '\r' => json.push_str("\\r"),
        '\t' => json.push_str("\\t"),
        ..' ' => _ = write!(json, "\\u{:04x}", u32::from(character)),
        other => json.push(other),
    }
}

/// Indents compact JSON by two spaces, unless that would take more than [`MAX_BYTES`].
pub fn indent(compact: &str) -> Option<String> {
    let mut output = String::with_capacity(compact.len() * 2);
    let (mut depth, mut previous) = (0, "");
    for token in tokens(compact.as_bytes()).map(|token| &compact[token]) {
        let (opened, closes) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = depth + usize::from(opened) - usize::from(closes);
        if opened != closes || previous == "," {
            output.push('\n');
            output.extend(std::iter::repeat_n("  ", depth));
        } else if previous == ":" {
            output.push(' ');
        }
        output.push_str(token);
        previous = token;
        if output.len() > MAX_BYTES {
            return None;
        }
    }
    Some(output)
}
