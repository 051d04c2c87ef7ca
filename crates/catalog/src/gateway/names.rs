//! Builds the prefixed names and URIs that a gateway exposes. Each depends on one member alone, so no name
//! changes when another member joins.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::mcp::apps;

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

/// The URI that clients are shown for a member's. An app's keeps its scheme, and any other is the full one.
pub fn uri(prefix: &str, own: &str) -> String {
    match own.strip_prefix(apps::SCHEME) {
        Some(rest) => format!("{}{prefix}/{rest}", apps::SCHEME),
        None => full_uri(prefix, own),
    }
}

/// The form that every URI of a member has, so that one grant or rule can cover them all. A URI template
/// stays a valid template, since only text is prepended.
pub fn full_uri(prefix: &str, own: &str) -> String {
    format!("{SCHEME}{prefix}/{own}")
}

/// The URI that clients are shown for the one in `full` form.
pub fn shown_uri(full: &str) -> String {
    split_uri(full).map_or_else(|| full.into(), |(prefix, own)| uri(prefix, &own))
}

/// The `ui://` address that a rule may name, if a lenient server could take `own` for an app's URI.
pub fn app_alias(prefix: &str, own: &str) -> Option<String> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let decoded = decode(&decode(own));
    let scheme = decoded.split_once(':')?.0.replace(|it: char| it <= ' ', "");
    let rest = own.split_once(':').or_else(|| decoded.split_once(':'))?.1.trim_start_matches('/');
    scheme.eq_ignore_ascii_case("ui").then(|| format!("{}{prefix}/{rest}", apps::SCHEME))
}

/// The prefix, and the member's own URI.
pub fn split_uri(uri: &str) -> Option<(&str, Cow<'_, str>)> {
    match uri.strip_prefix(apps::SCHEME) {
        Some(app) => {
            app.split_once('/').map(|(prefix, rest)| (prefix, format!("{}{rest}", apps::SCHEME).into()))
        }
        None => uri.strip_prefix(SCHEME)?.split_once('/').map(|(prefix, own)| (prefix, own.into())),
    }
}

/// Makes each resource that `answer` links to or embeds readable through the gateway.
pub fn prefix_uris(prefix: &str, answer: &mut Value) {
    prefix_uri_at(prefix, answer, "/error/data/uri");
    let Some(result) = answer.get_mut("result") else { return };
    prefix_app_uris(prefix, result);
    for (list, block) in [("contents", ""), ("content", ""), ("messages", "/content")] {
        let items = result.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for block in items.filter_map(|item| item.pointer_mut(block)) {
            for pointer in ["", "/resource"] {
                if let Some(holder) = block.pointer_mut(pointer) {
                    prefix_uri_at(prefix, holder, "/uri");
                    prefix_app_uris(prefix, holder);
                }
            }
        }
    }
}

/// Makes the app that `holder` names in its `_meta` readable through the gateway.
pub(super) fn prefix_app_uris(prefix: &str, holder: &mut Value) {
    if holder.get("_meta").is_some() {
        apps::URI_POINTERS.iter().for_each(|pointer| prefix_uri_at(prefix, holder, pointer));
    }
}

fn prefix_uri_at(prefix: &str, holder: &mut Value, pointer: &str) {
    if let Some(Value::String(own)) = holder.pointer_mut(pointer) {
        *own = uri(prefix, own);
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
