//! jq's functions that convert values to and from text, such as `tonumber`, `join` and `@csv`.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use jaq_core::ValT as _;
use outrigger_formats::json;

use crate::{
    parse,
    print::literal,
    value::{Error, Number, Result, Value},
};

pub(super) fn to_number(value: Value) -> Result {
    if let Value::Number(_) = value {
        return Ok(value);
    }
    let text = value.text().map_err(|_| value.not("a number"))?.trim_ascii();
    if let Some(number) = Number::short(text.as_bytes()) {
        return Ok(Value::Number(number));
    }
    let float: f64 = text.parse().map_err(|_| value.not("a number"))?;
    if text.ends_with(char::is_alphabetic) { Ok(float.into()) } else { Value::from_num(&literal(text)) }
}

pub(super) fn from_json(value: &Value) -> Result {
    match json::compact(value.text()?) {
        Ok(json) => parse::value(&json).map_err(Error::str),
        // jq reads a number here as loosely as `tonumber` does.
        Err(_) => to_number(value.clone()).map_err(|_| value.not("JSON")),
    }
}

pub(super) fn implode(codes: &Value) -> Result {
    let characters = codes.items()?.iter().map(|code| match code {
        Value::Number(number) if !number.float().is_nan() => {
            let character = u32::try_from(number.float() as i64).ok().and_then(char::from_u32);
            Ok(character.unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        other => Err(other.not("a character")),
    });
    characters.collect::<Result<String>>().map(Value::from)
}

pub(super) fn join(parts: Value, separator: &Value) -> Result {
    let mut joined = String::new();
    for (index, part) in parts.values().enumerate() {
        if index > 0 && *separator != Value::Null {
            joined.push_str(separator.text()?);
        }
        joined.push_str(&cell(&part?, "", str::to_owned)?);
    }
    Ok(joined.into())
}

/// `ltrimstr` and `rtrimstr`, which leave anything but two strings as it is.
pub(super) fn trim(value: Value, end: &Value, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>) -> Value {
    let (Value::String(text), Value::String(end)) = (&value, end) else { return value };
    strip(text.as_str(), end.as_str()).map(Value::from).unwrap_or(value)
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
    let words = words.items().unwrap_or(std::slice::from_ref(&words));
    line(words, " ", "null", |text| format!("'{}'", text.replace('\'', "'\\''").replace('\0', "\\0")))
}

fn line(cells: &[Value], separator: &str, null: &str, quote: impl Fn(&str) -> String) -> Result {
    let cells = cells.iter().map(|value| match value {
        Value::Number(number) if number.float().is_nan() => Ok(null.into()),
        value => cell(value, null, &quote),
    });
    Ok(cells.collect::<Result<Vec<_>>>()?.join(separator).into())
}

fn cell(value: &Value, null: &str, quote: impl Fn(&str) -> String) -> Result<String> {
    match value {
        Value::Null => Ok(null.into()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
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
