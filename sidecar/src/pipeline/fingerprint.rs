//! Tells equal calls from different ones, whatever the order of their arguments.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Admitted;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    /// Covers the connection, the caller, the tool, its arguments and `more`.
    pub fn new(
        admitted: &Admitted,
        tool: &str,
        arguments: &Map<String, Value>,
        more: impl Serialize,
    ) -> Self {
        let mut bytes = Vec::with_capacity(512);
        serde_json::to_writer(&mut bytes, &(&admitted.inbound.pipeline.id, admitted.caller.id(), tool, more))
            .ok();
        write_members(&mut bytes, arguments);
        Self(digest(&SHA256, &bytes).as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }

    pub fn text(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0)
    }
}

/// Each part has its kind and its length first, so that no two values give the same bytes. JSON would do that too,
/// but escaping a long text costs more than hashing it.
fn write(bytes: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Object(members) => write_members(bytes, members),
        Value::Array(items) => {
            write_head(bytes, b'[', items.len());
            items.iter().for_each(|item| write(bytes, item));
        }
        Value::String(text) => write_text(bytes, b'"', text),
        Value::Number(number) => write_text(bytes, b'0', number.as_str()),
        Value::Bool(is_true) => write_head(bytes, b'?', usize::from(*is_true)),
        Value::Null => write_head(bytes, b'-', 0),
    }
}

fn write_members(bytes: &mut Vec<u8>, members: &Map<String, Value>) {
    let mut sorted = Vec::from_iter(members);
    sorted.sort_unstable_by_key(|(name, _)| *name);
    write_head(bytes, b'{', sorted.len());
    for (name, value) in sorted {
        write_text(bytes, b'"', name);
        write(bytes, value);
    }
}

fn write_text(bytes: &mut Vec<u8>, kind: u8, text: &str) {
    write_head(bytes, kind, text.len());
    bytes.extend_from_slice(text.as_bytes());
}

fn write_head(bytes: &mut Vec<u8>, kind: u8, length: usize) {
    bytes.push(kind);
    bytes.extend_from_slice(&(length as u64).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn bytes(json: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, &json.parse().unwrap());
        bytes
    }

    #[test]
    fn only_the_order_of_members_makes_no_difference() {
        assert_eq!(bytes(r#"[{"a":1,"b":{"c":2,"d":3}}]"#), bytes(r#"[{"b":{"d":3,"c":2},"a":1}]"#));
        let all =
            r#"7 "7" [7] [] {} "" null false true [1,2] [2,1] [[1],2] [[1,2]] ["a","b"] ["ab",""] {"a":"b"}"#;
        assert_eq!(HashSet::<_>::from_iter(all.split(' ').map(bytes)).len(), all.split(' ').count());
    }
}
