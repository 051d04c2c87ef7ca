//! What JSON text would cost as a tree, found without building one.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::memmem;
use serde_json::Value;

use super::{
    escape::unescape,
    strings::{BLOCK, Strings, blocks, positions},
};

/// The most values that are parsed from one answer of an upstream.
pub const MAX_ANSWER_VALUES: usize = 250_000;

/// About what a parsed value takes, however short its text.
const BYTES_PER_VALUE: usize = 128;

/// What a string that was taken out leaves in its place. JSON has one spelling for it.
const STAND_IN: &str = "\0";
const ESCAPED_STAND_IN: &[u8] = br"\u0000";

#[derive(Debug, Default, PartialEq)]
pub struct Outline<'a> {
    json: &'a [u8],
    pub depth: usize,
    pub values: usize,
    /// Between the quotes of the longest string that runs through a block's end.
    longest: Range<usize>,
}

impl<'a> Outline<'a> {
    pub fn of(json: &'a [u8]) -> Self {
        Self::with(Level::new(), json)
    }

    fn with(level: Level, json: &'a [u8]) -> Self {
        dispatch!(level, simd => Self::of_blocks(simd, json))
    }

    #[inline(always)]
    fn of_blocks<S: Simd>(simd: S, json: &'a [u8]) -> Self {
        let (blocks, last) = blocks(json);
        let (mut outline, mut strings) = (Self { json, ..Self::default() }, Strings::default());
        let (mut depth, mut string_start) = (0_usize, 0);
        for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let (bytes, was_open) = (u8x64::from_slice(simd, block), strings.is_open);
            let (quotes, quoted) =
                strings.find(bytes.simd_eq(b'"').to_bitmask(), bytes.simd_eq(b'\\').to_bitmask());
            if quoted == u64::MAX && was_open {
                continue;
            }
            let string = string_start..index * BLOCK + quotes.trailing_zeros() as usize;
            if was_open && string.len() > outline.longest.len() {
                outline.longest = string;
            }
            string_start = (index + 1) * BLOCK - quotes.leading_zeros() as usize;

            let openers = (bytes | 0x20).simd_eq(b'{').to_bitmask() & !quoted;
            let closers = (bytes | 0x20).simd_eq(b'}').to_bitmask() & !quoted;
            outline.values += (openers | bytes.simd_eq(b',').to_bitmask() & !quoted).count_ones() as usize;
            for at in positions(openers | closers) {
                depth = if openers >> at & 1 == 1 { depth + 1 } else { depth.saturating_sub(1) };
                outline.depth = outline.depth.max(depth);
            }
        }
        outline
    }

    /// The tree's memory, less that of its strings.
    pub fn bytes(&self) -> usize {
        self.values * BYTES_PER_VALUE
    }

    /// Builds the tree.
    pub fn parse(&self) -> serde_json::Result<Value> {
        self.parse_around_longest(Level::new()).map_or_else(|| super::parse(self.json), Ok)
    }

    /// A tool's result is mostly one string of quoted JSON, whose escapes serde would take one by one.
    fn parse_around_longest(&self, level: Level) -> Option<Value> {
        let (before, after) = (&self.json[..self.longest.start], &self.json[self.longest.end..]);
        let is_key = super::is_key(after.get(1..)?);
        let is_mistakable = || [before, after].iter().any(|it| memmem::find(it, ESCAPED_STAND_IN).is_some());
        if self.longest.len() <= self.json.len() / 2 || is_key || is_mistakable() {
            return None;
        }
        let text = unescape(level, &self.json[self.longest.clone()])?;
        let mut value = super::parse(&[before, ESCAPED_STAND_IN, after].concat()).ok()?;
        *stand_in(&mut value)? = text;
        Some(value)
    }

    /// Whether each set of instructions reads `json` as serde does.
    pub(super) fn agrees_with_serde(json: &'a [u8]) -> bool {
        let (best, parsed) = (Self::of(json), super::parse::<Value>(json).ok());
        best == Self::with(Level::baseline(), json)
            && best.parse().ok() == parsed
            && best.parse_around_longest(Level::baseline()) == best.parse_around_longest(Level::new())
    }
}

fn stand_in(value: &mut Value) -> Option<&mut String> {
    match value {
        Value::String(text) if text == STAND_IN => Some(text),
        Value::Array(items) => items.iter_mut().find_map(stand_in),
        Value::Object(members) => members.values_mut().find_map(stand_in),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn counts_nothing_within_a_string_at_any_offset() {
        for offset in 0..2 * BLOCK {
            let json = " ".repeat(offset) + r#"{"a":[1,2],"[,\",":"{,\\","b":[[3]]}"#;
            let Outline { depth, values, .. } = Outline::of(json.as_bytes());
            assert_eq!((depth, values), (3, 7), "{offset}");
        }
    }

    #[test]
    fn takes_out_quoted_json_at_any_offset() {
        for (offset, length) in (0..BLOCK).flat_map(|offset| (0..BLOCK).map(move |length| (offset, length))) {
            let text = json!([{"é": "\\\"\\\\"}, "x".repeat(3 * BLOCK + length), "\\"]).to_string() + "\\";
            let value = json!({"a": "b".repeat(offset), "content": [{"text": text}]});
            let json = value.to_string();
            assert_eq!(Outline::of(json.as_bytes()).parse_around_longest(Level::new()), Some(value));
        }
    }

    #[test]
    fn reads_as_serde_does_where_it_cannot() {
        let long = "a\\\"".repeat(BLOCK);
        for json in [
            r#"{"LONG" :1}"#,
            r#"["\u0000","LONG"]"#,
            r#"{"a":"LONG","a":1}"#,
            r#"["LONG\n","LONG\u00e9"]"#,
            r#"["LONG\/"]"#,
            r#"["LONG\x"]"#,
            "[\"LONG\n\"]",
            r#"["LONG" 1]"#,
            r#"["LONG"#,
            r#""LONG""#,
            r#"{"$serde_json::private::RawValue":"\"LONG\""}"#,
        ] {
            assert!(Outline::agrees_with_serde(json.replace("LONG", &long).as_bytes()), "{json}");
        }
        assert!(Outline::of(&[b"[\"\xff", long.as_bytes(), b"\"]"].concat()).parse().is_err());
    }
}
