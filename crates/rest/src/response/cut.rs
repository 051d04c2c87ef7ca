//! Cuts a result to its size limit. A list is cut between records, so that the rest is still JSON.

use outrigger_formats::{fields, slices::LongList};

use super::{Cause, Content, Notice, Outcome, Write};

/// The start of an error says what went wrong. The rest is a stack trace or a page's styling.
const MAX_ERROR_BYTES: usize = 4096;
/// The most lists that are cut in one result.
const MAX_LISTS: usize = 8;

const HOW_TO_NARROW: &str = "Narrow the call with a filter, a smaller page or a single item.";

impl Outcome {
    /// Truncates the content to `limit` bytes, and an error to 4 KiB, and adds a notice if it did.
    ///
    /// Text is truncated only here, after redaction, so a secret is never cut in half and missed.
    pub fn cut(mut self, limit: usize) -> Self {
        let is_error = self.is_error();
        let limit = if is_error { limit.min(MAX_ERROR_BYTES) } else { limit };
        for text in self.summary.notices.iter_mut().flat_map(Notice::texts_mut) {
            text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
        }
        let size = match &self.content {
            Content::Text { text, .. } => text.len(),
            Content::Binary { bytes, .. } => bytes.len(),
        };
        if size <= limit {
            return self;
        }
        // A truncated image is unusable, and a truncated value does not match its schema.
        let (Content::Text { text, mime }, None) = (&mut self.content, &self.structured) else {
            let is_sure = self.summary.write != Some(Write::Unknown);
            let start = if is_sure { "The call succeeded, but its" } else { "The" };
            let message = format!(
                "{start} result of {size} bytes is over the limit of {limit} and cannot be cut. {HOW_TO_NARROW}"
            );
            return Self::error_after(self.summary, Cause::TooLarge, message);
        };
        let is_json = mime == "application/json";
        if let Some((shorter, kept)) = is_json.then(|| between_records(text, limit)).flatten() {
            *text = shorter;
            let notice = |kept: &str| {
                format!("The result was cut to {kept}, to fit in {limit} bytes. {HOW_TO_NARROW}")
            };
            // A gateway's rules may hide some of the records that are counted here.
            self.summary.notices.push(Notice::quoting(notice(&kept), notice("its first records")));
            return self;
        }
        text.truncate(text.floor_char_boundary(limit));
        text.shrink_to_fit();
        if is_json {
            *mime = "text/plain".into();
        }
        let shown = text.len();
        let notice = if is_error {
            format!("The error was cut to its first {shown} of {size} bytes.")
        } else {
            format!("The result was cut to its first {shown} of {size} bytes. {HOW_TO_NARROW}")
        };
        self.summary.notices.push(notice.into());
        self
    }
}

/// Shortens the longest lists of `json` until it fits, and says what is left of each.
fn between_records(json: &str, limit: usize) -> Option<(String, String)> {
    let (mut shorter, mut kept) = (None::<String>, Vec::new());
    while kept.len() < MAX_LISTS {
        let list = LongList::of_json(shorter.as_deref().unwrap_or(json))?;
        let place =
            if list.path.is_empty() { "".into() } else { format!(" at {}", fields::path(&list.path)) };
        let (text, shown, total) = list.truncate(limit);
        kept.push(format!("the first {shown} of {total} records{place}"));
        if text.len() <= limit {
            return Some((text, kept.join(" and ")));
        }
        shorter = Some(text);
    }
    None
}
