//! Checks and compacts JSON 64 bytes at a time, with the instructions that the CPU has.
//!
//! The grammar is arithmetic on a block's bits, and only brackets, words and unusual numbers are visited one
//! by one.
//!
//! Whatever takes an `S` must be inlined, so that it is compiled for that set of instructions.

use fearless_simd::{Level, dispatch, mask8x16, prelude::*, u8x16, u8x64};

use super::{
    MAX_DEPTH, plain, scalar_length,
    strings::{BLOCK, Strings, all, blocks, positions},
};

/// Nothing, unless `text` is a valid object or array.
pub(super) fn compact(level: Level, text: &str) -> Option<String> {
    let text = text.trim_matches([' ', '\n', '\r', '\t']).as_bytes();
    if !matches!(text, [b'{' | b'[', ..]) {
        return None;
    }
    let mut checker = Checker::new(text);
    let json = String::from_utf8(dispatch!(level, simd => without_spaces(simd, &mut checker))?).ok()?;
    if checker.has_escapes { plain::respell(&json) } else { Some(json) }
}

#[inline(always)]
fn without_spaces<S: Simd>(simd: S, checker: &mut Checker<'_>) -> Option<Vec<u8>> {
    let (blocks, last) = blocks(checker.text);
    let (mut output, mut length) = (vec![0; checker.text.len() + BLOCK], 0);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let kept = !checker.block(index * BLOCK, Kinds::of(simd, block))?;
        length += copy_kept(simd, block, kept, &mut output[length..]);
    }
    output.truncate(length);
    (checker.depth == 0).then_some(output)
}

/// Says how many bytes it copied. `output` needs room for the whole block.
#[inline(always)]
pub(super) fn copy_kept<S: Simd>(simd: S, block: &[u8; BLOCK], kept: u64, output: &mut [u8]) -> usize {
    if kept == u64::MAX {
        output[..BLOCK].copy_from_slice(block);
        return BLOCK;
    }
    let mut length = 0;
    for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
        let kept = kept >> (16 * index) & 0xffff;
        let part = u8x16::from_slice(simd, part).compress(mask8x16::from_bitmask(simd, kept));
        part.store_slice(&mut output[length..][..16]);
        length += kept.count_ones() as usize;
    }
    length
}

/// Where each kind of byte is in a block, whether in a string or not.
struct Kinds {
    quotes: u64,
    backslashes: u64,
    controls: u64,
    spaces: u64,
    commas: u64,
    colons: u64,
    openers: u64,
    closers: u64,
    digits: u64,
    zeros: u64,
    points: u64,
}

impl Kinds {
    #[inline(always)]
    fn of<S: Simd>(simd: S, block: &[u8; BLOCK]) -> Self {
        let bytes = u8x64::from_slice(simd, block);
        // This bit is all that tells a square bracket from a curly one.
        let curly = bytes | 0x20;
        let spaces = bytes.simd_eq(b' ') | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r') | bytes.simd_eq(b'\t');
        Self {
            quotes: bytes.simd_eq(b'"').to_bitmask(),
            backslashes: bytes.simd_eq(b'\\').to_bitmask(),
            controls: bytes.simd_lt(b' ').to_bitmask(),
            spaces: spaces.to_bitmask(),
            commas: bytes.simd_eq(b',').to_bitmask(),
            colons: bytes.simd_eq(b':').to_bitmask(),
            openers: curly.simd_eq(b'{').to_bitmask(),
            closers: curly.simd_eq(b'}').to_bitmask(),
            digits: (bytes ^ b'0').simd_lt(10).to_bitmask(),
            zeros: bytes.simd_eq(b'0').to_bitmask(),
            points: bytes.simd_eq(b'.').to_bitmask(),
        }
    }

    /// Those `scalars` that start with a digit, if all of them are like `12` or `0.5` and stop at one of `ends`.
    #[inline(always)]
    fn usual_numbers(&self, scalars: u64, ends: u64) -> u64 {
        let past_digits = |starts: u64| self.digits.wrapping_add(starts & self.digits) & !self.digits;
        let starts = scalars & self.digits;
        let fractions = (past_digits(starts) & self.points) << 1;
        let doubts = ((starts & self.zeros) << 1 & self.digits)
            | (fractions & !self.digits)
            | (past_digits(starts) & !(ends | self.points))
            | (past_digits(fractions) & !ends);
        starts & all(doubts == 0)
    }
}

