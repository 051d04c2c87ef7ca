//! Searches a text for one encoding of a credential.

use std::ops::Range;

use memchr::memmem::Finder;
use outrigger_formats::{escapes, escapes::Unit};

use super::Hit;

/// A credential of at least this length does not occur in data by chance.
const UNIQUE_LENGTH: usize = 16;

#[derive(Clone)]
pub struct Needle {
    finder: Finder<'static>,
    /// The set of bytes in the needle, used to skip most escape sequences quickly.
    has: [bool; 256],
    /// Whether it is a word or number, such as `admin` or `123456`, and so matches only at word boundaries.
    is_common: bool,
}

impl Needle {
    pub fn new(bytes: &[u8]) -> Self {
        let is_only = |test: fn(&u8) -> bool| bytes.iter().all(|byte| test(byte) || b"_-.+ ".contains(byte));
        let is_plain = is_only(u8::is_ascii_alphabetic) || is_only(u8::is_ascii_digit);
        Self {
            finder: Finder::new(bytes).into_owned(),
            has: std::array::from_fn(|byte| bytes.contains(&(byte as u8))),
            is_common: bytes.len() < 6 || (is_plain && bytes.len() < UNIQUE_LENGTH),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.finder.needle()
    }

    pub fn find_plain(&self, text: &[u8], hits: &mut Vec<Hit>) {
        let mut from = 0;
        while let Some(start) = self.finder.find(&text[from..]).map(|found| from + found) {
            let hit = self.hit(text, start..start + self.bytes().len());
            from = hit.as_ref().map_or(start + 1, |hit| hit.range.end);
            hits.extend(hit);
        }
    }

    /// Finds matches whose first escape sequence is `first`, at offset `at`. The part before it is unescaped.
    #[inline]
    pub fn find_escaped(&self, text: &[u8], at: usize, depth: u8, first: Unit, hits: &mut Vec<Hit>) {
        if !self.has[usize::from(first.first())] {
            return;
        }
        for place in memchr::memchr_iter(first.first(), self.bytes()) {
            let (plain, rest) = self.bytes().split_at(place);
            if text[..at].ends_with(plain) {
                hits.extend(end_of(rest, text, at, depth).and_then(|end| self.hit(text, at - place..end)));
            }
        }
    }

    fn hit(&self, text: &[u8], range: Range<usize>) -> Option<Hit> {
        let counts = !self.is_common || self.stands_alone(text, &range);
        counts.then_some(Hit { range, is_common: self.is_common })
    }

    fn stands_alone(&self, text: &[u8], range: &Range<usize>) -> bool {
        let continues = |edge: Option<&u8>, next: Option<u8>, beyond: Option<&u8>| match (edge, next) {
            // The point of a decimal number.
            (Some(edge), Some(b'.')) => edge.is_ascii_digit() && beyond.is_some_and(u8::is_ascii_digit),
            (Some(edge), Some(next)) => is_word(*edge) && is_word(next),
            _ => false,
        };
        let before_last = range.start.checked_sub(2).map(|at| &text[at]);
        !continues(self.bytes().last(), text.get(range.end).copied(), text.get(range.end + 1))
            && !continues(self.bytes().first(), escapes::before(text, range.start), before_last)
    }
}

/// The end offset of `wanted`, if `text` has it at `at` once escapes are decoded.
fn end_of(mut wanted: &[u8], text: &[u8], mut at: usize, depth: u8) -> Option<usize> {
    while !wanted.is_empty() {
        let unit = escapes::read(text, at, depth)?;
        (wanted, at) = (wanted.strip_prefix(unit.bytes())?, unit.end);
    }
    Some(at)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
