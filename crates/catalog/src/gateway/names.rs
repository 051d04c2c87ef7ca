//! Builds the prefixed names and URIs that a gateway exposes. Each depends on one member alone, so no name
//! changes when another member joins.

use serde_json::Value;

const MAX_NAME: usize = 64;
/// Short enough that a truncated name keeps part of the tool's own name.
const MAX_PREFIX: usize = 40;
const SEPARATOR: &str = "__";
const SCHEME: &str = "outrigger://";

pub(super) fn check_prefix(prefix: &str) -> Result<(), String> {
    let is_plain = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_distinct = !prefix.contains(SEPARATOR) && !prefix.ends_with('_');
    match is_plain && is_distinct && (1..=MAX_PREFIX).contains(&prefix.len()) {
        true => Ok(()),
        false => Err(format!(
            "must be 1 to {MAX_PREFIX} letters, digits, '-' and '_', with no '__' and no '_' at its end"
        )),
    }
}

/// Many models refuse a dot in a tool's name.
pub(super) fn default_prefix(connection: &str) -> String {
    shortened(connection.replace('.', "-"), MAX_PREFIX)
}

pub fn name(prefix: &str, own: &str) -> String {
    shortened(format!("{prefix}{SEPARATOR}{own}"), MAX_NAME)
}

pub fn prefix_of(name: &str) -> Option<&str> {
    Some(name.split_once(SEPARATOR)?.0)
}

/// Prefixes a member's URI. A URI template stays a valid template, since only text is prepended.
pub fn uri(prefix: &str, own: &str) -> String {
    format!("{SCHEME}{prefix}/{own}")
}

/// The prefix, and the member's own URI.
pub fn split_uri(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix(SCHEME)?.split_once('/')
}

/// Makes each resource that `answer` links to or embeds readable through the gateway.
pub fn prefix_uris(prefix: &str, answer: &mut Value) {
    let rename = |holder: &mut Value, pointer: &str| {
        if let Some(Value::String(own)) = holder.pointer_mut(pointer) {
            *own = uri(prefix, own);
        }
    };
    rename(answer, "/error/data/uri");
    let Some(result) = answer.get_mut("result") else { return };
    for (list, block) in [("contents", ""), ("content", ""), ("messages", "/content")] {
        let items = result.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for block in items.filter_map(|item| item.pointer_mut(block)) {
            rename(block, "/uri");
            rename(block, "/resource/uri");
        }
    }
}

/// Truncates a long text and appends a hash of the whole. FNV-1a is stable across releases.
fn shortened(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        let digest =
            text.bytes().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        text.truncate(text.floor_char_boundary(limit - 9));
        text += &format!("-{digest:08x}");
    }
    text
}
