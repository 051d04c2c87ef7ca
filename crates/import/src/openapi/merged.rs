//! A merged view of one level of a schema, with its `$ref` and `allOf` resolved.

use std::{collections::HashSet, ptr};

use indexmap::IndexMap;
use outrigger_formats::document::Node;

use super::{SkipReason, description::Description};

const MAX_PARTS: usize = 256;

/// The schemas that all apply to one value. Where they disagree, the outermost wins.
#[derive(Clone, Default)]
pub(super) struct MergedSchema<'d> {
    parts: Vec<&'d Node>,
}

impl<'d> MergedSchema<'d> {
    pub fn of(description: &'d Description, sources: &[&'d Node]) -> Result<Self, SkipReason> {
        let mut parts: Vec<&Node> = Vec::new();
        let mut pending: Vec<&Node> = sources.iter().rev().copied().collect();
        while let Some(part) = pending.pop() {
            if !part.is_map() || parts.iter().any(|known| ptr::eq(*known, part)) {
                continue;
            }
            parts.push(part);
            if let [only] = alternatives(part)[..] {
                pending.push(only);
            }
            pending.extend(part.get("allOf").one_or_many().iter().rev());
            if let Some(reference) = part.get("$ref").text().or(part.get("$dynamicRef").text()) {
                pending.push(description.target(reference)?);
            }
            if parts.len() + pending.len() > MAX_PARTS {
                return Err(SkipReason::TooLarge);
            }
        }
        Ok(Self { parts })
    }

    /// The keyword's outermost value, or null.
    pub fn get(&self, keyword: &str) -> &'d Node {
        self.parts.iter().map(|part| part.get(keyword)).find(|value| !value.is_null()).unwrap_or(&Node::Null)
    }

    pub fn has(&self, keyword: &str) -> bool {
        !self.get(keyword).is_null()
    }

    pub fn parts(&self) -> impl Iterator<Item = &'d Node> {
        self.parts.iter().copied()
    }

    /// The outermost part that has `keyword`.
    pub fn part_with(&self, keyword: &str) -> Option<&'d Node> {
        self.parts().find(|part| part.has(keyword))
    }

    /// Removes the parts shared with `base`, leaving what this schema adds.
    pub fn without(mut self, base: &Self) -> Self {
        self.parts.retain(|part| !base.parts().any(|known| ptr::eq(known, *part)));
        self
    }

    /// The non-null branches of the outermost `oneOf` or `anyOf`.
    pub fn listed(&self) -> Vec<&'d Node> {
        let only = || self.part_with("discriminator").map(alternatives).unwrap_or_default();
        self.choices().next().map_or_else(only, |(_, branches)| branches)
    }

    /// The schemas that apply only under a condition.
    pub fn conditionals(&self) -> impl Iterator<Item = &'d Node> {
        let dependents = self.schemas("dependentSchemas").into_iter().flat_map(Node::members);
        [self.schemas("then"), self.schemas("else")].into_iter().flatten().chain(dependents.map(|(_, it)| it))
    }

    /// Each part's value for a keyword that holds a schema.
    pub fn schemas(&self, keyword: &str) -> Vec<&'d Node> {
        self.parts.iter().map(|part| part.get(keyword)).filter(|value| value.is_map()).collect()
    }

    /// Each property with the schemas that apply to it.
    pub fn properties(&self) -> IndexMap<&'d str, Vec<&'d Node>> {
        let mut properties = IndexMap::<_, Vec<_>>::new();
        for (name, schema) in self.parts.iter().flat_map(|part| part.get("properties").members()) {
            properties.entry(name).or_default().push(schema);
        }
        properties
    }

    pub fn required(&self) -> HashSet<&'d str> {
        self.parts.iter().flat_map(|part| part.get("required").items()).filter_map(Node::text).collect()
    }

    /// The parts that offer a choice of two or more schemas besides null.
    pub fn choices(&self) -> impl Iterator<Item = (&'d Node, Vec<&'d Node>)> {
        self.parts.iter().map(|part| (*part, alternatives(part))).filter(|(_, branches)| branches.len() > 1)
    }

    /// The parts that have subschemas. Finding the same parts nested inside them means recursion.
    pub fn identity(&self) -> Vec<*const Node> {
        let keywords = ["properties", "items", "prefixItems", "additionalProperties", "discriminator"];
        let nests =
            |part: &Node| keywords.iter().any(|keyword| part.has(keyword)) || alternatives(part).len() > 1;
        self.parts.iter().filter(|part| nests(part)).map(|part| ptr::from_ref(*part)).collect()
    }

    /// The number of entries visited when this schema is read, as an estimate of the cost.
    pub fn breadth(&self) -> usize {
        let lists = |part: &Node| part.get("required").items().len() + branches(part).len();
        self.parts.iter().map(|part| 1 + part.get("properties").members().len() + lists(part)).sum()
    }

    pub fn is_nullable(&self) -> bool {
        self.parts.iter().any(|part| {
            part.get("nullable").is_true()
                || part.get("x-nullable").is_true()
                || part.get("type").items().iter().any(names_null)
                || branches(part).iter().any(only_null)
        })
    }

    pub fn is_read_only(&self) -> bool {
        self.get("readOnly").is_true()
    }

    /// The allowed JSON types, without the null that `is_nullable` adds. An empty list means any type.
    pub fn types(&self) -> Vec<&'static str> {
        if self.get("x-kubernetes-int-or-string").is_true()
            || self.get("format").text() == Some("int-or-string")
        {
            return vec!["integer", "string"];
        }
        let declared = self.get("type").one_or_many().iter().take(16).filter(|name| !names_null(name));
        let known: Option<Vec<_>> = declared.map(|name| json_type(name.text()?)).collect();
        match known {
            Some(mut types) if !types.is_empty() => {
                types.sort_unstable();
                types.dedup();
                types
            }
            _ if self.has("properties") || self.get("additionalProperties").is_map() => vec!["object"],
            _ if self.has("items") || self.has("prefixItems") => vec!["array"],
            _ if names_null(self.get("type")) && self.has("type") => vec!["null"],
            _ => Vec::new(),
        }
    }

    pub fn is(&self, json_type: &str) -> bool {
        self.types() == [json_type]
    }

    /// Whether the value is raw bytes. A base64 string does not count, since it is sent as text.
    pub fn is_file(&self) -> bool {
        self.get("type").text().is_some_and(|name| name.eq_ignore_ascii_case("file"))
            || self.get("format").text() == Some("binary")
            || (self.has("contentMediaType") && !self.has("contentEncoding") && !self.has("contentSchema"))
    }
}

fn branches(part: &Node) -> &[Node] {
    if part.has("oneOf") { part.get("oneOf").items() } else { part.get("anyOf").items() }
}

fn alternatives(part: &Node) -> Vec<&Node> {
    branches(part).iter().filter(|branch| !only_null(branch)).collect()
}

/// `{nullable: true}` alone is how OpenAPI 3.0 generators write the null type.
fn only_null(branch: &Node) -> bool {
    branch.get("type").text() == Some("null")
        || (branch.members().len() == 1 && branch.get("nullable").is_true())
}

/// YAML reads an unquoted `null` in a list of types as no value.
fn names_null(name: &Node) -> bool {
    name.is_null() || name.text() == Some("null")
}

fn json_type(name: &str) -> Option<&'static str> {
    let spellings: [&[&str]; 6] = [
        &["string", "file", "date", "datetime", "date-time", "uuid"],
        &["integer", "int", "long", "int32", "int64"],
        &["number", "float", "double", "decimal"],
        &["boolean", "bool"],
        &["array", "list"],
        &["object", "map"],
    ];
    let words = spellings.iter().find(|words| words.iter().any(|word| word.eq_ignore_ascii_case(name)))?;
    Some(words[0])
}
