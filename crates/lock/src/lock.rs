//! The stored form of a lock: a JSON document, which may be gzipped.

use std::collections::BTreeMap;

use outrigger_formats::{excerpt, gzip, json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Entry;

/// The limit on a lock's size, after gzip is undone.
pub const MAX_BYTES: usize = 32 << 20;
const VERSION: u64 = 1;

/// What an upstream offered. The default has no tools, and so withholds all of them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Lock {
    /// An MCP upstream's own instructions for the model.
    pub instructions: Option<String>,
    /// Each entry as JSON text, which takes a tenth of the memory of a tree.
    tools: BTreeMap<String, Box<str>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the lock is {0}")]
    Gzip(#[from] gzip::Error),
    #[error("this is not a lock that `outrigger lock` wrote: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the lock's entry for {0:?} is damaged: {1}")]
    Entry(String, serde_json::Error),
    #[error("the lock has version {0}, and this release reads only version {VERSION}")]
    Version(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<T> {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    tools: BTreeMap<String, T>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Lock {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let bytes = gzip::inflate(bytes, MAX_BYTES)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        // The version comes first, since another version may have other fields.
        let Versioned { version } = json::parse(bytes)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        let Stored::<&RawValue> { instructions, tools, .. } = json::parse(bytes)?;
        let mut lock = Self { instructions, ..Self::default() };
        for (name, text) in tools {
            let damaged = |error| Error::Entry(excerpt(&name, 128).into(), error);
            lock.insert(&name, &json::parse(text.get()).map_err(damaged)?);
        }
        Ok(lock)
    }

    /// The lock as indented JSON, with its tools in order of name, so that version control shows what changed.
    pub fn write(&self) -> String {
        let tools = self.entries().map(|(name, entry)| (name.to_owned(), entry)).collect();
        let stored = Stored { version: VERSION, instructions: self.instructions.clone(), tools };
        serde_json::to_string_pretty(&stored).expect("a lock's keys are strings")
    }

    pub fn insert(&mut self, name: &str, entry: &Entry) {
        let text = serde_json::to_string(entry).expect("an entry's keys are strings");
        self.tools.insert(name.into(), text.into());
    }

    pub fn entry(&self, name: &str) -> Option<Entry> {
        json::parse(&**self.tools.get(name)?).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tools.keys().map(String::as_str)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry)> {
        self.names().filter_map(|name| Some((name, self.entry(name)?)))
    }
}
