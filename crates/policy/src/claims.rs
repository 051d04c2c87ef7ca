//! Matches the claims of a verified token.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Map, Value};

use super::Client;

pub type Claims = Map<String, Value>;

/// The claims in which issuers list a token's scopes.
pub const SCOPES: [&str; 2] = ["scope", "scp"];

pub fn is_scope(name: &str) -> bool {
    SCOPES.contains(&name)
}

/// The items of a list, or else the value itself.
pub fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

/// The claim at a dotted path. A key may contain dots too, as a URL or a Keycloak client id does, so the
/// longest key through which the path resolves wins.
fn find<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        let mut dots = path.rmatch_indices('.');
        dots.find_map(|(dot, _)| find(claims.get(&path[..dot])?.as_object()?, &path[dot + 1..]))
    })
}

pub fn values<'a>(claims: &'a Claims, name: &str) -> Vec<Cow<'a, str>> {
    match find(claims, name) {
        // RFC 8693 writes a list of scopes as one string.
        Some(Value::String(scopes)) if is_scope(name) => scopes.split(' ').map(Cow::from).collect(),
        found => found.into_iter().flat_map(each).filter_map(scalar).collect(),
    }
}

/// A token's `sub`. Some issuers write it as a number.
pub fn subject(claims: &Claims) -> Option<String> {
    match claims.get("sub")? {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn has_all(claims: &Claims, required: &[(String, String)]) -> bool {
    required.iter().all(|(name, wanted)| values(claims, name).iter().any(|value| value == wanted))
}

fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Claim matchers, indexed by their first required value, so that a token is tested against only a few.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    rules: Vec<(Vec<(String, String)>, Client)>,
    by_first: HashMap<String, HashMap<String, Vec<usize>>>,
}

impl Index {
    pub fn insert(&mut self, wanted: &Claims, client: Client) -> Result<(), String> {
        let required = required(wanted)?;
        let (name, value) = required[0].clone();
        self.by_first.entry(name).or_default().entry(value).or_default().push(self.rules.len());
        self.rules.push((required, client));
        Ok(())
    }

    /// Each client, with the claims and values that it requires.
    pub fn rules(&self) -> impl Iterator<Item = &(Vec<(String, String)>, Client)> {
        self.rules.iter()
    }

    /// The clients whose claims the token has, in the order they were inserted.
    pub fn matching<'a>(&'a self, claims: &'a Claims) -> impl Iterator<Item = &'a Client> {
        let mut likely = Vec::<usize>::new();
        for (name, by_value) in &self.by_first {
            likely.extend(values(claims, name).iter().filter_map(|value| by_value.get(&**value)).flatten());
        }
        likely.sort_unstable();
        likely.dedup();
        let rules = likely.into_iter().map(|index| &self.rules[index]);
        rules.filter(move |(required, _)| has_all(claims, required)).map(|(_, client)| client)
    }
}

/// Each claim's dotted name with a value that it must have. There is at least one.
pub fn required(wanted: &Claims) -> Result<Vec<(String, String)>, String> {
    let mut required = Vec::new();
    wanted.iter().try_for_each(|(name, value)| flatten(name.clone(), value, &mut required))?;
    if required.is_empty() { Err("name at least one claim".into()) } else { Ok(required) }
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
            let wanted = scalar(value).ok_or_else(|| format!("the claim {name:?} needs a value"))?;
            required.push((name, wanted.into_owned()));
            Ok(())
        }
    }
}
