//! Tells the strings of JSON from the rest, 64 bytes at a time.
//!
//! A block becomes one `u64` for each kind of byte, with the first byte in the lowest bit.

pub(super) const BLOCK: usize = 64;

/// What one block leaves for the next.
#[derive(Default)]
pub(super) struct Strings {
    is_escaped: bool,
    pub is_open: bool,
}

impl Strings {
    /// The quotes that are not escaped, and the bytes from each opening one up to its closing one.
    #[inline(always)]
    pub fn find(&mut self, quotes: u64, backslashes: u64) -> (u64, u64) {
        let quotes = quotes & !self.escapes(backslashes).1;
        // Each bit becomes the parity of itself and those below it.
        let quoted = (0..6).fold(quotes, |bits, step| bits ^ bits << (1 << step)) ^ all(self.is_open);
        self.is_open = quoted >> 63 == 1;
        (quotes, quoted)
    }

    /// The backslashes that escape a byte, and the bytes that they escape.
    #[inline(always)]
    pub fn escapes(&mut self, backslashes: u64) -> (u64, u64) {
        const EVEN: u64 = u64::MAX / 3;
        let first = u64::from(self.is_escaped);
        let runs = backslashes & !first;
        // Every other backslash of a run escapes. Adding to the runs that start on an even byte clears them.
        let odd_runs = runs & runs.wrapping_add(runs & !(runs << 1) & EVEN);
        let escapes = runs & (odd_runs ^ EVEN);
        self.is_escaped = escapes >> 63 == 1;
        (escapes, escapes << 1 | first)
    }
}

/// The whole blocks of `text`, and the rest with spaces after it.
#[inline(always)]
pub(super) fn blocks(text: &[u8]) -> (&[[u8; BLOCK]], [u8; BLOCK]) {
    let (blocks, rest) = text.as_chunks();
    let mut last = [b' '; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    (blocks, last)
}

#[inline(always)]
pub(super) fn all(is_set: bool) -> u64 {
    u64::from(is_set).wrapping_neg()
}

#[inline(always)]
pub(super) fn positions(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
