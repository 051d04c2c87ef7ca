//! Writes XML. Every value is escaped and every name is checked, so data cannot become markup.

use serde_json::{Map, Value};

use super::MAX_DEPTH;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("an XML body must be an object with one key, the name of its one root element")]
    Root,
    #[error("{0:?} is not a valid XML name")]
    Name(String),
    #[error("{0} must be a string, a number or a boolean")]
    NotText(String),
    #[error("{0} is an array of arrays, which XML cannot express")]
    NestedArray(String),
    #[error("{name} contains {character:?}, which XML cannot carry")]
    Character { name: String, character: char },
    #[error("the XML body nests more than {MAX_DEPTH} deep")]
    TooDeep,
}

/// The document for `value`. Null makes an empty element, which is read as null. A null attribute is left out.
pub fn write(value: &Value) -> Result<String, WriteError> {
    let root = value.as_object().filter(|root| root.len() == 1).and_then(|root| root.iter().next());
    let (name, content) = root.filter(|(_, content)| !content.is_array()).ok_or(WriteError::Root)?;
    let mut xml = String::from(r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    element(&mut xml, name, content, 0)?;
    Ok(xml)
}

fn element(xml: &mut String, name: &str, content: &Value, depth: usize) -> Result<(), WriteError> {
    if depth == MAX_DEPTH {
        return Err(WriteError::TooDeep);
    }
    xml.extend(["<", checked(name)?]);
    match content {
        Value::Array(_) => return Err(WriteError::NestedArray(name.into())),
        Value::Object(members) => {
            attributes(xml, members)?;
            xml.push('>');
            children(xml, members, depth + 1)?;
        }
        scalar => {
            xml.push('>');
            text(xml, name, scalar)?;
        }
    }
    xml.extend(["</", name, ">"]);
    Ok(())
}

pub fn attributes(xml: &mut String, members: &Map<String, Value>) -> Result<(), WriteError> {
    for (key, value) in members.iter().filter(|(_, value)| !value.is_null()) {
        if let Some(name) = key.strip_prefix('@') {
            xml.extend([" ", checked(name)?, "=\""]);
            text(xml, key, value)?;
            xml.push('"');
        }
    }
    Ok(())
}

pub fn children(xml: &mut String, members: &Map<String, Value>, depth: usize) -> Result<(), WriteError> {
    for (key, value) in members.iter().filter(|(key, _)| !key.starts_with('@')) {
        match value {
            _ if key == "#text" => text(xml, key, value)?,
            Value::Array(items) => items.iter().try_for_each(|item| element(xml, key, item, depth))?,
            _ => element(xml, key, value, depth)?,
        }
    }
    Ok(())
}

pub fn text(xml: &mut String, name: &str, value: &Value) -> Result<(), WriteError> {
    match value {
        Value::Null => {}
        Value::Bool(_) | Value::Number(_) => xml.push_str(&value.to_string()),
        Value::String(text) => escape(xml, name, text)?,
        Value::Array(_) | Value::Object(_) => return Err(WriteError::NotText(name.into())),
    }
    Ok(())
}

pub fn escape(xml: &mut String, name: &str, text: &str) -> Result<(), WriteError> {
    for character in text.chars() {
        match character {
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '&' => xml.push_str("&amp;"),
            '"' => xml.push_str("&quot;"),
            // An XML parser would normalize this whitespace if it were not escaped.
            '\t' => xml.push_str("&#9;"),
            '\n' => xml.push_str("&#10;"),
            '\r' => xml.push_str("&#13;"),
            ..' ' | '\u{fffe}' | '\u{ffff}' => {
                return Err(WriteError::Character { name: name.into(), character });
            }
            other => xml.push(other),
        }
    }
    Ok(())
}

pub fn checked(name: &str) -> Result<&str, WriteError> {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && part.chars().all(|each| each.is_alphanumeric() || matches!(each, '_' | '-' | '.'))
    };
    if name.splitn(2, ':').all(is_part) { Ok(name) } else { Err(WriteError::Name(name.into())) }
}
