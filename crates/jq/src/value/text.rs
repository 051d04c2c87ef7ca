//! jq's strings. Most strings in an answer are short, and those take no allocation.

use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
    ops::Range,
    rc::Rc,
};

/// The most that fits in a 24-byte value, beside a tag and a length.
const INLINE_BYTES: usize = 22;

/// An immutable string that is cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Text(Storage);

#[derive(Clone, Debug)]
enum Storage {
    /// Every string that fits, padded with zeros.
    Inline {
        length: u8,
        bytes: [u8; INLINE_BYTES],
    },
    /// A copy, in one allocation of its own, so that it keeps nothing else alive.
    Copied(Rc<str>),
    /// A computed string, which can grow in place.
    Owned(Rc<String>),
    Part(Rc<(Text, Range<usize>)>),
}

impl Text {
    /// A part that shares this string's memory, and so keeps all of it alive.
    pub fn part(&self, range: Range<usize>) -> Self {
        match &self.as_str()[range.clone()] {
            short if short.len() <= INLINE_BYTES => short.into(),
            _ => Self(Storage::Part(Rc::new((self.clone(), range)))),
        }
    }

    pub fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Inline { .. } => str::from_utf8(self.as_bytes()).expect("it was copied from a `str`"),
            Storage::Copied(text) => text,
            Storage::Owned(text) => text,
            Storage::Part(part) => &part.0.as_str()[part.1.clone()],
        }
    }

    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length)],
            _ => self.as_str().as_bytes(),
        }
    }

    /// Appends in place if nothing else holds the string, so that a sum of strings takes linear time.
    pub fn append(&mut self, tail: &str) {
        match &mut self.0 {
            Storage::Owned(text) => Rc::make_mut(text).push_str(tail),
            Storage::Inline { length, bytes } if usize::from(*length) + tail.len() <= INLINE_BYTES => {
                bytes[usize::from(*length)..][..tail.len()].copy_from_slice(tail.as_bytes());
                *length += tail.len() as u8;
            }
            _ => *self = [self.as_str(), tail].concat().into(),
        }
    }

    /// The first 16 bytes as a number. Strings with different prefixes sort as their prefixes do.
    #[inline]
    pub fn prefix(&self) -> u128 {
        let bytes = if let Storage::Inline { bytes, .. } = &self.0 { bytes } else { self.as_bytes() };
        u128::from_be_bytes(*bytes.first_chunk().expect("a short string is inline"))
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        let mut bytes = [0; INLINE_BYTES];
        let Some(start) = bytes.get_mut(..text.len()) else { return Self(Storage::Copied(text.into())) };
        start.copy_from_slice(text.as_bytes());
        Self(Storage::Inline { length: text.len() as u8, bytes })
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.len() <= INLINE_BYTES { text.as_str().into() } else { Self(Storage::Owned(text.into())) }
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Storage::Inline { length, bytes }, Storage::Inline { length: other_length, bytes: other }) => {
                length == other_length && bytes == other
            }
            _ => self.as_bytes() == other.as_bytes(),
        }
    }
}

impl Eq for Text {}

impl Ord for Text {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match self.prefix().cmp(&other.prefix()) {
            Ordering::Equal if self != other => self.as_bytes().cmp(other.as_bytes()),
            order => order,
        }
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.as_bytes());
    }
}
