//! Escapes and unescapes long strings 64 bytes at a time.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64, u64x2};

use super::{
    push_character,
    strings::{BLOCK, Strings, blocks},
    vector::copy_kept,
};

/// What stands between a string's quotes says, if it escapes only quotes and backslashes, as quoted JSON does.
pub(super) fn unescape(level: Level, inside: &[u8]) -> Option<String> {
    String::from_utf8(dispatch!(level, simd => unescape_blocks(simd, inside))?).ok()
}

#[inline(always)]
fn unescape_blocks<S: Simd>(simd: S, inside: &[u8]) -> Option<Vec<u8>> {
    let (blocks, last) = blocks(inside);
    let (mut strings, mut output, mut length) = (Strings::default(), vec![0; inside.len() + BLOCK], 0);
    for block in blocks.iter().chain([&last]) {
        let bytes = u8x64::from_slice(simd, block);
        let backslashes = bytes.simd_eq(b'\\').to_bitmask();
        let (escapes, escaped) = strings.escapes(backslashes);
        let special = (backslashes & !escapes) | bytes.simd_eq(b'"').to_bitmask();
        if escaped != special || bytes.simd_lt(b' ').any_true() {
            return None;
        }
        length += copy_kept(simd, block, !escapes, &mut output[length..]);
    }
    output.truncate(length - (BLOCK - inside.len() % BLOCK));
    Some(output)
}

pub(super) fn escape(level: Level, json: &mut Vec<u8>, text: &str) {
    dispatch!(level, simd => escape_blocks(simd, json, text.as_bytes()));
}

#[inline(always)]
fn escape_blocks<S: Simd>(simd: S, json: &mut Vec<u8>, text: &[u8]) {
    const BACKSLASHES: u64 = u64::from_ne_bytes([b'\\'; 8]);
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    let mut buffer = [0; 16 * 2 * BLOCK];
    for group in blocks.chunks(16) {
        let mut length = 0;
        for block in group {
            let bytes = u8x64::from_slice(simd, block);
            if bytes.simd_lt(b' ').any_true() {
                json.extend_from_slice(&buffer[..std::mem::take(&mut length)]);
                escape_bytes(json, block);
                continue;
            }
            let special = (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\')).to_bitmask();
            for (index, word) in block.as_chunks::<8>().0.iter().enumerate() {
                // Under AVX-512, `to_le_bytes` would go through memory, and stall.
                let special = (special >> (8 * index)) as u8;
                let source: u8x16<S> =
                    u64x2::from_slice(simd, &[u64::from_ne_bytes(*word), BACKSLASHES]).bitcast();
                let order = u8x16::from_slice(simd, &ESCAPED_ORDERS[usize::from(special)]);
                source.swizzle_dyn(order).store_slice(&mut buffer[length..][..16]);
                length += 8 + special.count_ones() as usize;
            }
        }
        json.extend_from_slice(&buffer[..length]);
    }
    escape_bytes(json, rest);
}

fn escape_bytes(json: &mut Vec<u8>, mut bytes: &[u8]) {
    let mut escape = String::new();
    while let (plain, [special, rest @ ..]) = bytes.split_at(super::plain_length(bytes)) {
        escape.clear();
        push_character(&mut escape, char::from(*special));
        json.extend_from_slice(plain);
        json.extend_from_slice(escape.as_bytes());
        bytes = rest;
    }
    json.extend_from_slice(bytes);
}

/// For each choice among eight bytes, the order that puts the ninth, a backslash, before the chosen ones.
static ESCAPED_ORDERS: [[u8; 16]; 256] = {
    let mut orders = [[8; 16]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (chosen, byte) = (index / 8, index % 8);
        let backslashes = (chosen & ((2usize << byte) - 1)).count_ones() as usize;
        orders[chosen][byte + backslashes] = byte as u8;
        index += 1;
    }
    orders
};
