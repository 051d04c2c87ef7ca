//! jq's functions that convert values to and from text, such as `tonumber`, `join` and `@csv`.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use jaq_core::ValT as _;
use jaq_json::Val;
use outrigger_formats::json;

use crate::{
    print::literal,
    value::{Error, Result, Value, float},
};

pub(super) fn to_number(value: Value) -> Result {
    if let Val::Num(_) = value.0 {
        return Ok(value);
    }
    let text = value.text().map_err(|_| value.not("a number"))?.trim_ascii();
    let float: f64 = text.parse().map_err(|_| value.not("a number"))?;
    if text.ends_with(char::is_alphabetic) { Ok(float.into()) } else { Value::from_num(&literal(text)) }
}

pub(super) fn from_json(value: &Value) -> Result {
    match json::compact(value.text()?) {
        Ok(json) => jaq_json::read::parse_single(json.as_bytes()).map(Value).map_err(Error::str),
        // jq reads a number here as loosely as `tonumber` does.
        Err(_) => to_number(value.clone()).map_err(|_| value.not("JSON")),
    }
}

pub(super) fn implode(codes: &Value) -> Result {
    let characters = codes.items()?.iter().map(|code| match code {
        Val::Num(number) if !float(number).is_nan() => {
            let character = u32::try_from(float(number) as i64).ok().and_then(char::from_u32);
            Ok(character.unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        other => Err(Value(other.clone()).not("a character")),
    });
    characters.collect::<Result<String>>().map(Value::from)
}

pub(super) fn join(parts: Value, separator: &Value) -> Result {
    let mut joined = String::new();
    for (index, part) in parts.values().enumerate() {
        if index > 0 && *separator != Value::NULL {
            joined.push_str(separator.text()?);
        }
        joined.push_str(&cell(&part?.0, "", str::to_owned)?);
    }
    Ok(joined.into())
}

pub(super) fn csv(row: &Value) -> Result {
    line(row.items()?, ",", "", |text| format!("\"{}\"", text.replace('"', "\"\"").replace('\0', "\\0")))
}

pub(super) fn tsv(row: &Value) -> Result {
    let escapes = [('\\', "\\\\"), ('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n"), ('\0', "\\0")];
    line(row.items()?, "\t", "", |text| {
        escapes.iter().fold(text.into(), |text, (from, to)| text.replace(*from, to))
    })
}

pub(super) fn shell(words: Value) -> Result {
    let words = words.items().unwrap_or(std::slice::from_ref(&words.0));
    line(words, " ", "null", |text| format!("'{}'", text.replace('\'', "'\\''").replace('\0', "\\0")))
}

fn line(cells: &[Val], separator: &str, null: &str, quote: impl Fn(&str) -> String) -> Result {
    let cells = cells.iter().map(|value| match value {
        Val::Num(number) if float(number).is_nan() => Ok(null.into()),
        value => cell(value, null, &quote),
    });
    Ok(cells.collect::<Result<Vec<_>>>()?.join(separator).into())
}

fn cell(value: &Val, null: &str, quote: impl Fn(&str) -> String) -> Result<String> {
    let value = Value(value.clone());
    match value.0 {
        Val::Null => Ok(null.into()),
        Val::Bool(_) | Val::Num(_) => Ok(value.to_string()),
        _ => value.text().map(quote),
    }
}

pub(super) fn from_base64(value: &Value) -> Result {
    const LOOSE: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let digits = value.text()?.split('=').next().unwrap_or_default();
    let bytes = LOOSE.decode(digits).map_err(|_| value.not("base64"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned().into())
}

pub(super) fn from_uri(value: &Value) -> Result {
    let text = value.text()?;
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_encoding::percent_decode_str(text).decode_utf8().ok();
    let decoded = decoded.filter(|_| text.split('%').skip(1).all(is_escape));
    decoded.map(|text| Value::from(&*text)).ok_or_else(|| value.not("a percent-encoded string"))
}
