//! Checks JSON with serde_json and compacts it a token at a time. The vector code must give the same.

use serde::de::IgnoredAny;

use super::{Error, MAX_DEPTH, Outline, push_character, tokens};

pub(super) fn compact(text: &str) -> Result<String, Error> {
    let mistake = serde_json::from_str::<IgnoredAny>(text).err().map(|error| offset(text, &error));
    // serde_json skips an ignored value without recursion, and so has no limit on its depth.
    if Outline::of(&text.as_bytes()[..mistake.unwrap_or(text.len())]).depth > MAX_DEPTH {
        return Err(Error::TooDeep);
    }
    mistake.map_or(Ok(()), |at| Err(Error::Syntax(at)))?;
    let mut json = String::with_capacity(text.len());
    json.extend(tokens(text.as_bytes()).map(|token| &text[token]));
    Ok(if json.contains('\\') { respell(&json).expect("serde_json has checked the escapes") } else { json })
}

/// The byte at which `error` was found. serde_json gives only its line and column.
fn offset(text: &str, error: &serde_json::Error) -> usize {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let after = lines.map(str::len).sum::<usize>() + error.column();
    // It reports the last byte that it read, and it stops before a control character in a string.
    let is_before = error.is_eof() || error.to_string().starts_with("control character");
    text.floor_char_boundary(after.saturating_sub(usize::from(!is_before)))
}

/// Gives each escape its one spelling, in JSON that is otherwise valid. `None` if an escape is invalid.
pub(super) fn respell(json: &str) -> Option<String> {
    let (mut output, mut copied, mut end) = (String::with_capacity(json.len()), 0, 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < end {
            continue;
        }
        end = at + 2;
        let character = match json.as_bytes().get(at + 1)? {
            b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' => continue,
            b'/' => '/',
            _ => {
                let units = [code_unit(json, at)?, code_unit(json, at + 6).unwrap_or(0)];
                // Half of a surrogate pair is not a character.
                let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
                end = at + 6 * character.len_utf16();
                character
            }
        };
        output.push_str(&json[copied..at]);
        push_character(&mut output, character);
        copied = end;
    }
    Some(output + &json[copied..])
}

/// The value of the `\uXXXX` escape at `at`.
fn code_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
    digits.chars().try_fold(0, |unit, digit| Some(unit << 4 | digit.to_digit(16)? as u16))
}
