//! Parses HTML as a browser does, and gives its readable text or the elements that match a CSS selector.

/// A pattern for any of these element names. Names are interned, so matching compares integers.
macro_rules! any_name {
    ($($name:tt),+) => { $(html5ever::local_name!($name))|+ };
}

mod dialect;
mod form;
mod markup;
mod matching;
mod parse;
mod pseudo_class;
mod row;
mod scan;
mod select;
mod sink;
mod text;
mod tree;

pub use self::{
    form::{Control, ControlKind},
    markup::markup,
    select::Selector,
    tree::Element,
};

pub struct Document {
    tree: tree::Tree,
    /// The node that selectors search in: an element, or the root for a whole page.
    scope: tree::NodeId,
    /// False if the page exceeded a limit, so that only its start was read.
    pub is_whole: bool,
}

/// Whether `text` starts with an HTML doctype or an `<html>` tag.
pub fn is_document(text: &str) -> bool {
    ["<!doctype html", "<html"].iter().any(|tag| {
        after_prologue(text).split_at_checked(tag.len()).is_some_and(|(start, after)| {
            start.eq_ignore_ascii_case(tag) && after.starts_with(['>', ' ', '\t', '\r', '\n'])
        })
    })
}

/// Skips XHTML's XML declaration, and the comments that templates often put first.
fn after_prologue(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some((_, end)) =
        [("<?", ">"), ("<!--", "-->")].iter().find(|(start, _)| rest.starts_with(start))
    {
        rest = rest.split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    rest
}

#[cfg(test)]
mod tests;
