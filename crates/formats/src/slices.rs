//! Splits a document with a long list into small documents of the same shape, each with a run of the items.
//!
//! Every slice has all that stands around the list, so it can be decoded and filtered as the whole would be.
//! Nothing is validated here: a fault in the document becomes a fault in one of its slices.

mod json;
#[cfg(test)]
mod tests;
mod xml;

use std::iter;

/// The longest list of a document, and the text around it.
pub struct LongList<'a> {
    /// The keys that lead to the list once the document is read as JSON.
    pub path: Vec<String>,
    before: String,
    after: String,
    separator: &'static str,
    items: Box<dyn Iterator<Item = &'a str> + Send + 'a>,
}

impl<'a> LongList<'a> {
    pub fn of_json(text: &'a str) -> Option<Self> {
        json::longest_list(text)
    }

    pub fn of_xml(text: &'a str) -> Option<Self> {
        xml::longest_list(text)
    }

    /// The settings are those of [`crate::csv::to_json`].
    pub fn of_csv(text: &'a str, configured: Option<u8>, usual: u8, skip_rows: u16) -> Option<Self> {
        let (head, rows) = crate::csv::rows(text, configured, usual, skip_rows)?;
        let (path, after) = Default::default();
        Some(Self { path, before: head.into(), after, separator: "", items: Box::new(rows) })
    }

    /// The size of the document without the list's items.
    pub fn envelope_bytes(&self) -> usize {
        self.before.len() + self.after.len()
    }

    /// Documents with about `bytes` of items each. None has a single item unless the whole does, since XML
    /// reads one element as no list.
    pub fn slices(self, bytes: usize) -> impl Iterator<Item = String> + Send + 'a {
        // A long envelope is repeated in every slice, so the slices grow with it to keep the work linear.
        let full = self.before.len() + bytes.max(self.envelope_bytes());
        let Self { before, after, separator, items, .. } = self;
        let mut items = items.peekable();
        let mut first = items.next();
        iter::from_fn(move || {
            let mut slice = String::with_capacity(full + after.len());
            slice.extend([&before, first.take()?]);
            let mut count = 1;
            while let Some(item) = items.next() {
                if slice.len() >= full && count > 1 && items.peek().is_some() {
                    first = Some(item);
                    break;
                }
                slice.extend([separator, item]);
                count += 1;
            }
            Some(slice + &after)
        })
    }

    /// The document with as many of the first items as fit in `bytes`, how many those are, and how many there were.
    pub fn truncate(self, bytes: usize) -> (String, usize, usize) {
        let (mut text, mut kept, mut total) = (self.before, 0, 0);
        for item in self.items {
            let separator = if kept == 0 { "" } else { self.separator };
            if kept == total && text.len() + separator.len() + item.len() + self.after.len() <= bytes {
                text.extend([separator, item]);
                kept += 1;
            }
            total += 1;
        }
        (text + &self.after, kept, total)
    }
}
