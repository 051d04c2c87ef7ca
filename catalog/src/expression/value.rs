//! Writes jaq's values as strict JSON. jaq's own writer gives `NaN`, byte strings and `21000000.0`.

use std::fmt::Write;

use jaq_json::{Num, Val};

use crate::response::json::{MAX_BYTES, MAX_DEPTH, is_number, push_string};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("its value nests more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("its value is larger than {MAX_BYTES} bytes")]
    TooLarge,
}

pub(super) fn to_json(value: &Val) -> Result<String, Error> {
    let mut json = String::new();
    push(&mut json, value, 0)?;
    Ok(json)
}

fn push(json: &mut String, value: &Val, depth: usize) -> Result<(), Error> {
    match value {
        Val::Null => json.push_str("null"),
        Val::Bool(true) => json.push_str("true"),
        Val::Bool(false) => json.push_str("false"),
        Val::Num(number) => push_number(json, number),
        Val::TStr(text) | Val::BStr(text) => push_string(json, &String::from_utf8_lossy(text)),
        Val::Arr(_) | Val::Obj(_) if depth == MAX_DEPTH => return Err(Error::TooDeep),
        Val::Arr(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                push(json, item, depth + 1)?;
            }
            json.push(']');
        }
        Val::Obj(members) => {
            json.push('{');
            for (index, (key, member)) in members.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                match key {
                    Val::TStr(_) | Val::BStr(_) => push(json, key, depth)?,
                    other => push_string(json, &other.to_string()),
                }
                json.push(':');
                push(json, member, depth + 1)?;
            }
            json.push('}');
        }
    }
    if json.len() > MAX_BYTES { Err(Error::TooLarge) } else { Ok(()) }
}

fn push_number(json: &mut String, number: &Num) {
    // Writing to a `String` cannot fail.
    _ = match *number {
        Num::Float(float) if !float.is_finite() => write!(json, "null"),
        Num::Float(0.0) => write!(json, "0"),
        Num::Float(float) if (1e-7..1e21).contains(&float.abs()) => write!(json, "{float}"),
        // `tonumber` keeps spellings such as `007.50` and `+1.5`.
        Num::Dec(ref text) if !is_number(text) => return push_number(json, &Num::from_dec_str(text)),
        _ => write!(json, "{number}"),
    };
}
