//! Rewrites a schema into a form that every client and model API can load.
//!
//! One schema that an API cannot read fails all the tools of a request. The result never rejects a value that
//! the original accepts, and calls are still validated against the original.

use serde_json::{Map, Value, json};

use super::{
    keyword::is_whole,
    pattern::{self, Dialect},
    references::{SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS},
};

pub fn rewrite(schema: &mut Value, dialect: Dialect) {
    let mut pass = Pass { dialect, references_are_looser: false, saw_reference: false };
    // A `$ref` may point to a subschema that lost a pattern, which is known only after the first pass.
    if pass.rewrite(schema) && pass.saw_reference {
        pass.references_are_looser = true;
        pass.rewrite(schema);
    }
    expand_boolean_properties(schema);
}

struct Pass {
    dialect: Dialect,
    references_are_looser: bool,
    saw_reference: bool,
}

impl Pass {
    /// Returns whether the schema now accepts more values than before.
    fn rewrite(&mut self, schema: &mut Value) -> bool {
        let Some(schema) = schema.as_object_mut() else { return false };
        let mut looser = Vec::new();
        for (keyword, value) in schema.iter_mut() {
            let subschemas: Vec<_> = match value {
                Value::Object(named) if SCHEMA_MAP_KEYWORDS.contains(&keyword.as_str()) => {
                    named.values_mut().collect()
                }
                _ if !SUBSCHEMA_KEYWORDS.contains(&keyword.as_str()) => continue,
                Value::Array(list) => list.iter_mut().collect(),
                one => vec![one],
            };
            if subschemas.into_iter().fold(false, |any, subschema| self.rewrite(subschema) | any) {
                looser.push(keyword.clone());
            }
        }
        looser.iter().for_each(|keyword| make_room(schema, keyword));
        add_type(schema);
        if schema.get("type").is_some_and(|types| names_type(types, "array")) {
            schema.entry("items").or_insert_with(|| json!({}));
        }
        let refers = schema.contains_key("$ref");
        self.saw_reference |= refers;
        self.rewrite_patterns(schema) || !looser.is_empty() || (refers && self.references_are_looser)
    }

    /// Rewrites the patterns to portable syntax. Returns whether any had to be removed.
    fn rewrite_patterns(&self, schema: &mut Map<String, Value>) -> bool {
        let mut has_lost = false;
        if let Some(Value::String(text)) = schema.get_mut("pattern") {
            match pattern::portable(text, self.dialect) {
                Some(portable) => *text = portable,
                None => has_lost = schema.shift_remove("pattern").is_some(),
            }
        }
        if let Some(Value::Object(named)) = schema.get_mut("patternProperties") {
            let count = named.len();
            let all = std::mem::take(named).into_iter();
            named.extend(
                all.filter_map(|(text, schema)| Some((pattern::portable(&text, self.dialect)?, schema))),
            );
            if named.len() < count {
                schema.insert("additionalProperties".into(), true.into());
                has_lost = true;
            }
        }
        has_lost
    }
}

/// Removes or relaxes `keyword` where its loosened subschema would make the schema stricter, as under `not`.
fn make_room(schema: &mut Map<String, Value>, keyword: &str) {
    let dropped: &[&str] = match keyword {
        "not" => &["not"],
        "if" => &["if", "then", "else", "unevaluatedProperties", "unevaluatedItems"],
        "contains" => &["maxContains"],
        "oneOf" => {
            if let Some(branches) = schema.shift_remove("oneOf") {
                schema.entry("anyOf").or_insert(branches);
            }
            &[]
        }
        _ => &[],
    };
    schema.retain(|keyword, _| !dropped.contains(&keyword.as_str()));
}

/// Adds a missing `type` to an `enum` or `const`, inferred from its values.
fn add_type(schema: &mut Map<String, Value>) {
    let listed = schema.get("enum").and_then(Value::as_array).map(Vec::as_slice);
    let values =
        listed.or(schema.get("const").map(std::slice::from_ref)).filter(|_| !schema.contains_key("type"));
    let mut types = Vec::new();
    for name in values.into_iter().flatten().map(type_of) {
        if !types.contains(&name) {
            types.push(name);
        }
    }
    if types.contains(&"number") {
        types.retain(|name| *name != "integer");
    }
    match types[..] {
        [] => None,
        [one] => schema.shift_insert(0, "type".into(), one.into()),
        _ => schema.shift_insert(0, "type".into(), types.into()),
    };
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if is_whole(number) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Rewrites local references, for a schema that is written as a root but published as the property `name`.
pub fn rebase_references(schema: &mut Value, name: &str) {
    let keywords = match schema {
        Value::Array(list) => return list.iter_mut().for_each(|item| rebase_references(item, name)),
        // References below an `$id` start from there, wherever it is put.
        Value::Object(own)
            if own.get("$id").and_then(Value::as_str).is_some_and(|id| !id.starts_with('#')) =>
        {
            return;
        }
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref" | "$dynamicRef", Value::String(target)) if target == "#" || target.starts_with("#/") => {
                target.insert_str(1, &format!("/properties/{name}"));
            }
            ("const" | "enum" | "default" | "examples", _) => {}
            (keyword, Value::Object(named)) if SCHEMA_MAP_KEYWORDS.contains(&keyword) => {
                named.values_mut().for_each(|schema| rebase_references(schema, name));
            }
            (_, nested) => rebase_references(nested, name),
        }
    }
}

/// Writes the properties whose schema is `true` or `false` as objects, which is all that MCP allowed before
/// 2026-07-28. Returns whether there were any.
pub fn expand_boolean_properties(schema: &mut Value) -> bool {
    let mut has_changed = false;
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(_, property)| property.is_boolean()) {
        *property = if *property == true { json!({}) } else { json!({"not": {}}) };
        has_changed = true;
    }
    has_changed
}

pub fn names_type(types: &Value, wanted: &str) -> bool {
    types == wanted || types.as_array().is_some_and(|types| types.iter().any(|kind| kind == wanted))
}

/// Removes null from the schema of an argument for which null only means "omitted".
pub fn remove_null(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    for keyword in ["type", "enum", "anyOf", "oneOf"] {
        let Some(Value::Array(list)) = schema.get_mut(keyword) else { continue };
        let is_null = |item: &Value| match keyword {
            "type" => item == "null",
            "enum" => item.is_null(),
            _ => item["type"] == "null",
        };
        let count = list.len();
        if !list.iter().all(is_null) {
            list.retain(|item| !is_null(item));
        }
        if keyword.ends_with("Of") {
            list.iter_mut().for_each(remove_null);
        }
        match (keyword, &list[..]) {
            ("type", [one]) => {
                let one = one.clone();
                schema.insert("type".into(), one);
            }
            ("anyOf" | "oneOf", [Value::Object(only)]) if count > 1 => {
                let only = only.clone();
                let is_free = |(keyword, value): (&String, &Value)| {
                    keyword == "description" || schema.get(keyword).is_none_or(|own| own == value)
                };
                if only.iter().all(is_free) {
                    schema.shift_remove(keyword);
                    only.into_iter().for_each(|(keyword, value)| _ = schema.entry(keyword).or_insert(value));
                }
            }
            _ => {}
        }
    }
}
