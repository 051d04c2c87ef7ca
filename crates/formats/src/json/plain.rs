//! Checks and compacts JSON a token at a time. The vector code is held to what this gives.

use super::{Error, MAX_DEPTH, plain_length, push_character, scalar_length};

pub(super) fn compact(text: &str) -> Result<String, Error> {
    let mut scanner = Scanner::new(text);
    let end = scanner.value(0, 0)?;
    let (end, _) = scanner.token(end);
    if end < text.len() {
        return Err(Error::Syntax(end));
    }
    Ok(scanner.finish())
}

/// Checks and rewrites only the escapes, in JSON that is otherwise known to be valid.
pub(super) fn respell(json: &str) -> Option<String> {
    let (mut scanner, mut end) = (Scanner::new(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at >= end {
            end = scanner.escape(at)?;
        }
    }
    Some(scanner.finish())
}

/// Each method takes the position to read from, and returns the position after what it read.
struct Scanner<'a> {
    text: &'a str,
    /// Text that needs no change is copied in long runs. This is where the current one starts.
    copied: usize,
    output: String,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, copied: 0, output: String::with_capacity(text.len()) }
    }

    fn finish(self) -> String {
        self.output + &self.text[self.copied..]
    }

    fn value(&mut self, at: usize, depth: usize) -> Result<usize, Error> {
        let (at, first) = self.token(at);
        let rest = &self.text.as_bytes()[at..];
        match first {
            b'"' => self.string(at + 1),
            b'{' | b'[' if depth == MAX_DEPTH => Err(Error::TooDeep),
            b'{' => self.members(at + 1, b'}', depth + 1),
            b'[' => self.members(at + 1, b']', depth + 1),
            _ => scalar_length(rest).map(|length| at + length).ok_or(Error::Syntax(at)),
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
