//! Reads from an answer whether it is only a part of a list, in the ways that standards and common APIs say so.

mod envelope;
mod link;
#[cfg(test)]
mod tests;

use http::{HeaderMap, header::CONTENT_RANGE};

use self::envelope::Envelope;

/// The headers that hold a position to go on from.
const CURSOR_HEADERS: [&str; 3] = ["x-next-page", "next-range", "x-ms-continuation"];

/// What an answer says that it has left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct More {
    pub next: Option<Next>,
    /// Whether a list within a record goes on, as one that OData's `$expand` gives may.
    pub has_partial_record: bool,
    /// The length of the whole list, if a header tells it.
    pub total: Option<u64>,
}

/// How an answer says that its list goes on.
#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// The URL of the next page, which may be relative.
    Link(String),
    /// The member or header that holds a position, and that position.
    Cursor(String, String),
    /// Only that it does.
    Unnamed,
}

impl More {
    /// `json` is the decoded body, or is empty if the body is not data.
    pub fn of(headers: &HeaderMap, json: &str) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok().filter(|value| !value.is_empty());
        let envelope = Envelope::of(json);
        let has_partial_record = envelope.has_partial_record;
        let range = header(CONTENT_RANGE.as_str()).and_then(last_and_total);
        let in_headers = || {
            let cursor = |name| Some(Next::Cursor(String::from(name), header(name)?.into()));
            let is_partial = range.is_some_and(|(last, total)| last.saturating_add(1) < total);
            CURSOR_HEADERS.into_iter().find_map(cursor).or(is_partial.then_some(Next::Unnamed))
        };
        let next = link::next(headers).map(Next::Link).or_else(|| envelope.next()).or_else(in_headers);
        let total = range.map(|(_, total)| total).or_else(|| header("x-total-count")?.parse().ok());
        Self { total, next, has_partial_record }
    }

    pub fn link(&self) -> Option<&str> {
        if let Some(Next::Link(link)) = &self.next { Some(link) } else { None }
    }
}

/// Whether compact `json` says that its list goes on.
pub fn names_a_next_page(json: &str) -> bool {
    Envelope::of(json).next().is_some()
}

/// Reads `items 0-24/319`, with any unit or none.
fn last_and_total(range: &str) -> Option<(u64, u64)> {
    let (span, total) = range.rsplit_once('/')?;
    Some((span.rsplit_once('-')?.1.trim().parse().ok()?, total.trim().parse().ok()?))
}
