//! Paginates a list whose definitions are JSON text.

use std::sync::Arc;

use outrigger_catalog::mcp::List;
use serde_json::value::RawValue;

use super::Output;

/// Pages are large enough for most lists, since some clients never ask for a second page.
const PAGE_BYTES: usize = 1 << 20;

/// A cursor is the key of its page's first item, so it survives a reload and works on any replica.
pub fn page<'a>(
    list: List,
    items: impl Iterator<Item = (&'a str, &'a Arc<RawValue>)>,
    cursor: Option<&str>,
) -> Output {
    let mut items = items.peekable();
    if let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) {
        while items.next_if(|(key, _)| *key != cursor).is_some() {}
        if items.peek().is_none() {
            return Output::invalid_params("the cursor is not valid; list from the start");
        }
    }
    let (mut definitions, mut size) = (Vec::new(), 0);
    while let Some((_, text)) = items.next_if(|_| size < PAGE_BYTES) {
        size += text.get().len();
        definitions.push(text.clone());
    }
    Output::Page { list, definitions, next_cursor: items.next().map(|(key, _)| key.into()) }
}
