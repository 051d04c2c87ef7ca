//! Inlines a schema's `$ref`s, within a size budget.
//!
//! A schema that is truncated, for recursion or for size, keeps its type and accepts any content. That is
//! also why `oneOf` becomes `anyOf` and `not` is dropped: under either keyword, a looser subschema could make
//! the whole schema stricter.

mod choice;

use outrigger_formats::{document::Node, excerpt};
use serde_json::{Map, Value, json};

use super::{
    SkipReason,
    description::Description,
    keywords::{self, Patterns},
    merged::MergedSchema,
    subtypes::{Discriminator, Hierarchy},
    warnings::BoundedWarnings,
};

pub(super) const MAX_TOOL_BYTES: usize = 1 << 20;
/// One tool's budget for the schemas nested below the top level of its arguments.
const MAX_NESTED_BYTES: usize = 32 << 10;
/// Budgets for a whole document: the bytes that its tools keep, and all bytes written, even if discarded.
const MAX_KEPT_BYTES: usize = 32 << 20;
const MAX_WRITTEN_BYTES: usize = 256 << 20;
/// The maximum schema depth. Unlike `Detail::levels`, it also counts arrays and choices.
const MAX_NESTING: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 2000;

pub(super) type Schema = Map<String, Value>;

/// How many levels of properties are written out, and how many of those get descriptions and examples.
#[derive(Clone, Copy)]
struct Detail {
    levels: usize,
    described: usize,
    /// Whether the subtypes of a discriminator are written out.
    subtypes: bool,
}

/// The `(levels, described)` pairs of `Detail`, tried in order until a tool's schemas fit the budget.
const DETAILS: [(usize, usize); 9] =
    [(12, 12), (12, 1), (8, 0), (6, 0), (4, 0), (3, 0), (2, 0), (1, 0), (0, 0)];

/// Inlines the schemas of one document.
pub(super) struct Inliner<'d> {
    description: &'d Description,
    patterns: Patterns,
    hierarchy: Hierarchy<'d>,
    pub unresolved: BoundedWarnings,
    kept_bytes: usize,
    written_bytes: usize,
}

/// One attempt to write a tool's schemas at a given detail. Its methods return `None` once over budget.
struct Attempt<'a, 'd> {
    inliner: &'a mut Inliner<'d>,
    detail: Detail,
    ancestors: Vec<Vec<*const Node>>,
    /// How many choices enclose the schema that is being written.
    choices: usize,
    has_subtypes: bool,
    bytes: usize,
    nested_bytes: usize,
}

impl<'d> Inliner<'d> {
    pub fn new(description: &'d Description) -> Self {
        let (patterns, unresolved) = Default::default();
        let hierarchy = Hierarchy::new(description);
        Self { description, patterns, hierarchy, unresolved, kept_bytes: 0, written_bytes: 0 }
    }

