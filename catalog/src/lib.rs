//! Everything that Outrigger decides, with no I/O.
//!
//! A [`manifest::Connection`] compiles to a [`Catalog`], which says what is offered, and to an
//! [`access::Policy`], which says to whom. The operator compiles both to judge a spec, and the
//! sidecar to serve it. A call then passes through pure steps: [`tool::Input`] checks its arguments,
//! [`request`] makes an HTTP request of them, and [`response`] makes a result of the answer.

pub mod access;
mod catalog;
pub mod document;
pub mod expression;
mod header;
pub mod import;
pub mod limits;
pub mod manifest;
pub mod mounts;
pub mod number;
pub mod openapi;
pub mod operation;
pub mod pagination;
pub mod problem;
pub mod redact;
pub mod relay;
pub mod request;
pub mod resource;
pub mod response;
pub mod schema;
mod search;
#[cfg(test)]
mod testing;
pub mod tool;
pub mod tree;
pub mod upstream;
mod xml;

use std::borrow::Cow;

pub use self::{catalog::Catalog, search::Resolved};

/// At most `limit` characters of `text`, with a mark where it was cut.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
