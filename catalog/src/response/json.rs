//! JSON as text. Most answers are only passed on, so they are checked and compacted without building a
//! tree, which also leaves numbers, key order and repeated keys as they were sent.

use std::fmt::Write;

pub(crate) const MAX_DEPTH: usize = 256;

/// The most JSON that is made from one body.
pub(crate) const MAX_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("its JSON nests more than {MAX_DEPTH} deep")]
    TooDeep,
}

/// `text` without whitespace, and with only the escapes that JSON requires. A secret then has one
/// spelling, and can be redacted.
pub(crate) fn compact(text: &str) -> Result<String, Error> {
    let mut scanner = Scanner { text, copied: 0, output: String::with_capacity(text.len()) };
    let end = scanner.value(0, 0)?;
    let (end, _) = scanner.token(end);
    if end < text.len() {
        return Err(Error::Syntax(end));
    }
    scanner.replace(end, end);
    Ok(scanner.output)
}

/// Each method takes the position to read from, and returns the position after what it read.
struct Scanner<'a> {
    text: &'a str,
    /// Text that needs no change is copied in long runs. This is where the current one starts.
    copied: usize,
    output: String,
}

impl Scanner<'_> {
    fn value(&mut self, at: usize, depth: usize) -> Result<usize, Error> {
        let (at, first) = self.token(at);
        let rest = &self.text.as_bytes()[at..];
        match first {
            b'"' => self.string(at + 1),
            b'{' | b'[' if depth == MAX_DEPTH => Err(Error::TooDeep),
            b'{' => self.members(at + 1, b'}', depth + 1),
            b'[' => self.members(at + 1, b']', depth + 1),
            b't' if rest.starts_with(b"true") => Ok(at + 4),
            b'f' if rest.starts_with(b"false") => Ok(at + 5),
            b'n' if rest.starts_with(b"null") => Ok(at + 4),
            _ => number_length(rest).map(|length| at + length).ok_or(Error::Syntax(at)),
        }
    }

    fn members(&mut self, at: usize, close: u8, depth: usize) -> Result<usize, Error> {
        let (mut at, first) = self.token(at);
        if first == close {
            return Ok(at + 1);
        }
        loop {
            if close == b'}' {
                at = self.expect(at, b'"')?;
                at = self.string(at)?;
                at = self.expect(at, b':')?;
            }
            at = self.value(at, depth)?;
            match self.token(at) {
                (comma, b',') => at = comma + 1,
                (end, byte) if byte == close => return Ok(end + 1),
                (other, _) => return Err(Error::Syntax(other)),
            }
        }
    }

    fn expect(&mut self, at: usize, expected: u8) -> Result<usize, Error> {
        let (at, byte) = self.token(at);
        if byte == expected { Ok(at + 1) } else { Err(Error::Syntax(at)) }
    }

    /// Drops whitespace, and gives the next byte with its position. The end of the text reads as zero.
    #[inline]
    fn token(&mut self, start: usize) -> (usize, u8) {
        let byte = |at| self.text.as_bytes().get(at).copied().unwrap_or(0);
        if byte(start) > b' ' {
            return (start, byte(start));
        }
        let mut at = start;
        while matches!(byte(at), b' ' | b'\n' | b'\r' | b'\t') {
            at += 1;
        }
        let next = byte(at);
        self.replace(start, at);
        (at, next)
    }

    #[inline]
    fn string(&mut self, mut at: usize) -> Result<usize, Error> {
        loop {
            at += plain_length(&self.text.as_bytes()[at..]);
            match self.text.as_bytes().get(at) {
                Some(b'"') => return Ok(at + 1),
                Some(b'\\') => at = self.escape(at).ok_or(Error::Syntax(at))?,
                _ => return Err(Error::Syntax(at)),
            }
        }
    }

    fn escape(&mut self, at: usize) -> Option<usize> {
        let (character, length) = match self.text.as_bytes().get(at + 1)? {
            b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' => return Some(at + 2),
            b'/' => ('/', 2),
            _ => {
                let units = [self.code_unit(at)?, self.code_unit(at + 6).unwrap_or(0)];
                // Half of a surrogate pair is no character.
                let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
                (character, 6 * character.len_utf16())
            }
        };
        self.replace(at, at + length);
        push_character(&mut self.output, character);
        Some(at + length)
    }

    fn code_unit(&self, at: usize) -> Option<u16> {
        let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
        digits.chars().try_fold(0, |unit, digit| Some(unit << 4 | digit.to_digit(16)? as u16))
    }

    /// Ends the current run at `start`, and begins the next at `end`.
    fn replace(&mut self, start: usize, end: usize) {
        self.output.push_str(&self.text[self.copied..start]);
        self.copied = end;
    }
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

pub(crate) fn is_number(text: &str) -> bool {
    number_length(text.as_bytes()) == Some(text.len())
}

/// Appends `text` as a JSON string.
pub(crate) fn push_string(json: &mut String, mut text: &str) {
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

pub(crate) fn string(text: &str) -> String {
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
pub(crate) fn indent(compact: &str) -> Option<String> {
    let mut output = String::with_capacity(compact.len() * 2);
    let (mut depth, mut quoted, mut escaped, mut previous) = (0, false, false, ' ');
    for character in compact.chars() {
        if quoted {
            quoted = escaped || character != '"';
            escaped = !escaped && character == '\\';
        } else {
            let (opened, closes) = (matches!(previous, '{' | '['), matches!(character, '}' | ']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == ',' {
                output.push('\n');
                output.extend(std::iter::repeat_n("  ", depth));
            } else if previous == ':' {
                output.push(' ');
            }
            quoted = character == '"';
        }
        output.push(character);
        previous = character;
        if output.len() > MAX_BYTES {
            return None;
        }
    }
    Some(output)
}
