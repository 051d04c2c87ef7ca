//! Serializes a value in OpenAPI's parameter styles.
//!
//! `escape` is applied to each piece of the value and never to the delimiters between the pieces, so
//! a comma in an item stays distinct from the comma after it.

use std::borrow::Cow;

use outrigger_crds::Style;
use serde_json::{Map, Value};

use crate::input::{Argument, InvalidArguments};

/// Parameter names repeat for each nested value, so a long key over a long list could exhaust memory.
const MAX_NAME_BYTES: usize = 4 << 20;

/// A string as it is, and anything else as JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// The value as one piece of text, for a path, header or cookie.
pub fn joined(argument: &Argument, value: &Value, escape: impl Fn(&str) -> String) -> String {
    let name = argument.wire_name();
    match (argument.style, argument.explode) {
        (Style::Json, _) => escape(&value.to_string()),
        (Style::Label, explode) => {
            format!(".{}", list(value, if explode { "." } else { "," }, explode, &escape))
        }
        (Style::Matrix, true) if value.is_object() => format!(";{}", list(value, ";", true, &escape)),
        (Style::Matrix, explode) => {
            let prefix = format!(";{}=", escape(name));
            format!("{prefix}{}", list(value, if explode { &prefix } else { "," }, false, &escape))
        }
        (Style::Simple, explode) => list(value, ",", explode, &escape),
        (style, _) => list(value, &delimiter(style, &escape), false, &escape),
    }
}

/// The value as query or form parameters. Values are escaped, and names are not.
pub fn pairs(
    argument: &Argument,
    value: &Value,
    escape: impl Fn(&str) -> String,
) -> Result<Vec<(String, String)>, InvalidArguments> {
    let name = argument.wire_name();
    if argument.style == Style::DeepObject || argument.explode {
        check_names(&argument.name, names_below(name.len(), value))?;
    }
    Ok(match (argument.style, value) {
        (_, Value::Null) => Vec::new(),
        (Style::Json, _) => vec![(name.into(), escape(&value.to_string()))],
        (_, Value::Array(items)) if items.is_empty() => Vec::new(),
        (Style::DeepObject, _) => deep(name.into(), value, &escape),
        (_, Value::Array(_)) if argument.explode => repeated(name, value, &escape),
        (_, Value::Object(fields)) if argument.explode => {
            fields.iter().flat_map(|(name, value)| repeated(name, value, &escape)).collect()
        }
        (style, _) => vec![(name.into(), list(value, &delimiter(style, &escape), false, &escape))],
    })
}

pub fn check_names(argument: &str, bytes: usize) -> Result<(), InvalidArguments> {
    let fault = || InvalidArguments::one(argument, "makes more than 4 MiB of parameter names");
    if bytes <= MAX_NAME_BYTES { Ok(()) } else { Err(fault()) }
}

/// An upper bound on the bytes of parameter names that `fields` produce under a prefix of `above` bytes.
pub fn names_in(above: usize, fields: &Map<String, Value>) -> usize {
    fields.iter().map(|(key, value)| names_below(above + key.len() + 2, value)).sum()
}

fn names_below(above: usize, value: &Value) -> usize {
    match value {
        Value::Object(fields) => above + names_in(above, fields),
        Value::Array(items) => items.iter().map(|item| names_below(above + 2, item)).sum::<usize>() + above,
        _ => above,
    }
}

/// One pair for each item of an array, or for the value itself.
pub fn repeated(name: &str, value: &Value, escape: &impl Fn(&str) -> String) -> Vec<(String, String)> {
    items(value).map(|item| (name.to_owned(), escape(&text(item)))).collect()
}

/// The items of an array, or else the value itself, without nulls.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}

fn delimiter(style: Style, escape: &impl Fn(&str) -> String) -> Cow<'static, str> {
    match style {
        Style::SpaceDelimited => escape(" ").into(),
        Style::PipeDelimited => escape("|").into(),
        Style::TabDelimited => escape("\t").into(),
        _ => ",".into(),
    }
}

fn list(value: &Value, delimiter: &str, assign: bool, escape: &impl Fn(&str) -> String) -> String {
    let pieces: Vec<String> = match value {
        Value::Array(_) => items(value).map(|item| escape(&text(item))).collect(),
        Value::Object(fields) => {
            let between = if assign { "=" } else { delimiter };
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| format!("{}{between}{}", escape(key), escape(&text(value)))).collect()
        }
        scalar => return escape(&text(scalar)),
    };
    pieces.join(delimiter)
}

/// OpenAPI defines one level, `a[b]=c`. Deeper ones follow the convention of Rails and PHP.
fn deep(name: String, value: &Value, escape: &impl Fn(&str) -> String) -> Vec<(String, String)> {
    let nested = |key: &dyn std::fmt::Display, value| deep(format!("{name}[{key}]"), value, escape);
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| nested(key, value)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(index, item)| nested(&index, item)).collect()
        }
        scalar => repeated(&name, scalar, escape),
    }
}
