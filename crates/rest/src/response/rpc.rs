//! Finds the error in a JSON-RPC response, which arrives with HTTP status 200.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "is_present")]
    jsonrpc: bool,
    #[serde(default, deserialize_with = "is_present")]
    id: bool,
    #[serde(default, borrow, deserialize_with = "raw")]
    result: &'a str,
}

fn raw<'a, D: Deserializer<'a>>(deserializer: D) -> Result<&'a str, D::Error> {
    <&RawValue>::deserialize(deserializer).map(RawValue::get)
}

fn is_present<'a, D: Deserializer<'a>>(deserializer: D) -> Result<bool, D::Error> {
    raw(deserializer).map(|_| true)
}

/// The error in compact `json`. `is_labelled` means that the media type is JSON-RPC's; otherwise JSON-RPC is
/// recognized by the object's members. If any call in a batch failed, the whole batch is returned.
pub(super) fn error(json: &str, is_labelled: bool) -> Option<&str> {
    let has = |text: &str| memchr::memmem::find(json.as_bytes(), text.as_bytes()).is_some();
    // A substring check first, so that most responses are not parsed again.
    if !has(r#""error":"#) || !(is_labelled || has(r#""jsonrpc":"#) || has(r#""result":null"#)) {
        return None;
    }
    if json.starts_with('[') {
        let batch: Vec<Answer> = serde_json::from_str(json).ok()?;
        let is_batch = is_labelled || batch.iter().all(|answer| answer.jsonrpc);
        return (is_batch && batch.iter().any(|answer| answer.error.is_some())).then_some(json);
    }
    let answer: Answer = serde_json::from_str(json).ok()?;
    // JSON-RPC 1.0 has no marker. Only its exact three members distinguish it from a failed job's record.
    let is_version_1 = || {
        let members = serde_json::from_str::<std::collections::BTreeMap<String, &RawValue>>(json);
        answer.id && answer.result == "null" && members.is_ok_and(|members| members.len() == 3)
    };
    let error = answer.error?.get();
    (error != "false" && (is_labelled || answer.jsonrpc || is_version_1())).then_some(error)
}
