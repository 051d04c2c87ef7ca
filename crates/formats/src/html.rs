//! Parses HTML as a browser does, and gives its readable text or the elements that match a CSS selector.

mod dialect;
mod parse;
mod select;
mod text;

pub use self::select::Selector;

pub struct Document {
    dom: dom_query::Document,
    /// False if the page exceeded a limit, so that only its start was read.
    pub is_whole: bool,
}

/// Whether `text` starts with an HTML doctype or an `<html>` tag.
pub fn is_document(text: &str) -> bool {
    let mut rest = text.trim_start();
    // Skip XHTML's XML declaration, and the comments that templates often put first.
    while let Some((_, end)) =
        [("<?", ">"), ("<!--", "-->")].iter().find(|(start, _)| rest.starts_with(start))
    {
        rest = rest.split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    ["<!doctype html", "<html"].iter().any(|tag| {
        rest.split_at_checked(tag.len()).is_some_and(|(start, after)| {
            start.eq_ignore_ascii_case(tag) && after.starts_with(['>', ' ', '\t', '\r', '\n'])
        })
    })
}

#[cfg(test)]
mod tests;
