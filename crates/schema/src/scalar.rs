//! Coerces a scalar to the type or the `enum` value that a schema expects.

use outrigger_formats::{json, number};
use serde_json::Value;

use super::{
    budget::{Budget, Metered},
    keyword::{Types, Values},
};

/// At this cost, JSON embedded in a call's strings can hold about as many values as a request may.
const STEPS_PER_PARSED_VALUE: usize = 48;
const MAX_PARSED_DEPTH: usize = 32;

/// Whether `value` is null or `""`, which clients send for an optional argument that they have no value for.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}

/// Whether [`retyped`] is worth trying.
pub fn may_become(types: Types, value: &Value) -> bool {
    types.overlaps(match value {
        Value::Number(_) => Types::STRING,
        Value::String(text) => match text.bytes().take(64).find(|byte| !byte.is_ascii_whitespace()) {
            Some(b'-' | b'0'..=b'9') => Types::NUMERIC,
            Some(b't' | b'T' | b'f' | b'F') => Types::BOOLEAN,
            Some(b'[') => Types::ARRAY,
            Some(b'{') => Types::OBJECT,
            _ => return false,
        },
        _ => return false,
    })
}

/// Coerces `value` to one of `types`, if possible.
pub fn retyped(types: Types, value: &Value, budget: &mut Budget) -> Metered<Option<Value>> {
    Ok(if may_become(types, value) { other_form(value, budget)?.filter(|it| types.admits(it)) } else { None })
}

/// Coerces `value` to one of `values`, such as `"1"` to `1`.
pub fn listed(values: &Values, value: &Value, budget: &mut Budget) -> Metered<Option<Value>> {
    let form = match value {
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => other_form(value, budget)?,
    };
    let Some(form) = form else { return Ok(None) };
    Ok(values.contains(&form, budget)?.then_some(form))
}

/// Converts a number to a string, or parses a string as JSON.
fn other_form(value: &Value, budget: &mut Budget) -> Metered<Option<Value>> {
    Ok(match value {
        Value::Number(number) => {
            let text = number::as_text(number);
            budget.spend(8 + text.as_ref().map_or(0, String::len))?;
            text.map(Value::String)
        }
        Value::String(text) if text.eq_ignore_ascii_case("true") => Some(true.into()),
        Value::String(text) if text.eq_ignore_ascii_case("false") => Some(false.into()),
        Value::String(text) => {
            budget.spend(8 + text.len() / 4)?;
            let outline = json::Outline::of(text.as_bytes());
            budget.spend(outline.values * STEPS_PER_PARSED_VALUE)?;
            let parsed = (outline.depth <= MAX_PARSED_DEPTH).then(|| json::parse::<Value>(text).ok());
            parsed.flatten().filter(|parsed| !parsed.is_string() && !parsed.is_null())
        }
        _ => None,
    })
}
