//! Everything that Outrigger decides, with no I/O.
//!
//! A [`manifest::Connection`] compiles to a [`Catalog`], which says what is offered, and to an
//! [`access::Policy`], which says to whom. The operator compiles both to judge a spec, and the
//! sidecar to serve it. A call then passes through pure steps: [`tool::Input`] checks its arguments,
//! [`request`] makes an HTTP request of them, and [`response`] makes a result of the answer.

pub mod access;
mod binding;
mod catalog;
pub mod document;
mod escapes;
pub mod expression;
pub mod gateway;
pub mod header;
mod html;
pub mod import;
mod input;
pub mod json;
pub mod limits;
pub mod login;
pub mod manifest;
pub mod mcp;
pub mod mounts;
pub mod names;
mod notice;
pub mod number;
pub mod operation;
pub mod pagination;
pub mod placeholder;
pub mod plan;
pub mod pod_ip;
pub mod problem;
pub mod redact;
mod references;
pub mod relay;
mod reply;
pub mod request;
pub mod resource;
pub mod response;
pub mod schema;
pub mod search;
pub mod settings;
mod soap;
mod target;
#[cfg(test)]
mod testing;
pub mod tool;
mod xml;

use std::borrow::Cow;

pub use self::{
    catalog::Catalog,
    import::{openapi, wsdl},
};

/// At most `limit` characters of `text`, with a mark where it was cut.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// One line of `text`, with escapes for what could move a terminal's cursor or reorder its letters.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::new(), |mut line, c| {
        if is_unsafe(c) {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
        line
    })
}