/// What one block leaves for the next.
struct Checker<'a> {
    text: &'a [u8],
    has_escapes: bool,
    strings: Strings,
    in_scalar: bool,
    depth: usize,
    /// For each depth, whether it is an object.
    objects: [bool; MAX_DEPTH + 1],
    after_opener: Follower,
    after_separator: Follower,
    key: Follower,
    after_key: Follower,
}

impl<'a> Checker<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            has_escapes: false,
            strings: Strings::default(),
            in_scalar: false,
            depth: 0,
            objects: [false; MAX_DEPTH + 1],
            after_opener: Follower(false),
            // The text starts with a value, as if after a comma.
            after_separator: Follower(true),
            key: Follower(false),
            after_key: Follower(false),
        }
    }

    /// Checks the block that begins at `start`, and gives the spaces that can be dropped from it.
    #[inline(always)]
    fn block(&mut self, start: usize, kinds: Kinds) -> Option<u64> {
        self.has_escapes |= kinds.backslashes != 0;
        let (quotes, quoted) = self.strings.find(kinds.quotes, kinds.backslashes);
        let (strings, outside) = (quotes & quoted, !(quotes | quoted));
        let [spaces, commas, colons, openers, closers] =
            [kinds.spaces, kinds.commas, kinds.colons, kinds.openers, kinds.closers].map(|it| it & outside);

        let others = outside & !(spaces | commas | colons | openers | closers);
        let scalars = others & !(others << 1 | u64::from(self.in_scalar));
        self.in_scalar = others >> 63 == 1;
        // The last one may go on in the next block.
        let unfinished = scalars.checked_ilog2().map_or(0, |last| 1 << last) & all(self.in_scalar);
        for at in positions(scalars & !kinds.usual_numbers(scalars & !unfinished, spaces | commas | closers))
        {
            let rest = &self.text[start + at..];
            let next = rest.get(scalar_length(rest)?)?;
            matches!(next, b',' | b'}' | b']' | b' ' | b'\n' | b'\r' | b'\t').then_some(())?;
        }

        let in_object = self.nest(start, openers | closers)?;
        let values = strings | scalars | openers;
        let tokens = values | commas | colons | closers;
        let after_opener = self.after_opener.of(openers, tokens);
        let after_separator = self.after_separator.of(commas | colons, tokens);
        let keys = self.key.of((openers | commas) & in_object, tokens) & !closers;
        let mistakes = (kinds.controls & quoted)
            | (values ^ (after_separator | (after_opener & !closers)))
            | (keys & !strings)
            | (colons ^ self.after_key.of(keys, tokens));
        (mistakes == 0).then_some(spaces)
    }

    /// Pairs the brackets. Gives the bytes that are directly in an object, from its opening bracket on.
    #[inline(always)]
    fn nest(&mut self, start: usize, brackets: u64) -> Option<u64> {
        let mut in_object = all(self.objects[self.depth]);
        for at in positions(brackets) {
            let bracket = self.text[start + at];
            let is_curly = bracket & 0x20 != 0;
            if matches!(bracket, b'{' | b'[') {
                self.depth += 1;
                *self.objects.get_mut(self.depth)? = is_curly;
            } else {
                let is_last = start + at + 1 == self.text.len();
                if self.objects[self.depth] != is_curly || (self.depth == 1) != is_last {
                    return None;
                }
                self.depth = self.depth.checked_sub(1)?;
            }
            let from_here = u64::MAX << at;
            in_object = (in_object & !from_here) | (all(self.objects[self.depth]) & from_here);
        }
        Some(in_object)
    }
}

/// Finds the token that follows each of some tokens. It is true while that lies in a later block.
struct Follower(bool);

impl Follower {
    #[inline(always)]
    fn of(&mut self, some: u64, tokens: u64) -> u64 {
        // A bit that is added to a run of ones is carried to the run's end.
        let (sum, is_carried) = (some << 1 | u64::from(self.0)).overflowing_add(!tokens);
        self.0 = is_carried || some >> 63 == 1;
        sum & tokens
    }
}
