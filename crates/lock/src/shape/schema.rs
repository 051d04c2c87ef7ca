//! Reads the shape that a JSON Schema describes.

use std::{
    hash::{Hash, Hasher},
    ptr,
};

use outrigger_formats::document::{self, Node, Slips};
use serde_json::Value;

use super::{Kinds, Part, Shape, explore};

/// A schema, which is identified by its address in the document.
#[derive(Clone, Copy)]
struct Schema<'d>(&'d Node);

impl Shape {
    /// `target` finds the schema that a `$ref` names.
    pub fn of_schema<'d>(schema: &'d Node, target: impl Fn(&str) -> Option<&'d Node>) -> Self {
        explore(Schema(schema), |Schema(schema)| parts(schema, &target))
    }

    /// The shape of a schema that refers only to parts of itself, as an MCP tool's does.
    pub(crate) fn of_json_schema(schema: &Value) -> Self {
        let documents = document::read(&schema.to_string(), Slips::Forgive).unwrap_or_default();
        let root = documents.first().unwrap_or(&Node::Null);
        Self::of_schema(root, |reference| root.pointer(reference.strip_prefix('#')?))
    }
}

fn parts<'d>(schema: &'d Node, target: impl Fn(&str) -> Option<&'d Node>) -> Vec<Part<'d, Schema<'d>>> {
    let types = schema.get("type").one_or_many().iter().filter_map(Node::text);
    let kinds = types.filter_map(|name| Kinds::named(if name == "integer" { "number" } else { name }));
    let subschemas = |key| schema.get(key).one_or_many().iter().filter(|it| it.is_map()).map(Schema);
    let referred = schema.get("$ref").text().and_then(target).map(Schema);
    let others = ["allOf", "anyOf", "oneOf", "then", "else"].into_iter().flat_map(subschemas).chain(referred);
    let fields = schema.get("properties").members().filter(|(_, field)| !field.get("writeOnly").is_true());
    kinds
        .map(Part::Kind)
        .chain(fields.map(|(name, field)| Part::Field(name, Schema(field))))
        .chain(subschemas("additionalProperties").map(Part::AnyField))
        .chain(["items", "prefixItems"].into_iter().flat_map(subschemas).map(Part::Items))
        .chain(others.map(Part::Also))
        .collect()
}

impl PartialEq for Schema<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Schema<'_> {}

impl Hash for Schema<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}
