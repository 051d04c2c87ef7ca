//! jq's objects. The records of a list mostly have the same keys, so they share one copy of them.

use std::{cmp::Ordering, rc::Rc};

use indexmap::IndexSet;

use super::{Text, Value};

/// Up to this many keys, comparing each is faster than hashing one.
const MAX_SCANNED: usize = 16;

/// Members in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    keys: Rc<Keys>,
    values: Vec<Value>,
}

#[derive(Clone, Debug)]
enum Keys {
    Few(Vec<Text>),
    Many(Box<IndexSet<Text>>),
}

impl Default for Keys {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl Keys {
    fn push(&mut self, key: Text) {
        match self {
            Self::Few(keys) if keys.len() < MAX_SCANNED => keys.push(key),
            Self::Few(keys) => *self = Self::Many(Box::new(keys.drain(..).chain([key]).collect())),
            Self::Many(keys) => _ = keys.insert(key),
        }
    }
}

impl Object {
    /// An object that shares these keys. `values` must have one value for each.
    pub fn with_values(&self, values: Vec<Value>) -> Self {
        debug_assert_eq!(values.len(), self.len());
        Self { keys: self.keys.clone(), values }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn key(&self, position: usize) -> Option<&Text> {
        match &*self.keys {
            Keys::Few(keys) => keys.get(position),
            Keys::Many(keys) => keys.get_index(position),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Text> {
        (0..).map_while(|position| self.key(position))
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn into_values(self) -> Vec<Value> {
        self.values
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.keys().zip(&self.values)
    }

    #[inline]
    pub fn position(&self, key: &Text) -> Option<usize> {
        match &*self.keys {
            Keys::Few(keys) => keys.iter().position(|each| each == key),
            Keys::Many(keys) => keys.get_index_of(key),
        }
    }

    #[inline]
    pub fn get(&self, key: &Text) -> Option<&Value> {
        self.values.get(self.position(key)?)
    }

    /// The value of `key`, which is added as null if it is missing.
    pub fn entry(&mut self, key: &Text) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| {
            Rc::make_mut(&mut self.keys).push(key.clone());
            self.values.push(Value::Null);
            self.values.len() - 1
        });
        &mut self.values[position]
    }

    fn sorted(&self) -> (Vec<&Text>, Vec<&Value>) {
        let mut members = Vec::from_iter(self.iter());
        members.sort_unstable_by_key(|(key, _)| *key);
        members.into_iter().unzip()
    }
}

/// A repeated key keeps its first place and its last value.
impl FromIterator<(Text, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(members: I) -> Self {
        let members = members.into_iter();
        let count = members.size_hint().0;
        let keys = Keys::Few(Vec::with_capacity(count.min(MAX_SCANNED)));
        let mut object = Self { keys: keys.into(), values: Vec::with_capacity(count) };
        members.for_each(|(key, value)| *object.entry(&key) = value);
        object
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl Eq for Object {}

/// jq compares the sorted keys, and then the values in the order of those.
impl Ord for Object {
    fn cmp(&self, other: &Self) -> Ordering {
        if !Rc::ptr_eq(&self.keys, &other.keys) {
            return self.sorted().cmp(&other.sorted());
        }
        // With the same keys, the least key whose values differ decides, and that takes no sorting.
        let orders = self.iter().zip(&other.values).map(|((key, ours), theirs)| (key, ours.cmp(theirs)));
        orders.filter(|(_, order)| order.is_ne()).min().map_or(Ordering::Equal, |(_, order)| order)
    }
}

impl PartialOrd for Object {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
