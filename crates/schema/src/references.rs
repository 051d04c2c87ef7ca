//! Resolves a `$ref` within its own schema document.

use std::{cell::LazyCell, collections::HashMap, rc::Rc};

use indexmap::IndexMap;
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
/// A dynamic anchor that several resources declare takes an entry in every subschema's [`Scope`].
const MAX_SHARED_ANCHORS: usize = 16;

pub type Base = Rc<Url>;

/// The dynamic scope: for each dynamic anchor that several resources declare, the index of the outermost
/// declaration on the way to a subschema.
pub type Scope = Vec<Option<usize>>;

/// A subschema and its base URI.
type Target<'s> = (&'s Value, Base);

/// The subschemas that declare one dynamic anchor, by the root of their resource.
type Declarations<'s> = IndexMap<*const Value, Target<'s>>;

pub struct References<'s> {
    pub root: Base,
    /// The subschemas that have an `$id` or an anchor, by URI and anchor.
    named: HashMap<(Base, &'s str), &'s Value>,
    bases: HashMap<*const Value, Base>,
    /// The dynamic anchors that several resources declare. A `$recursiveAnchor` has the empty name.
    shared: IndexMap<&'s str, Declarations<'s>>,
    draft: Draft,
}

impl<'s> References<'s> {
    pub fn index(schema: &'s Value, draft: Draft) -> Result<Self, String> {
        let root = Rc::new(Url::parse("json-schema:///").expect("it is a URL"));
        let named = HashMap::from([((root.clone(), ""), schema)]);
        let mut references =
            Self { root: root.clone(), named, bases: HashMap::new(), shared: IndexMap::new(), draft };
        references.add(schema, &root);
        references.root = references.base_of(schema, &root);
        references.shared.retain(|_, declarations| declarations.len() > 1);
        if references.shared.len() > MAX_SHARED_ANCHORS {
            return Err(format!(
                "schema: declares more than {MAX_SHARED_ANCHORS} dynamic anchors more than once"
            ));
        }
        Ok(references)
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
                ("$anchor", Value::String(anchor)) => {
                    self.named.insert((base.clone(), anchor), schema);
                }
                ("$dynamicAnchor", Value::String(anchor)) => {
                    self.named.insert((base.clone(), anchor), schema);
                    self.declare(anchor, schema, &base);
                }
                ("$recursiveAnchor", Value::Bool(true))
                    if self.resource(&base) == Some(std::ptr::from_ref(schema)) =>
                {
                    self.declare("", schema, &base)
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

    fn declare(&mut self, anchor: &'s str, schema: &'s Value, base: &Base) {
        if let Some(resource) = self.resource(base) {
            self.shared.entry(anchor).or_default().insert(resource, (schema, base.clone()));
        }
    }

    /// The address of the root of the resource that `base` names.
    fn resource(&self, base: &Base) -> Option<*const Value> {
        self.named.get(&(base.clone(), "")).map(|root| std::ptr::from_ref(*root))
    }

    /// The scope after entering the resource `base` from `outer`.
    pub fn enter(&self, outer: &[Option<usize>], base: &Base) -> Scope {
        let resource = LazyCell::new(|| self.resource(base));
        let outermost = |(index, declarations): (usize, &Declarations<'_>)| {
            outer.get(index).copied().flatten().or_else(|| declarations.get_index_of(resource.as_ref()?))
        };
        self.shared.values().enumerate().map(outermost).collect()
    }

    pub fn base_of(&self, schema: &Value, outer: &Base) -> Base {
        self.bases.get(&std::ptr::from_ref(schema)).unwrap_or(outer).clone()
    }

    pub fn resolve(&self, base: &Base, reference: &'s str) -> Option<Target<'s>> {
        let (base, fragment) = join(base, reference)?;
        let fragment_text = percent_encoding::percent_decode_str(fragment).decode_utf8().ok()?;
        let target = if fragment_text.starts_with('/') {
            self.named.get(&(base.clone(), ""))?.pointer(&fragment_text)?
        } else {
            self.named.get(&(base.clone(), fragment))?
        };
        Some((target, base))
    }

    /// Resolves like a `$ref`, but if the target is a dynamic anchor, goes to its outermost declaration.
    pub fn resolve_dynamic(&self, base: &Base, scope: &Scope, reference: &'s str) -> Option<Target<'s>> {
        let (target, base) = self.resolve(base, reference)?;
        let outermost = || {
            let (index, _, declarations) =
                self.shared.get_full(reference.split_once('#').unwrap_or_default().1)?;
            let is_dynamic = declarations.contains_key(&self.resource(&base)?);
            scope[index].filter(|_| is_dynamic).map(|outermost| declarations[outermost].clone())
        };
        outermost().or(Some((target, base.clone())))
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