    /// A schema for each of a tool's arguments, in as much detail as fits.
    pub fn inline(&mut self, arguments: &[&MergedSchema<'d>]) -> Result<Vec<Schema>, SkipReason> {
        let details = |subtypes| DETAILS.map(|(levels, described)| Detail { levels, described, subtypes });
        let with_subtypes = details(true).into_iter().filter(|detail| detail.levels > 0);
        let mut has_subtypes = false;
        for detail in with_subtypes.chain(details(false)) {
            // If the schemas have no subtypes, retrying the same depth without them would fail again.
            if !detail.subtypes && !has_subtypes && detail.levels > 0 {
                continue;
            }
            let mut attempt = Attempt {
                inliner: self,
                detail,
                ancestors: Vec::new(),
                choices: 0,
                has_subtypes: false,
                bytes: 0,
                nested_bytes: 0,
            };
            if let Some(schemas) = arguments.iter().map(|merged| attempt.schema(merged, 0, &[])).collect() {
                self.kept_bytes += attempt.bytes;
                return Ok(schemas);
            }
            has_subtypes |= attempt.has_subtypes;
        }
        Err(SkipReason::TooLarge)
    }

    /// Charges the document's budget for memory that a tool holds outside its schemas.
    pub fn keep(&mut self, bytes: usize) {
        self.kept_bytes += bytes;
    }

    pub fn is_exhausted(&self) -> bool {
        self.kept_bytes > MAX_KEPT_BYTES || self.written_bytes > MAX_WRITTEN_BYTES
    }

    pub fn discriminator(&mut self, merged: &MergedSchema<'d>) -> Option<Discriminator<'d>> {
        merged.part_with("discriminator")?;
        let discriminator = self.hierarchy.discriminator(merged);
        self.written_bytes += 16 * discriminator.as_ref().map_or(1000, |it| it.subtypes.len());
        discriminator
    }

    /// Resolves a field's schema. If that fails, the field accepts anything, so its operation stays usable.
    pub fn field(&mut self, sources: &[&'d Node]) -> MergedSchema<'d> {
        let merged = MergedSchema::of(self.description, sources).unwrap_or_else(|reason| {
            self.unresolved.add(format!("a field accepts any value, because {reason}"));
            MergedSchema::default()
        });
        self.written_bytes += 16 * merged.breadth();
        merged
    }
}

impl<'d> Attempt<'_, 'd> {
    fn spend(&mut self, bytes: usize, level: usize) -> Option<()> {
        self.bytes += bytes;
        self.nested_bytes += if level > 0 || self.choices > 0 { bytes } else { 0 };
        self.inliner.written_bytes += bytes;
        let fits = self.bytes <= MAX_TOOL_BYTES && self.nested_bytes <= MAX_NESTED_BYTES;
        (fits && !self.inliner.is_exhausted()).then_some(())
    }

    /// `chosen` holds the choices already expanded for this same value. They are not expanded again, since a
    /// subtype often extends the very schema that lists it.
    fn schema(&mut self, merged: &MergedSchema<'d>, level: usize, chosen: &[&'d Node]) -> Option<Schema> {
        let types = merged.types();
        let mut schema = self.own_keywords(merged, &types, level);
        self.spend(serde_json::to_string(&schema).ok()?.len(), level)?;

        let identity = merged.identity();
        if !self.ancestors.contains(&identity) && self.ancestors.len() < MAX_NESTING {
            self.ancestors.push(identity);
            if types.contains(&"array") {
                schema.insert("items".into(), self.items(merged, level)?.into());
            }
            if types.contains(&"object") && level < self.detail.levels {
                self.add_members(&mut schema, merged, level + 1, chosen.is_empty())?;
            }
            if self.detail.levels > 0 {
                self.choices += 1;
                self.add_branches(&mut schema, merged, level, chosen)?;
                self.choices -= 1;
            }
            self.ancestors.pop();
        } else if types.contains(&"array") {
            // Some models' APIs refuse an array without `items`.
            schema.insert("items".into(), json!({}));
        }
        if merged.is_nullable() {
            admit_null(&mut schema);
        }
        Some(schema)
    }

    fn own_keywords(&mut self, merged: &MergedSchema<'d>, types: &[&str], level: usize) -> Schema {
        let mut schema = Schema::new();
        match types {
            [] => None,
            [one] => schema.insert("type".into(), (*one).into()),
            several => schema.insert("type".into(), several.into()),
        };
        if level <= self.detail.described {
            schema.extend(prose(merged).map(|text| ("description".into(), text.into())));
            schema.extend(keywords::samples(merged, types));
        }
        schema.extend(keywords::constraints(merged, types, &mut self.inliner.patterns));
        // Describe the media type and encoding in prose: as keywords they make the sidecar decode the text.
        if let Some(how) = content(merged).filter(|_| level <= self.detail.described) {
            let what = schema.get("description").and_then(Value::as_str).map(|it| format!("{it}\n"));
            schema.insert("description".into(), (what.unwrap_or_default() + &how).into());
        }
        if merged.get("deprecated").is_true() {
            schema.insert("deprecated".into(), true.into());
        }
        schema
    }

    fn items(&mut self, merged: &MergedSchema<'d>, level: usize) -> Option<Schema> {
        // With a tuple's `prefixItems`, `items` applies only to the remaining items.
        let sources = if merged.has("prefixItems") { Vec::new() } else { merged.schemas("items") };
        let item = self.inliner.field(&sources);
        let mut schema = match tuple(merged) {
            Some(places) => self.any_of(places, level)?,
            None => self.schema(&item, level, &[])?,
        };
        // Swagger generators put the items' enum on the array.
        if let Some(values) = keywords::enumeration(merged, &item.types()).filter(|_| merged.is("array")) {
            let values = Value::from(values);
            self.spend(values.to_string().len(), level)?;
            schema.entry("enum").or_insert(values);
        }
        Some(schema)
    }

    fn add_members(
        &mut self,
        schema: &mut Schema,
        merged: &MergedSchema<'d>,
        level: usize,
        alone: bool,
    ) -> Option<()> {
        let (demanded, declared) = (merged.required(), merged.properties());
        let (mut properties, mut required) = (Schema::new(), Vec::new());
        for (&name, sources) in &declared {
            let property = self.inliner.field(sources);
            // Strict clients mistake a property named `$ref` for a reference.
            if !property.is_read_only() && name != "$ref" {
                self.spend(name.len() + 4, level)?;
                properties.insert(name.into(), self.schema(&property, level, &[])?.into());
                required.extend(demanded.get(name).copied());
            }
        }
        let complete = alone && properties.len() == declared.len() && !has_unlisted_members(merged);
        if !properties.is_empty() {
            schema.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        let others = match merged.get("additionalProperties") {
            _ if !complete => return Some(()),
            Node::Bool(allowed) => Value::Bool(*allowed),
            others @ Node::Map(_) => {
                let others = self.inliner.field(&[others]);
                self.schema(&others, level, &[])?.into()
            }
            _ => return Some(()),
        };
        schema.insert("additionalProperties".into(), others);
        Some(())
    }
}

/// Whether a valid object may have members that neither `properties` nor `additionalProperties` describes.
fn has_unlisted_members(merged: &MergedSchema<'_>) -> bool {
    merged.has("patternProperties") || merged.has("discriminator") || merged.choices().next().is_some()
}

/// The schema for each position of a tuple, if the tuple allows no further items.
fn tuple<'d>(merged: &MergedSchema<'d>) -> Option<&'d [Node]> {
    let places = merged.get(if merged.has("prefixItems") { "prefixItems" } else { "items" }).items();
    let is_closed = merged.get("maxItems").text() == Some(&places.len().to_string())
        || merged.get("items").flag() == Some(false);
    (is_closed && !places.is_empty()).then_some(places)
}

/// A sentence that describes a string's `contentMediaType` and `contentEncoding`.
fn content(merged: &MergedSchema<'_>) -> Option<String> {
    let text = |keyword| merged.get(keyword).text().map(|text| excerpt(text, 100));
    match (text("contentMediaType"), text("contentEncoding")) {
        (Some(media), Some(encoding)) => Some(format!("Holds {media}, in {encoding}.")),
        (None, Some(encoding)) => Some(format!("In {encoding}.")),
        (Some(media), None) => Some(format!("Holds {media}, as text.")),
        (None, None) => None,
    }
}

fn prose(merged: &MergedSchema<'_>) -> Option<String> {
    // A short title is just a class or field name. A longer one may be a comment from a protobuf generator.
    let title = || merged.get("title").text().filter(|title| title.split_whitespace().nth(3).is_some());
    merged.get("description").text().or_else(title).and_then(short_prose)
}

pub(super) fn short_prose(text: &str) -> Option<String> {
    Some(excerpt(text.trim(), MAX_DESCRIPTION_CHARS).into_owned()).filter(|text| !text.is_empty())
}

fn admit_null(schema: &mut Schema) {
    let nulls = [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))];
    for (keyword, null) in nulls {
        match schema.get_mut(keyword) {
            Some(Value::Array(allowed)) if !allowed.contains(&null) => allowed.push(null),
            Some(one @ Value::String(_)) if *one != null => *one = vec![one.take(), null].into(),
            _ => {}
        }
    }
}
