//! jq's functions for measuring and searching arrays, objects and strings.

use jaq_core::ValT as _;

use crate::value::{Error, Object, Result, Value};

pub(super) fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub(super) fn length(value: Value) -> Result {
    Ok(match &value {
        Value::Null => 0usize.into(),
        Value::Bool(_) => return Err(value.not("something with a length")),
        Value::Number(number) if number.float().is_sign_negative() => return -value,
        Value::Number(_) => value,
        Value::String(_) => value.text()?.chars().count().into(),
        Value::Array(items) => items.len().into(),
        Value::Object(members) => members.len().into(),
    })
}

pub(super) fn has(value: Value, key: Value) -> Result {
    Ok(Value::from(match (&value, &key) {
        (Value::Null, _) => false,
        (Value::Object(members), Value::String(name)) => members.get(name).is_some(),
        (Value::Array(items), Value::Number(index)) => {
            (0.0..items.len() as f64).contains(&index.float().trunc())
        }
        _ => return Err(Error::index(value, key)),
    }))
}

pub(super) fn entries(value: Value) -> Result {
    let shape = Object::from_iter(["key", "value"].map(|name| (name.into(), Value::Null)));
    let entry = |(key, value)| shape.with_values(vec![key, value]).into();
    value.key_values().map(|member| member.map(entry)).collect()
}

pub(super) fn from_entries(entries: &Value) -> Result {
    let keys = ["key", "Key", "name", "Name"].map(Value::from);
    let [value, other_value] = ["value", "Value"].map(Value::from);
    let members =
        entries.children()?.iter().map(|entry| {
            let key = keys.iter().try_fold(&Value::Null, |found, key| {
                if found.as_bool() { Ok(found) } else { entry.child(key) }
            })?;
            let value = if has(entry.clone(), value.clone())?.as_bool() { &value } else { &other_value };
            Ok((key.clone(), entry.child(value)?.clone()))
        });
    Value::from_map(members.collect::<Result<Vec<_>>>()?)
}

pub(super) fn contains(whole: Value, part: Value) -> Result {
    // jq treats true and false as different types here.
    if kind(&whole) != kind(&part) || whole.as_bool() != part.as_bool() {
        return Err(Error::str(format_args!("cannot look for {part} in {whole}")));
    }
    Ok(holds(&whole, &part).into())
}

fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => {
            memchr::memmem::find(whole.as_bytes(), part.as_bytes()).is_some()
        }
        (Value::Array(whole), Value::Array(parts)) => {
            parts.iter().all(|part| whole.iter().any(|it| holds(it, part)))
        }
        (Value::Object(whole), Value::Object(parts)) => {
            parts.iter().all(|(key, part)| whole.get(key).is_some_and(|it| holds(it, part)))
        }
        _ => whole == part,
    }
}

pub(super) fn indices(whole: Value, part: Value) -> Result {
    match (&whole, &part) {
        (Value::String(_), Value::String(_)) => {
            let (text, part) = (whole.text()?, part.text()?);
            let starts = text.char_indices().enumerate();
            let found = starts.filter(|(_, (at, _))| !part.is_empty() && text[*at..].starts_with(part));
            Ok(found.map(|(position, _)| position.into()).collect())
        }
        (Value::Array(_), Value::Array(_)) => whole.index(&part),
        (Value::Array(_), _) => whole.index(&[part].into_iter().collect()),
        _ => whole.index(&part),
    }
}

/// Binary search. Among equal items, it finds the same index as jq's `bsearch`.
pub(super) fn search(sorted: &Value, wanted: &Value) -> Result {
    let items = sorted.items()?;
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        match wanted.cmp(&items[middle]) {
            std::cmp::Ordering::Equal => return Ok(middle.into()),
            std::cmp::Ordering::Less => high = middle,
            std::cmp::Ordering::Greater => low = middle + 1,
        }
    }
    Ok((-1 - low.cast_signed()).into())
}
