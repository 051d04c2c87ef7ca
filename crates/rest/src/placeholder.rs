//! Finds `[masked]` or `[redacted]` in a write's arguments. A model that sends back a record as it was shown
//! would store the placeholder over the real value.

use outrigger_formats::excerpt;
use serde_json::{Map, Value};

/// The error message to return if any argument contains one of `placeholders`.
pub fn refusal(arguments: &Map<String, Value>, placeholders: &[&str]) -> Option<String> {
    let (name, placeholder) = arguments.iter().find_map(|(name, value)| {
        Some((name, placeholders.iter().find(|placeholder| holds(value, placeholder))?))
    })?;
    Some(format!(
        "The argument {} has {placeholder} in it, which stands for a value that you are not shown, and would \
         overwrite it. Leave that field out, or give its real value. Nothing was sent.",
        excerpt(name, 80)
    ))
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(own) => own.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(members) => {
            members.iter().any(|(key, member)| key.contains(text) || holds(member, text))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
