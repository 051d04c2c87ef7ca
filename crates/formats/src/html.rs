//! HTML, parsed as a browser parses it, as readable text or as the elements that a selector names.

mod select;
mod selector;
mod text;
mod tree;

pub use self::{selector::Selector, tree::Document};

/// Whether `text` opens as a whole web page does, whatever its media type claims.
pub fn is_document(text: &str) -> bool {
    let mut rest = text.trim_start();
    // XHTML opens with a declaration, and templates often leave a comment.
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
