//! Writes a ConfigMap that has one key, as YAML.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_formats::gzip;

use crate::yaml;

/// The lines up to the name. More of `metadata` may follow.
pub fn head(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {}\n", yaml::word(name))
}

pub fn gzipped(key: &str, content: &[u8]) -> io::Result<String> {
    Ok(format!("binaryData:\n  {}: {}\n", yaml::word(key), BASE64_STANDARD.encode(gzip::deflate(content)?)))
}

/// `json` line by line, so that version control shows what has changed in it.
pub fn json(key: &str, json: &str) -> String {
    let escaped = yaml::escape_json(json);
    let lines = String::from_iter(escaped.lines().flat_map(|line| ["    ", line, "\n"]));
    format!("data:\n  {}: |\n{lines}", yaml::word(key))
}
