//! Finds the members of a large object 64 bytes at a time, so that the few beside a long list are cheap to read.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::{
    read,
    strings::{BLOCK, Strings, all, blocks, positions},
};

/// Calls `visit` with each key, without its quotes, and each value of compact `json`, if that is an object.
pub fn for_each_member<'a>(json: &'a str, visit: &mut dyn FnMut(&'a str, &'a str)) {
    let Some(members) = json.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else { return };
    let mut start = 0;
    let mut end_at = |end| {
        if let Some((key, rest)) = members.get(start..end).and_then(read::next_string) {
            visit(&key[1..key.len() - 1], rest.get(1..).unwrap_or_default());
        }
        start = end + 1;
    };
    dispatch!(Level::new(), simd => outer_commas(simd, members.as_bytes(), &mut end_at));
    end_at(members.len());
}

/// Calls `found` with the position of each comma that is in no string and no brackets.
#[inline(always)]
fn outer_commas<S: Simd>(simd: S, json: &[u8], found: &mut dyn FnMut(usize)) {
    let (blocks, last) = blocks(json);
    let (mut strings, mut depth) = (Strings::default(), 0_u32);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let bytes = u8x64::from_slice(simd, block);
        let (_, quoted) = strings.find(bytes.simd_eq(b'"').to_bitmask(), bytes.simd_eq(b'\\').to_bitmask());
        let openers = (bytes | 0x20).simd_eq(b'{').to_bitmask() & !quoted;
        let closers = (bytes | 0x20).simd_eq(b'}').to_bitmask() & !quoted;
        if depth > closers.count_ones() {
            depth += openers.count_ones();
            depth -= closers.count_ones();
            continue;
        }
        let mut outside = all(depth == 0);
        for at in positions(openers | closers) {
            let before = depth;
            depth = if openers >> at & 1 == 1 { depth + 1 } else { depth.saturating_sub(1) };
            outside ^= all((before == 0) != (depth == 0)) << at;
        }
        let commas = bytes.simd_eq(b',').to_bitmask() & !quoted & outside;
        positions(commas).for_each(|at| found(index * BLOCK + at));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_the_plain_reader_does_at_any_offset() {
        for offset in 0..3 * BLOCK {
            let (pad, rows) = ("x".repeat(offset), [r#"{"a":[1,[2]],"b":"],\""}"#; 9].join(","));
            let json = format!(r#"{{"":"{pad}","[,\",":"{{,\\","rows":[{rows}],"é":{{}},"n":null}}"#);
            let mut found = Vec::new();
            for_each_member(&json, &mut |key, value| found.push((key, value)));
            let plain = read::members(&json).unwrap().map(|(key, value)| (&key[1..key.len() - 1], value));
            assert_eq!((found.len(), found), (5, plain.collect()), "{offset}");
        }
    }

    #[test]
    fn finds_nothing_in_other_values() {
        for json in ["{}", r#"[{"a":1}]"#, r#""{}""#, "{", ""] {
            for_each_member(json, &mut |key, _| panic!("{key} in {json}"));
        }
    }
}
