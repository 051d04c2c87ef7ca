//! Tells equal calls from different ones, whatever the order of their arguments.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use serde::{Serialize, Serializer};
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
        let call = (&admitted.inbound.pipeline.id, admitted.caller.id(), tool, SortedMap(arguments), more);
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, &call).ok();
        Self(digest(&SHA256, &text).as_ref().try_into().expect("SHA-256 gives 32 bytes"))
    }

    pub fn text(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0)
    }
}

struct SortedMap<'a>(&'a Map<String, Value>);
struct Sorted<'a>(&'a Value);

impl Serialize for SortedMap<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = Vec::from_iter(self.0.iter().map(|(name, value)| (name, Sorted(value))));
        members.sort_unstable_by_key(|(name, _)| *name);
        serializer.collect_map(members)
    }
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(members) => SortedMap(members).serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            scalar => scalar.serialize(serializer),
        }
    }
}
