//! Resolves a `$ref` within its own schema document.

use std::{collections::HashMap, rc::Rc};

use serde_json::Value;
use url::Url;

use super::draft::Draft;

/// The keywords that hold a schema or a list of schemas, and those that hold schemas by name.
pub const SUBSCHEMA_KEYWORDS: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
pub const SCHEMA_MAP_KEYWORDS: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/// Each `$id` is resolved against the enclosing one, so a long URI would be copied many times.
const MAX_URI_BYTES: usize = 1000;

pub type Base = Rc<Url>;

pub struct References<'s> {
    pub root: Base,
    /// The subschemas that have an `$id` or an anchor, by URI and anchor.
    named: HashMap<(Base, &'s str), &'s Value>,
    bases: HashMap<*const Value, Base>,
    draft: Draft,
}

impl<'s> References<'s> {
    pub fn index(schema: &'s Value, draft: Draft) -> Self {
        let root = Rc::new(Url::parse("json-schema:///").expect("it is a URL"));
        let named = HashMap::from([((root.clone(), ""), schema)]);
        let mut references = Self { root: root.clone(), named, bases: HashMap::new(), draft };
        references.add(schema, &root);
        references.root = references.base_of(schema, &root);
        references
    }

    fn add(&mut self, schema: &'s Value, outer: &Base) {
        let Some(keywords) = schema.as_object() else { return };
        let mut base = outer.clone();
        // Before 2019-09 an id beside a `$ref` is ignored, but authors expect the root's id to count.
        let is_hidden = self.draft < Draft::V2019 && keywords.contains_key("$ref") && !self.bases.is_empty();
        let id = schema[if self.draft == Draft::V4 { "id" } else { "$id" }].as_str().filter(|_| !is_hidden);
        if let Some((own, anchor)) = id.and_then(|id| join(outer, id)) {
            base = own;
            self.named.entry((base.clone(), anchor)).or_insert(schema);
            self.bases.insert(schema, base.clone());
        }
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$anchor" | "$dynamicAnchor", Value::String(anchor)) => {
                    self.named.insert((base.clone(), anchor), schema);
                }
                (keyword, Value::Object(named)) if SCHEMA_MAP_KEYWORDS.contains(&keyword) => {
                    named.values().for_each(|schema| self.add(schema, &base))
                }
                (keyword, _) if !SUBSCHEMA_KEYWORDS.contains(&keyword) => {}
                (_, Value::Array(list)) => list.iter().for_each(|schema| self.add(schema, &base)),
                _ => self.add(value, &base),
            }
        }
    }

    pub fn base_of(&self, schema: &Value, outer: &Base) -> Base {
        self.bases.get(&std::ptr::from_ref(schema)).unwrap_or(outer).clone()
    }

    pub fn resolve(&self, base: &Base, reference: &'s str) -> Option<(&'s Value, Base)> {
        let (base, fragment) = join(base, reference)?;
        let fragment_text = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        let target = if fragment_text.starts_with('/') {
            self.named.get(&(base.clone(), ""))?.pointer(&fragment_text)?
        } else {
            self.named.get(&(base.clone(), fragment))?
        };
        Some((target, base))
    }

    /// Resolves a dynamic reference to the root's anchor of the same name if there is one, which is how a
    /// schema extends another. Anchors in intermediate schema resources are not searched.
    pub fn resolve_dynamic(&self, base: &Base, reference: &'s str) -> Option<(&'s Value, Base)> {
        let anchor = reference.split_once('#').unwrap_or_default().1;
        let is_dynamic = |(target, _): &(&Value, Base)| match anchor {
            "" => target["$recursiveAnchor"] == true,
            _ => target["$dynamicAnchor"] == anchor,
        };
        let nearest = self.resolve(base, reference)?;
        let outermost = self.named.get(&(self.root.clone(), anchor)).map(|it| (*it, self.root.clone()));
        outermost.filter(|it| is_dynamic(it) && is_dynamic(&nearest)).or(Some(nearest))
    }
}

fn join<'r>(base: &Base, reference: &'r str) -> Option<(Base, &'r str)> {
    match reference.split_once('#').unwrap_or((reference, "")) {
        ("", fragment) => Some((base.clone(), fragment)),
        (uri, fragment) => {
            Some((base.join(uri).ok().filter(|it| it.as_str().len() <= MAX_URI_BYTES)?.into(), fragment))
        }
    }
}
