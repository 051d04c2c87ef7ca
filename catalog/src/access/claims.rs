//! Matches the claims of a verified token.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Map, Value};

type Claims = Map<String, Value>;

/// The items of a list, or else the value itself.
pub fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

/// The values of the claim `name`. A dotted name reaches into objects, unless a claim has that very
/// name, as URL-shaped ones do.
pub fn values<'a>(claims: &'a Claims, name: &str) -> Vec<Cow<'a, str>> {
    let nested = || {
        let (first, rest) = name.split_once('.')?;
        rest.split('.').try_fold(claims.get(first)?, |value, key| value.get(key))
    };
    match claims.get(name).or_else(nested) {
        // RFC 8693 writes a list of scopes as one string.
        Some(Value::String(scopes)) if matches!(name, "scope" | "scp") => {
            scopes.split(' ').map(Cow::from).collect()
        }
        found => found.into_iter().flat_map(each).filter_map(scalar).collect(),
    }
}

fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Rules, filed under the first value that each requires, so that a token meets only likely ones.
#[derive(Clone, Debug)]
pub struct Index<T> {
    rules: Vec<(Vec<(String, String)>, T)>,
    by_first: HashMap<String, HashMap<String, Vec<usize>>>,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { rules: Vec::new(), by_first: HashMap::new() }
    }
}

impl<T> Index<T> {
    pub fn insert(&mut self, wanted: &Claims, item: T) -> Result<(), String> {
        let mut required = Vec::new();
        for (name, value) in wanted {
            flatten(name.clone(), value, &mut required)?;
        }
        let (name, value) = required.first().cloned().ok_or("name at least one claim")?;
        self.by_first.entry(name).or_default().entry(value).or_default().push(self.rules.len());
        self.rules.push((required, item));
        Ok(())
    }

    /// The items whose claims the token has, in the order they were inserted.
    pub fn matching<'a>(&'a self, claims: &'a Claims) -> impl Iterator<Item = &'a T> {
        let mut likely: Vec<usize> = (self.by_first.iter())
            .flat_map(|(name, by_value)| {
                values(claims, name).into_iter().filter_map(|value| by_value.get(&*value))
            })
            .flatten()
            .copied()
            .collect();
        likely.sort_unstable();
        likely.dedup();
        let has =
            |(name, wanted): &(String, String)| values(claims, name).iter().any(|value| value == wanted);
        let rules = likely.into_iter().map(|index| &self.rules[index]);
        rules.filter(move |(required, _)| required.iter().all(has)).map(|(_, item)| item)
    }
}

fn flatten(name: String, value: &Value, required: &mut Vec<(String, String)>) -> Result<(), String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().try_for_each(|(key, value)| flatten(format!("{name}.{key}"), value, required))
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().try_for_each(|item| flatten(name.clone(), item, required))
        }
        _ => {
            let wanted =
                scalar(value).ok_or_else(|| format!("the claim {name:?} needs a value"))?.into_owned();
            required.push((name, wanted));
            Ok(())
        }
    }
}
