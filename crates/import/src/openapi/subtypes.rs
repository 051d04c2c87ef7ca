//! Resolves discriminators: the subtypes of a schema, and the property value that selects each subtype.

use std::{collections::HashMap, ptr};

use indexmap::IndexMap;
use outrigger_formats::document::Node;

use super::{description::Description, merged::MergedSchema};

const MAX_SUBTYPES: usize = 500;
const MAX_VALUE_BYTES: usize = 200;

/// A document's named schemas and their inheritance through `allOf`.
pub(super) struct Hierarchy<'d> {
    description: &'d Description,
    by_name: HashMap<&'d str, &'d Node>,
    names: HashMap<*const Node, &'d str>,
    children: HashMap<*const Node, Vec<&'d Node>>,
}

pub(super) struct Discriminator<'d> {
    pub property: &'d str,
    pub subtypes: Vec<Subtype<'d>>,
    /// Whether the values are known to be exhaustive. Without a `mapping` they are the schemas' names, which
    /// generators write even when the service expects other values.
    pub is_complete: bool,
}

pub(super) struct Subtype<'d> {
    pub schema: &'d Node,
    /// The discriminator values that select this subtype. Empty if the document does not say.
    pub values: Vec<&'d str>,
}

impl<'d> Hierarchy<'d> {
    pub fn new(description: &'d Description) -> Self {
        let (by_name, names, children) = Default::default();
        let mut hierarchy = Self { description, by_name, names, children };
        for (name, schema) in description.named_schemas() {
            let schema = hierarchy.resolved(schema);
            hierarchy.by_name.entry(name).or_insert(schema);
            if hierarchy.names.contains_key(&ptr::from_ref(schema)) {
                continue;
            }
            hierarchy.names.insert(schema, name);
            for parent in schema.get("allOf").items().iter().filter(|part| part.has("$ref")) {
                let parent = hierarchy.resolved(parent);
                hierarchy.children.entry(parent).or_default().push(schema);
            }
        }
        hierarchy
    }

    /// The discriminator of `merged`, with the subtypes that a value of that schema can have.
    pub fn discriminator(&self, merged: &MergedSchema<'d>) -> Option<Discriminator<'d>> {
        let base = merged.part_with("discriminator")?;
        let (property, declared) = (property(base)?, base.get("discriminator"));
        let listed = merged.listed();
        let mut values = IndexMap::<*const Node, Subtype<'d>>::new();
        let mut add = |schema: &'d Node, value: Option<&'d str>| {
            values.entry(schema).or_insert(Subtype { schema, values: Vec::new() }).values.extend(value);
        };
        let family = if listed.is_empty() { self.descendants(base) } else { listed.clone() };
        family.into_iter().take(MAX_SUBTYPES + 1).for_each(|schema| add(self.resolved(schema), None));
        let mapping = declared.get("mapping").members();
        for (value, target) in mapping.clone().take(MAX_SUBTYPES + 1) {
            add(self.mapped(target), Some(value));
        }
        if listed.is_empty() {
            add(base, None);
        }

        let mut subtypes: Vec<Subtype<'d>> = values.into_values().collect();
        let is_too_much = |it: &Subtype<'_>| it.values.iter().any(|value| value.len() > MAX_VALUE_BYTES);
        if subtypes.len().max(mapping.len()) > MAX_SUBTYPES || subtypes.iter().any(is_too_much) {
            return None;
        }
        for subtype in subtypes.iter_mut().filter(|subtype| subtype.values.is_empty()) {
            subtype.values.extend(self.implied_value(subtype.schema));
        }
        // If the schema is itself a subtype, keep only that subtype and its descendants.
        let is_subtype =
            |part: &&Node| !ptr::eq(*part, base) && subtypes.iter().any(|it| ptr::eq(it.schema, *part));
        if let Some(own) = merged.parts().find(is_subtype) {
            let below = self.descendants(own);
            subtypes
                .retain(|it| ptr::eq(it.schema, own) || below.iter().any(|child| ptr::eq(*child, it.schema)));
        }
        let is_complete = mapping.len() > 0
            && !declared.has("defaultMapping")
            && subtypes.iter().all(|subtype| !subtype.values.is_empty());
        Some(Discriminator { property, subtypes, is_complete })
    }

    fn resolved(&self, schema: &'d Node) -> &'d Node {
        self.description.resolve(schema).unwrap_or(schema)
    }

    /// Resolves a `mapping` target, a reference or a schema name. An unresolved target accepts anything.
    fn mapped(&self, target: &'d Node) -> &'d Node {
        let found = target
            .text()
            .and_then(|text| self.description.target(text).ok().or_else(|| self.by_name.get(text).copied()));
        self.resolved(found.unwrap_or(target))
    }

    fn implied_value(&self, schema: &'d Node) -> Option<&'d str> {
        // A nested choice has no discriminator value of its own; only its branches do.
        if (schema.has("oneOf") || schema.has("anyOf")) && !schema.has("discriminator") {
            return None;
        }
        let extensions = ["x-discriminator-value", "x-ms-discriminator-value"];
        let stated = extensions.iter().find_map(|key| schema.get(key).text());
        stated
            .or_else(|| self.names.get(&ptr::from_ref(schema)).copied())
            .filter(|it| it.len() <= MAX_VALUE_BYTES)
    }

    fn descendants(&self, schema: &'d Node) -> Vec<&'d Node> {
        let mut found = IndexMap::from([(ptr::from_ref(schema), schema)]);
        let mut next = 0;
        while let Some((parent, _)) = found.get_index(next).filter(|_| found.len() <= MAX_SUBTYPES + 1) {
            let children = self.children.get(parent).into_iter().flatten().take(MAX_SUBTYPES + 1);
            found.extend(children.map(|child| (ptr::from_ref(*child), *child)));
            next += 1;
        }
        found.into_values().skip(1).collect()
    }
}

impl<'d> Discriminator<'d> {
    pub fn values(&self) -> Vec<&'d str> {
        self.subtypes.iter().flat_map(|subtype| subtype.values.iter().copied()).collect()
    }
}

/// The name of `schema`'s discriminator property. Swagger gives it as a bare string.
pub(super) fn property(schema: &Node) -> Option<&str> {
    let declared = schema.get("discriminator");
    let name = declared.text().or(declared.get("propertyName").text());
    name.filter(|name| (1..=200).contains(&name.len()) && *name != "$ref")
}
