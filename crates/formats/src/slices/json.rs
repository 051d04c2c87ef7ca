//! Finds the longest list in JSON text, which need not be compact.

use std::iter;

use super::LongList;
use crate::json::read;

/// Each level of the search reads the text again.
const MAX_DEPTH: usize = 8;

pub(super) fn longest_list(text: &str) -> Option<LongList<'_>> {
    let (mut value, mut path) = (text.trim_ascii(), Vec::new());
    while let Some(members) = inside(value, '{', '}').filter(|_| path.len() < MAX_DEPTH) {
        let (key, rest) = read::next_string(parts(members).max_by_key(|member| member.len())?.trim_ascii())?;
        path.push(read::text(key)?.into_owned());
        value = rest.trim_ascii().strip_prefix(':')?.trim_ascii();
    }
    let items = inside(value, '[', ']').filter(|items| !items.trim_ascii().is_empty())?;
    let start = items.as_ptr().addr() - text.as_ptr().addr();
    let (before, after) = (text[..start].into(), text[start + items.len()..].into());
    Some(LongList { path, before, after, separator: ",", items: Box::new(parts(items)) })
}

fn inside(json: &str, open: char, close: char) -> Option<&str> {
    json.strip_prefix(open)?.strip_suffix(close)
}

/// What stands between the commas. Joined by commas, the parts are `list` again, however malformed it is.
fn parts(list: &str) -> impl Iterator<Item = &str> {
    let mut unread = Some(list);
    iter::from_fn(move || {
        let list = unread?;
        let (part, rest) = read::split_part(list);
        unread = rest.strip_prefix(',');
        Some(if unread.is_some() { part } else { list })
    })
}
