//! jq's functions for measuring and searching arrays, objects and strings.

use jaq_core::ValT as _;
use jaq_json::Val;

use crate::value::{Error, Result, Value, float};

pub(super) fn kind(value: &Val) -> &'static str {
    match value {
        Val::Null => "null",
        Val::Bool(_) => "boolean",
        Val::Num(_) => "number",
        Val::TStr(_) | Val::BStr(_) => "string",
        Val::Arr(_) => "array",
        Val::Obj(_) => "object",
    }
}

pub(super) fn length(value: Value) -> Result {
    Ok(match &value.0 {
        Val::Null => 0usize.into(),
        Val::Bool(_) => return Err(value.not("something with a length")),
        Val::Num(number) if float(number).is_sign_negative() => return -value,
        Val::Num(_) => value,
        Val::TStr(_) => value.text()?.chars().count().into(),
        Val::BStr(bytes) => bytes.len().into(),
        Val::Arr(items) => items.len().into(),
        Val::Obj(members) => members.len().into(),
    })
}

pub(super) fn has(value: Value, key: Value) -> Result {
    Ok(Value::from(match (&value.0, &key.0) {
        (Val::Null, _) => false,
        (Val::Obj(members), Val::TStr(_)) => members.contains_key(&key.0),
        (Val::Arr(items), Val::Num(index)) => (0.0..items.len() as f64).contains(&float(index).trunc()),
        _ => return Err(Error::index(value, key)),
    }))
}

pub(super) fn contains(whole: Value, part: Value) -> Result {
    // jq treats true and false as different types here.
    if kind(&whole.0) != kind(&part.0) || whole.as_bool() != part.as_bool() {
        return Err(Error::str(format_args!("cannot look for {part} in {whole}")));
    }
    Ok(holds(&whole.0, &part.0).into())
}

fn holds(whole: &Val, part: &Val) -> bool {
    match (whole, part) {
        (Val::TStr(whole), Val::TStr(part)) => memchr::memmem::find(whole, part).is_some(),
        (Val::Arr(whole), Val::Arr(parts)) => parts.iter().all(|part| whole.iter().any(|it| holds(it, part))),
        (Val::Obj(whole), Val::Obj(parts)) => {
            parts.iter().all(|(key, part)| whole.get(key).is_some_and(|it| holds(it, part)))
        }
        _ => whole == part,
    }
}

pub(super) fn indices(whole: Value, part: Value) -> Result {
    match (&whole.0, &part.0) {
        (Val::TStr(_), Val::TStr(_)) => {
            let (text, part) = (whole.text()?, part.text()?);
            let starts = text.char_indices().enumerate();
            let found = starts.filter(|(_, (at, _))| !part.is_empty() && text[*at..].starts_with(part));
            Ok(found.map(|(position, _)| position.into()).collect())
        }
        (Val::Arr(_), Val::Arr(_)) => whole.index(&part),
        (Val::Arr(_), _) => whole.index(&[part].into_iter().collect()),
        _ => whole.index(&part),
    }
}

/// Binary search. Among equal items, it finds the same index as jq's `bsearch`.
pub(super) fn search(sorted: &Value, wanted: &Value) -> Result {
    let items = sorted.items()?;
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        match wanted.0.cmp(&items[middle]) {
            std::cmp::Ordering::Equal => return Ok(middle.into()),
            std::cmp::Ordering::Less => high = middle,
            std::cmp::Ordering::Greater => low = middle + 1,
        }
    }
    Ok((-1 - low.cast_signed()).into())
}
