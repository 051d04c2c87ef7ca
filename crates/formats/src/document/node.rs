//! A read-only JSON tree that shares equal strings and aliased values.

use std::{collections::HashSet, rc::Rc};

use indexmap::IndexMap;
use serde_json::Value;

/// Up to this many members, a scan is as fast as an index.
const SCANNED_MEMBERS: usize = 16;

/// Accessors treat a node of the wrong type as absent or empty, so that sloppy documents can still be read.
#[derive(Clone, Debug)]
pub enum Node {
    Null,
    Bool(bool),
    /// In JSON's notation, with every digit kept.
    Number(Rc<str>),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<Members>),
}

#[derive(Debug)]
pub struct Members {
    in_order: Box<[(Rc<str>, Node)]>,
    /// Positions sorted by key. Empty in a small map.
    index: Box<[usize]>,
}

/// A string interner. OpenAPI documents repeat most of their strings many times.
#[derive(Default)]
pub(super) struct Strings(HashSet<Rc<str>>);

impl Strings {
    pub fn share(&mut self, text: &str) -> Rc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let shared = Rc::<str>::from(text);
            self.0.insert(shared.clone());
            shared
        })
    }
}

impl From<IndexMap<Rc<str>, Node>> for Node {
    fn from(members: IndexMap<Rc<str>, Node>) -> Self {
        let mut in_order = Vec::with_capacity(members.len());
        in_order.extend(members);
        let indexed = if in_order.len() > SCANNED_MEMBERS { in_order.len() } else { 0 };
        let mut index: Box<[usize]> = (0..indexed).collect();
        index.sort_unstable_by_key(|&position| &in_order[position].0);
        Self::Map(Rc::new(Members { in_order: in_order.into(), index }))
    }
}

impl Members {
    pub fn as_slice(&self) -> &[(Rc<str>, Node)] {
        &self.in_order
    }

    fn get(&self, key: &str) -> Option<&Node> {
        let position = if self.index.is_empty() {
            self.in_order.iter().position(|(name, _)| **name == *key)?
        } else {
            self.index[self.index.binary_search_by_key(&key, |&position| &self.in_order[position].0).ok()?]
        };
        Some(&self.in_order[position].1)
    }
}

impl Node {
    /// The member `key`, or null.
    pub fn get(&self, key: &str) -> &Node {
        match self {
            Self::Map(members) => members.get(key).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    /// The node that a JSON pointer leads to.
    pub fn pointer(&self, pointer: &str) -> Option<&Node> {
        if pointer.is_empty() {
            return Some(self);
        }
        pointer.strip_prefix('/')?.split('/').try_fold(self, Self::child)
    }

    /// The item or member that one token of a JSON pointer names.
    pub fn child(&self, token: &str) -> Option<&Node> {
        match self {
            Self::List(items) => items.get(token.parse::<usize>().ok()?),
            _ => Some(self.get(&token.replace("~1", "/").replace("~0", "~"))).filter(|node| !node.is_null()),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    pub fn members(&self) -> impl ExactSizeIterator<Item = (&str, &Node)> + Clone {
        let members = if let Self::Map(members) = self { members.as_slice() } else { &[] };
        members.iter().map(|(key, value)| (&**key, value))
    }

    pub fn items(&self) -> &[Node] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// The items of a list. Null counts as an empty list, and any other value as a list of one.
    pub fn one_or_many(&self) -> &[Node] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    /// A string, or a number whose author forgot the quotes.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Number(text) = self { Some(text) } else { None }
    }

    /// A boolean, or one of the words that YAML 1.1 and careless generators write for it.
    pub fn flag(&self) -> Option<bool> {
        let is = |words: [&str; 2], text: &str| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::Text(text) if is(["true", "yes"], text) => Some(true),
            Self::Text(text) if is(["false", "no"], text) => Some(false),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Number(text) => text.parse().map_or_else(|_| Value::from(&**text), Value::Number),
            Self::Text(text) => Value::from(&**text),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Map(_) => self.members().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}
