//! Parses a client's message, once. A backend is sent what was parsed, never the caller's own text.

use std::fmt;

use outrigger_catalog::mcp::McpRequest;
use outrigger_formats::{excerpt, json};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::{Map, Value, map::Entry};

use crate::{memory::Reservation, pipeline::Refusal};

pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 50_000;

/// `initialize` has a lower limit, since a session stores it to replay it to an upstream that has restarted.
const MAX_HELLO_BYTES: usize = 32 << 10;
const MAX_HELLO_VALUES: usize = 500;

/// Parses and checks a message, and resizes the `reservation` to cover the result.
pub fn parse(text: &[u8], reservation: &mut Reservation) -> Result<McpRequest, Refusal> {
    let outline = json::Outline::of(text);
    if outline.depth > MAX_DEPTH {
        return Err(Refusal::Invalid(format!("it is nested more than {MAX_DEPTH} deep")));
    }
    if outline.values > MAX_VALUES {
        return Err(Refusal::TooLarge(format!("it has more than {MAX_VALUES} values")));
    }
    if text.trim_ascii_start().starts_with(b"[") {
        return Err(Refusal::Invalid("batches are not supported; send one message per request".into()));
    }
    reservation.resize(text.len() + outline.bytes())?;
    let invalid = |why: String| Refusal::Invalid(excerpt(&why, 200).into());
    let Envelope::<true>(message) = json::parse(text).map_err(|error| match error.is_data() {
        true => invalid(error.to_string()),
        false => Refusal::NotJson(error.to_string()),
    })?;
    let request = McpRequest::check(message.into()).map_err(invalid)?;
    if request.method() == "initialize" && (text.len() > MAX_HELLO_BYTES || outline.values > MAX_HELLO_VALUES)
    {
        let limits = format!("initialize may have {MAX_HELLO_BYTES} bytes and {MAX_HELLO_VALUES} values");
        return Err(Refusal::TooLarge(limits));
    }
    Ok(request)
}

/// A message, or its `params`. Duplicate keys are errors, since a proxy in front may have read the other.
#[derive(Default)]
struct Envelope<const HAS_PARAMS: bool>(Map<String, Value>);

impl<'de, const HAS_PARAMS: bool> Deserialize<'de> for Envelope<HAS_PARAMS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, const HAS_PARAMS: bool> Visitor<'de> for Envelope<HAS_PARAMS> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if HAS_PARAMS { "a JSON-RPC message" } else { "params to be an object" })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            let value = match HAS_PARAMS && key == "params" {
                true => fields.next_value::<Option<Envelope<false>>>()?.map(|params| params.0).into(),
                false => fields.next_value()?,
            };
            match self.0.entry(key) {
                Entry::Vacant(entry) => entry.insert(value),
                Entry::Occupied(entry) => {
                    return Err(A::Error::custom(format!("{:?} is repeated", entry.key())));
                }
            };
        }
        Ok(self)
    }
}
