//! Reads YAML 1.2 or JSON into JSON values.
//!
//! Errors give a line and column but never quote a value, because manifests hold Secrets.

mod json;
mod kubectl;
mod node;
mod scalar;
#[cfg(test)]
mod tests;
mod yaml;

use serde_json::Value;

pub use self::{kubectl::Ambiguity, node::Node};

pub const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 128;
const MAX_VALUES: usize = 2_000_000;
/// The limit on the memory that aliases take once they are expanded into copies.
const MAX_ALIASED_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {line}: not UTF-8 text; save the file as UTF-8")]
    Encoding { line: usize },
    #[error("line {line}, column {column}: {fault}")]
    Malformed { line: usize, column: usize, fault: Fault },
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Syntax(String),
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("more than {MAX_VALUES} values")]
    TooManyValues,
    #[error("aliases expand to more than {} MiB", MAX_ALIASED_BYTES >> 20)]
    TooManyAliases,
    #[error("an alias stands inside the value that it names")]
    CircularAlias,
    #[error("a key must be text or a number; quote a value that begins with a brace")]
    ComplexKey,
    #[error("the key {0:?} is given twice")]
    DuplicateKey(String),
    #[error(transparent)]
    ReservedKey(crate::json::ReservedKey),
    #[error("<< takes a mapping or a list of mappings")]
    BadMerge,
    #[error("unknown tag; quote a value that begins with !")]
    UnknownTag,
}

/// Whether duplicate keys and unknown tags are errors. People can fix their own manifest, but seldom the
/// OpenAPI document that a service generates.
#[derive(Clone, Copy, PartialEq)]
pub enum Slips {
    Refuse,
    /// The last of two equal keys wins, and unknown tags are ignored.
    Forgive,
}

/// Every document in `bytes` that is not empty.
pub fn parse(bytes: &[u8]) -> Result<Vec<Value>, Error> {
    Ok(read(&decode(bytes)?, Slips::Refuse)?.iter().map(Node::to_value).collect())
}

/// What kubectl would read differently in a file's connections, Secrets and ConfigMaps.
/// Empty if the file does not parse.
pub fn ambiguities(bytes: &[u8]) -> Vec<Ambiguity> {
    let text = decode(bytes).ok().filter(|text| text.len() <= MAX_BYTES);
    text.and_then(|text| yaml::Reader::new(&text, Slips::Refuse).ambiguities().ok()).unwrap_or_default()
}

fn decode(bytes: &[u8]) -> Result<String, Error> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let sound = text.chars().take_while(|&c| c != char::REPLACEMENT_CHARACTER);
        return Err(Error::Encoding { line: 1 + sound.filter(|&c| c == '\n').count() });
    }
    // Concatenated files can have a byte order mark at the start of each part.
    Ok(text.replace("\n\u{feff}", "\n"))
}

pub fn read(text: &str, slips: Slips) -> Result<Vec<Node>, Error> {
    if text.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    match json::read(text, slips) {
        Some(node) => Ok(if node.is_null() { Vec::new() } else { vec![node] }),
        // YAML is a superset of JSON, so the YAML reader also reports the errors in malformed JSON.
        None => yaml::Reader::new(text, slips).documents(),
    }
}
