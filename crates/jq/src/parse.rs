//! Reads JSON into values. Objects with the same keys share them, and no value refers to the text.
//!
//! jaq's reader only makes jaq's values, and takes six times as long for 1,000 records of five fields. This
//! one compares each key with that of the previous record, and copies none.

#[cfg(test)]
mod tests;

use std::rc::Rc;

use outrigger_formats::json::{self, read};

use super::value::{Number, Object, Text, Value};

/// An input may wrap answers that are each as deep as an answer can be.
const MAX_DEPTH: usize = 2 * json::MAX_DEPTH;

/// How many different sets of keys are remembered.
const MAX_SHAPES: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("it is invalid or too deep at byte {0}")]
pub(super) struct Error(usize);

pub(super) fn value(json: &str) -> Result<Value, Error> {
    Reader::default().read(json)
}

/// Reads a series of records, each of which may share the keys of the one before.
#[derive(Default)]
pub(super) struct Reader {
    previous: Value,
    has_quote_in_key: bool,
}

impl Reader {
    pub fn read(&mut self, json: &str) -> Result<Value, Error> {
        let has_quote_in_key = self.has_quote_in_key;
        let mut parser = Parser { json, at: 0, next_escape: 0, has_quote_in_key, shapes: Vec::new() };
        parser.find_escape();
        let value = parser.value(&self.previous, 0).filter(|_| parser.peek().is_none());
        let value = value.ok_or(Error(parser.at))?;
        *self = Self { previous: value.clone(), has_quote_in_key: parser.has_quote_in_key };
        Ok(value)
    }
}

struct Parser<'a> {
    json: &'a str,
    at: usize,
    /// Where the next backslash is. The strings before it need not be searched for escapes.
    next_escape: usize,
    /// A key such as `a":1,"b` could be mistaken for the text of two members, so keys are no longer predicted.
    has_quote_in_key: bool,
    /// Recent objects with different keys, for lists whose records are of several kinds.
    shapes: Vec<Rc<Object>>,
}

impl Parser<'_> {
    /// Reads a value. `like` is the value in the same place of the previous record, whose keys it may have.
    #[inline(always)]
    fn value(&mut self, like: &Value, depth: usize) -> Option<Value> {
        match self.peek()? {
            b'"' => self.string().map(Value::String),
            b'[' | b'{' if depth == MAX_DEPTH => None,
            b'[' => self.array(like, depth + 1).map(Value::from),
            b'{' => self.object(like, depth + 1).map(Value::Object),
            b'n' => self.take("null").then_some(Value::Null),
            b't' => self.take("true").then_some(Value::Bool(true)),
            b'f' => self.take("false").then_some(Value::Bool(false)),
            _ => self.number().map(Value::Number),
        }
    }

    fn array(&mut self, like: &Value, depth: usize) -> Option<Vec<Value>> {
        let first = if let Value::Array(items) = like { items.first() } else { None };
        let mut items = Vec::new();
        self.at += 1;
        while self.has_more(b']', items.is_empty())? {
            let item = self.value(items.last().or(first).unwrap_or(&Value::Null), depth)?;
            items.push(item);
        }
        items.shrink_to_fit();
        Some(items)
    }

    /// Reads an object that is expected to have the keys of `like`, which are then only compared.
    fn object(&mut self, like: &Value, depth: usize) -> Option<Rc<Object>> {
        self.at += 1;
        let like = match like {
            Value::Object(like) if !self.has_quote_in_key => like,
            _ => return self.other_object(Vec::new(), depth),
        };
        let mut values = Vec::with_capacity(like.len());
        for (key, previous) in like.iter() {
            if !self.take_key(key, values.is_empty()) {
                break;
            }
            values.push(self.value(previous, depth)?);
        }
        if values.len() == like.len() && self.take("}") {
            return Some(like.with_values(values).into());
        }
        self.other_object(like.keys().cloned().zip(values).collect(), depth)
    }

    /// Reads the rest of an object whose keys were not the expected ones.
    fn other_object(&mut self, mut members: Vec<(Text, Value)>, depth: usize) -> Option<Rc<Object>> {
        while self.has_more(b'}', members.is_empty())? {
            let key = self.key()?;
            // In an object that is keyed by id, the members are the records.
            let value = self.value(members.last().map_or(&Value::Null, |(_, value)| value), depth)?;
            members.push((key, value));
        }
        let keys = || members.iter().map(|(key, _)| key);
        if let Some(shape) = self.shapes.iter().rfind(|it| it.len() == members.len() && it.keys().eq(keys()))
        {
            let mut values = Vec::with_capacity(members.len());
            values.extend(members.into_iter().map(|(_, value)| value));
            return Some(shape.with_values(values).into());
        }
        let object = Rc::new(Object::from_iter(members));
        if self.shapes.len() == MAX_SHAPES {
            self.shapes.remove(0);
        }
        self.shapes.push(object.clone());
        Some(object)
    }

    /// Takes the comma before an item or member, or the bracket that ends them.
    #[inline]
    fn has_more(&mut self, end: u8, is_first: bool) -> Option<bool> {
        let next = self.peek()?;
        if next == end || (next == b',' && !is_first) {
            self.at += 1;
            return Some(next != end);
        }
        is_first.then_some(true)
    }

    /// Takes `,"key":` if that comes next, spelled compactly and with no escapes.
    #[inline]
    fn take_key(&mut self, key: &Text, is_first: bool) -> bool {
        let plain = &self.json.as_bytes()[self.at..self.next_escape];
        let rest = if is_first { plain.strip_prefix(b"\"") } else { plain.strip_prefix(b",\"") };
        let rest = rest.and_then(|rest| rest.strip_prefix(key.as_bytes())?.strip_prefix(b"\":"));
        rest.inspect(|rest| self.at = self.next_escape - rest.len()).is_some()
    }

    fn key(&mut self) -> Option<Text> {
        let key = if self.peek()? == b'"' { self.string()? } else { return None };
        (self.peek()? == b':').then(|| self.at += 1)?;
        self.has_quote_in_key |= key.as_bytes().contains(&b'"');
        Some(key)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Text> {
        let start = self.at + 1;
        let plain = &self.json.as_bytes()[start..self.next_escape];
        let Some(length) = memchr::memchr(b'"', plain) else { return self.escaped_string() };
        self.at = start + length + 1;
        Some(self.json[start..start + length].into())
    }

    #[cold]
    fn escaped_string(&mut self) -> Option<Text> {
        let (quoted, _) = read::next_string(&self.json[self.at..])?;
        self.at += quoted.len();
        self.find_escape();
        read::text(quoted).map(|text| Text::from(&*text))
    }

    fn find_escape(&mut self) {
        let rest = &self.json.as_bytes()[self.at..];
        self.next_escape = self.at + memchr::memchr(b'\\', rest).unwrap_or(rest.len());
    }

    fn number(&mut self) -> Option<Number> {
        let rest = &self.json[self.at..];
        let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let text = &rest[..rest.bytes().take_while(is_part).count()];
        self.at += text.len();
        Number::short(text.as_bytes()).or_else(|| json::is_number(text).then(|| Number::parse(text)))
    }

    #[inline]
    fn take(&mut self, word: &str) -> bool {
        let is_next = self.json.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}
