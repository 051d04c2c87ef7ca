//! Converts between XML and JSON.
//!
//! A document is an object with one key, its root element. An element that has only text is a string. Any
//! other element is an object: `@name` for an attribute, `#text` for its text, and a key for each child's
//! name, with an array where the name repeats. An empty element is null.

mod error;
pub mod layout;
pub mod linked;
mod read;
pub mod references;
pub mod rpc;
#[cfg(test)]
mod tests;
mod text;
pub mod tree;
pub mod write;

pub use self::{
    read::{Document, declared_charset, read},
    write::{WriteError, write},
};

/// Each level of XML elements can become two levels of JSON: an array and an object.
const MAX_DEPTH: usize = 100;
/// How many different names one element's attributes and children may have.
const MAX_NAMES: usize = 10_000;
