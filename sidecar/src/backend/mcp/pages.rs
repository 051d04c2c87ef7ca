//! Reads all the pages of one of an upstream's lists, within limits on their size and time.

use std::{collections::HashSet, time::Duration};

use outrigger_catalog::mcp::{List, McpRequest, code};
use serde_json::{Value, json};
use tokio::{
    task::coop::consume_budget,
    time::{Instant, timeout_at},
};

use super::{Endpoint, Error, UpstreamSession, responses::result_of};
use crate::{backend::digest, upstream};

const MAX_ITEMS: usize = 20_000;
const MAX_PAGES: usize = 1000;
const MAX_BYTES: usize = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(10);

/// Calls `add` for each item of `list`. After an error, it may have seen the start of the list.
pub async fn each_item(
    session: &UpstreamSession,
    endpoint: &Endpoint,
    list: List,
    mut add: impl FnMut(&Value),
) -> Result<(), Error> {
    let (method, patience) = (list.method(), MAX_TIME.min(endpoint.upstream.settings.timeout));
    let (mut params, mut count, mut size, mut seen) = (json!({}), 0, 0, HashSet::new());
    let deadline = Instant::now() + patience;
    while seen.len() < MAX_PAGES && count <= MAX_ITEMS && size <= MAX_BYTES {
        let fetch = async {
            let mut responses = session.send(endpoint, &McpRequest::new(method, params)).await?;
            Ok::<_, Error>((responses.answer().await?, responses.messages.size))
        };
        let asked = Instant::now();
        let (answer, bytes) = match timeout_at(deadline, fetch).await {
            Ok(fetched) => fetched?,
            // One page that hangs makes a list fail. Only many pages make it endless.
            Err(_) if asked.elapsed() > patience / 2 => {
                return Err(upstream::Error::TimedOut(patience).into());
            }
            Err(_) => return Err(Error::Endless(format!("it went on for more than {patience:?}"))),
        };
        if seen.is_empty() && answer["error"]["code"] == code::METHOD_NOT_FOUND {
            return Ok(());
        }
        let page = result_of(answer, method)?;
        let items = page[list.field()].as_array().ok_or(Error::Garbled("a list has no items"))?;
        for item in items.iter().take(MAX_ITEMS - count) {
            add(item);
            consume_budget().await;
        }
        (count, size) = (count + items.len(), size + bytes);
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            None if count <= MAX_ITEMS => return Ok(()),
            None => break,
            // A cursor may repeat, if the server keeps the position itself. It tells only empty pages apart.
            Some(cursor) if !seen.insert(digest([(items, items.is_empty().then_some(cursor))])) => {
                return Err(Error::Endless("a page repeats".into()));
            }
            Some(cursor) => params = json!({"cursor": cursor}),
        }
    }
    Err(Error::Endless(format!("it has more than {MAX_ITEMS} items, {MAX_PAGES} pages or {MAX_BYTES} bytes")))
}
