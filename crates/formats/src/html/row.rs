//! Builds a plain table row without the tree builder. Tables make up most large pages, and what a row contains
//! does not depend on the page around it. A row that needs any repair is left to the tree builder.
//!
//! This cuts the time to parse a table of 1,000 rows from 3.6 ms to 2.1 ms.

use html5ever::{
    LocalName, local_name,
    tokenizer::{Tag, TagKind, Token},
};

use super::{scan::Scanner, sink::Sink, tree::NodeId};

/// Reads the content of `row`, which has just opened, or changes nothing if the content is not plain.
pub(super) fn read(row: NodeId, scanner: &mut Scanner<'_>, sink: &Sink) {
    if let Some(rest) = sink.try_fill(row, || fill(row, *scanner, sink)) {
        *scanner = rest;
    }
}

/// Returns the scanner as it was before the `<tr>` or `</tr>` that ends the row.
fn fill<'a>(row: NodeId, mut scanner: Scanner<'a>, sink: &Sink) -> Option<Scanner<'a>> {
    // The open cell, and the open elements in it.
    let mut open = Vec::<(LocalName, NodeId)>::new();
    while !sink.is_full() {
        let (before, parent) = (scanner, open.last().map_or(row, |(_, id)| *id));
        match scanner.token()? {
            Token::TagToken(tag) if tag.name == local_name!("tr") => return Some(before),
            Token::TagToken(Tag { kind: TagKind::StartTag, name, attrs, .. }) => match name {
                any_name!("td", "th") => {
                    open.clear();
                    open.push((name.clone(), sink.append_element(row, name, attrs)));
                }
                // Anything between cells is moved before the table.
                _ if open.is_empty() => return None,
                any_name!("br", "img", "input") => _ = sink.append_element(parent, name, attrs),
                _ if only_opens(&name, &open) => {
                    open.push((name.clone(), sink.append_element(parent, name, attrs)))
                }
                _ => return None,
            },
            // The end of a cell closes all that is in it. Any other end tag must match the innermost element.
            Token::TagToken(end) if end.name == open.first()?.0 => open.clear(),
            Token::TagToken(end) => _ = open.pop_if(|(name, _)| *name == end.name)?,
            Token::CharacterTokens(text) if !open.is_empty() || text.trim_ascii().is_empty() => {
                sink.append_text(parent, text);
            }
            Token::CommentToken(_) => sink.append_comment(parent),
            _ => return None,
        }
    }
    None
}

/// Whether a start tag does nothing but open an element.
fn only_opens(name: &LocalName, open: &[(LocalName, NodeId)]) -> bool {
    let is_open = |name| open.iter().any(|(open, _)| *open == name);
    match *name {
        any_name!("b", "code", "em", "font", "i", "label", "small", "span", "strong", "time", "u") => true,
        local_name!("a") => !is_open(local_name!("a")),
        any_name!("div", "p") => !is_open(local_name!("p")),
        _ => false,
    }
}
