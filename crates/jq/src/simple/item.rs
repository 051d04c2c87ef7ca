//! A borrowed JSON value, as text or as a tree. Methods return `None` where jq's result is not obvious.

use std::{borrow::Cow, cmp::Ordering};

use outrigger_formats::json::read;
use serde_json::Value;

use super::Key;

#[derive(Clone, Copy)]
pub(crate) enum Item<'a> {
    /// Compact JSON.
    Text(&'a str),
    Tree(&'a Value),
}

/// The JSON types, in jq's sort order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Item<'a> {
    pub const NULL: Self = Self::Text("null");

    pub fn truth(truth: bool) -> Self {
        Self::Text(if truth { "true" } else { "false" })
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Text(json) => match json.as_bytes() {
                [b'n', ..] => Kind::Null,
                [b'f', ..] => Kind::False,
                [b't', ..] => Kind::True,
                [b'"', ..] => Kind::String,
                [b'[', ..] => Kind::Array,
                [b'{', ..] => Kind::Object,
                _ => Kind::Number,
            },
            Self::Tree(Value::Null) => Kind::Null,
            Self::Tree(Value::Bool(false)) => Kind::False,
            Self::Tree(Value::Bool(true)) => Kind::True,
            Self::Tree(Value::Number(_)) => Kind::Number,
            Self::Tree(Value::String(_)) => Kind::String,
            Self::Tree(Value::Array(_)) => Kind::Array,
            Self::Tree(Value::Object(_)) => Kind::Object,
        }
    }

    pub fn is_true(self) -> bool {
        self.kind() > Kind::False
    }

    /// How many bytes one step may have to read.
    pub fn size(self) -> usize {
        match self {
            Self::Text(json) => json.len(),
            Self::Tree(value) => self.digits().or(value.as_str()).map_or(0, str::len),
        }
    }

    pub fn json(self) -> Cow<'a, str> {
        match self {
            Self::Text(json) => json.into(),
            Self::Tree(value) => value.to_string().into(),
        }
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Text(json) => read::text(json),
            Self::Tree(value) => value.as_str().map(Cow::Borrowed),
        }
    }

    /// The number, if it has no exponent and is short enough to parse without rounding.
    pub fn short_number<T: std::str::FromStr>(self) -> Option<T> {
        self.digits().filter(|digits| digits.len() <= 15 && !digits.contains(['e', 'E']))?.parse().ok()
    }

    fn digits(self) -> Option<&'a str> {
        match self {
            Self::Text(json) => (self.kind() == Kind::Number).then_some(json),
            Self::Tree(value) => value.as_number().map(serde_json::Number::as_str),
        }
    }

    pub(super) fn field(self, key: &Key) -> Option<Self> {
        match (self, self.kind()) {
            (_, Kind::Null) => Some(Self::NULL),
            (Self::Text(json), Kind::Object) => {
                Some(read::member(json, &key.quoted).map_or(Self::NULL, Self::Text))
            }
            (Self::Tree(value), Kind::Object) => Some(Self::Tree(&value[&key.name])),
            _ => None,
        }
    }

    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        let (texts, trees) = match self {
            Self::Text(json) => (Some(read::items(json)?), &[][..]),
            Self::Tree(value) => (None, &value.as_array()?[..]),
        };
        Some(texts.into_iter().flatten().map(Self::Text).chain(trees.iter().map(Self::Tree)))
    }

    pub fn length(self) -> Option<usize> {
        match (self, self.kind()) {
            (_, Kind::Null) => Some(0),
            (_, Kind::String) => Some(self.string()?.chars().count()),
            (Self::Tree(value), _) => value.as_array().map(Vec::len),
            (Self::Text(json), _) => read::items(json).map(Iterator::count),
        }
    }

    pub fn compare(self, other: Item<'_>) -> Option<Ordering> {
        match (self.kind(), other.kind()) {
            (Kind::Number, Kind::Number) => self.short_number::<f64>()?.partial_cmp(&other.short_number()?),
            (Kind::String, Kind::String) => Some(self.string()?.cmp(&other.string()?)),
            (Kind::Array, Kind::Array) | (Kind::Object, Kind::Object) => None,
            (left, right) => Some(left.cmp(&right)),
        }
    }
}
