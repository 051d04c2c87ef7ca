//! The compiled form of a schema: nodes, which are lists of keywords and refer to each other by index.

use std::{cmp::Ordering, collections::HashSet, fmt::Write};

use indexmap::IndexMap;
use serde_json::{Number, Value};

use super::{
    budget::{Budget, Metered},
    decimal::Decimal,
    pattern::Pattern,
};

pub type Id = usize;
pub const ROOT: Id = 0;

/// A subschema's keywords, cheapest first, so that `maxLength` rejects a long string before `pattern` runs.
pub type Node = Box<[Keyword]>;

#[derive(Debug)]
pub enum Keyword {
    /// The schema `false`.
    Never,
    Type(Types),
    Enum(Box<Values>),
    /// A discriminator: a property with one allowed value. Also in `Properties`, but rejects a branch early.
    Tag(Box<str>, Id),
    Bound {
        limit: Number,
        refuses: Ordering,
        is_exclusive: bool,
    },
    MultipleOf(Number),
    Size {
        of: Measure,
        limit: usize,
        refuses: Ordering,
    },
    /// `required`, or `dependentRequired` if `given` names the property that triggers it.
    Required {
        names: Box<[String]>,
        given: Option<Box<str>>,
    },
    Format(Box<str>, &'static jsonschema::Validator),
    Pattern(Box<Pattern>),
    UniqueItems,
    Properties(Box<Properties>),
    PropertyNames(Id),
    Items {
        prefix: Box<[Id]>,
        rest: Option<Id>,
    },
    Contains {
        schema: Id,
        min: usize,
        max: usize,
    },
    Ref(Id),
    AllOf(Box<[Id]>),
    /// `anyOf`, or `oneOf` if it is exclusive.
    Choice {
        branches: Box<[Id]>,
        is_exclusive: bool,
    },
    Not(Id),
    If {
        condition: Id,
        then: Option<Id>,
        otherwise: Option<Id>,
    },
    /// `dependentSchemas`: the schema applies if the named property is present.
    Dependent(Box<str>, Id),
    /// `unevaluatedProperties` or `unevaluatedItems`, for the members that no other keyword covers.
    Unevaluated(Types, Id),
}

#[derive(Clone, Copy, Debug)]
pub enum Measure {
    Characters,
    Items,
    Properties,
}

#[derive(Debug, Default)]
pub struct Properties {
    pub named: IndexMap<String, Id>,
    pub patterns: Vec<(Pattern, Id)>,
    pub others: Option<Id>,
}

impl Properties {
    /// The schemas for the property `name`.
    pub fn of(&self, name: &str, budget: &mut Budget) -> Metered<impl Iterator<Item = Id> + use<>> {
        budget.spend(lookup(name))?;
        let (named, mut matched) = (self.named.get(name).copied(), Vec::new());
        for (pattern, schema) in &self.patterns {
            matched.extend(pattern.matches(name, budget)?.then_some(*schema));
        }
        Ok(named.or(self.others.filter(|_| matched.is_empty())).into_iter().chain(matched))
    }
}

/// The budget steps for looking up `key` in a hash table.
pub fn lookup(key: &str) -> usize {
    2 + key.len() / 16
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    const NAMES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
    pub const BOOLEAN: Self = Self(1 << 1);
    const INTEGER: Self = Self(1 << 2);
    pub const NUMERIC: Self = Self(1 << 2 | 1 << 3);
    pub const STRING: Self = Self(1 << 4);
    pub const ARRAY: Self = Self(1 << 5);
    pub const OBJECT: Self = Self(1 << 6);
    pub const SCHEMA: Self = Self(Self::BOOLEAN.0 | Self::OBJECT.0);

    pub fn parse(value: &Value) -> Option<Self> {
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let add = |bits: u8, name: &Value| Some(bits | 1 << Self::NAMES.iter().position(|it| name == it)?);
        names.iter().try_fold(0, add).filter(|bits| *bits != 0).map(Self)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn admits(self, value: &Value) -> bool {
        self.overlaps(match value {
            Value::Null => Self(1),
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if self.overlaps(Self::INTEGER) && is_whole(number) => Self::INTEGER,
            Value::Number(_) => Self(1 << 3),
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        })
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..).zip(Self::NAMES).filter(move |(bit, _)| self.0 & 1 << bit != 0).map(|(_, name)| name)
    }
}

pub fn is_whole(number: &Number) -> bool {
    !number.as_str().bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) || Decimal::of(number).is_whole()
}

/// The values of an `enum` or `const`.
#[derive(Debug)]
pub struct Values {
    strings: HashSet<Box<str>>,
    /// The values that are not strings, by their [`identity`].
    others: HashSet<String>,
    /// The start of the list as text, for error messages.
    pub shown: Box<str>,
}

impl Values {
    pub fn new(values: &[Value]) -> Metered<Self> {
        let mut budget = Budget::of(usize::MAX);
        let others = values.iter().filter(|it| !it.is_string()).map(|it| identity(it, &mut budget));
        let start = Value::from(&values[..values.len().min(200)]).to_string();
        Ok(Self {
            strings: values.iter().filter_map(Value::as_str).map(Into::into).collect(),
            others: others.collect::<Result<_, _>>()?,
            shown: outrigger_formats::excerpt(&start, 400).into(),
        })
    }

    pub fn contains(&self, value: &Value, budget: &mut Budget) -> Metered<bool> {
        match value {
            Value::String(text) => budget.spend(lookup(text)).map(|()| self.strings.contains(text.as_str())),
            _ => Ok(!self.others.is_empty() && self.others.contains(&identity(value, budget)?)),
        }
    }
}

/// A canonical text that is the same for equal values, whatever their key order and number spelling.
pub fn identity(value: &Value, budget: &mut Budget) -> Metered<String> {
    fn write(value: &Value, text: &mut String, budget: &mut Budget) -> Metered {
        let start = text.len();
        // Writing to a string cannot fail.
        let _ = match value {
            Value::Number(number) => write!(text, "{},", Decimal::of(number)),
            Value::String(string) => write!(text, "s{}:{string}", string.len()),
            Value::Null | Value::Bool(_) => write!(text, "{value}"),
            Value::Array(items) => {
                let _ = write!(text, "a{}:", items.len());
                budget.spend(8)?;
                return items.iter().try_for_each(|item| write(item, text, budget));
            }
            Value::Object(fields) => {
                let _ = write!(text, "o{}:", fields.len());
                budget.spend(8 + fields.keys().map(|key| 16 + key.len() / 8).sum::<usize>())?;
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_unstable_by_key(|(key, _)| *key);
                return fields.into_iter().try_for_each(|(key, value)| {
                    let _ = write!(text, "{}:{key}", key.len());
                    write(value, text, budget)
                });
            }
        };
        let read = value.as_number().map_or(text.len() - start, |number| 4 * number.as_str().len());
        budget.spend(16 + read / 8)
    }
    let mut text = String::new();
    write(value, &mut text, budget).map(|()| text)
}
