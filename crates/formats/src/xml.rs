//! Converts between XML and JSON.
//!
//! A document is an object with one key, its root element. An element that has only text is a string. Any
//! other element is an object: `@name` for an attribute, `#text` for its text, and a key for each child's
//! name, with an array where the name repeats. An empty element is null.

mod error;
pub mod layout;
pub mod linked;
mod objects;
mod read;
pub mod references;
pub mod rpc;
pub(crate) mod scanner;
mod search;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub mod tree;
pub mod write;

pub use self::{
    read::{Document, declared_charset, read},
    write::{WriteError, write},
};

/// Each level of XML elements can become two levels of JSON: an array and an object.
pub(crate) const MAX_DEPTH: usize = 100;
/// How many different names one element's attributes and children may have.
pub(crate) const MAX_NAMES: usize = 10_000;

/// Whether elements may refer to others in `text`, whose root element is `root`. It errs towards yes.
pub(crate) fn may_have_references(root: &str, text: &str) -> bool {
    (root == "Envelope" || text.contains(references::WCF))
        && ["ref=", "Ref="].iter().any(|it| text.contains(it))
}
