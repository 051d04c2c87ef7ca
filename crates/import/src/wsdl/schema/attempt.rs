//! Writes the JSON Schema of a WSDL type, in a given detail and within a given size.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use outrigger_formats::{excerpt, xml::layout::NodeKind};
use outrigger_rest::soap::{
    TYPE_KEY,
    types::{Complex, Content, Field, Presence, TypeId},
};
use serde_json::{Value, json};

use super::{Schema, Schemas};

/// Each level takes up to three of JSON, and many clients parse no more than 128.
pub(super) const MAX_LEVELS: usize = 36;
/// The approximate size of a field, not counting its strings.
const FIELD_BYTES: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// How many levels show all of their fields. Those below show the required ones.
    pub levels: usize,
    /// Whether nested fields have the document's descriptions.
    pub has_prose: bool,
    /// Whether an object names the fields that it does not show.
    pub has_names: bool,
    /// Whether an optional field is shown at any level if something within it is required.
    pub has_demanding: bool,
}

pub(super) enum Stop {
    TooLarge,
    Missing(Arc<str>),
}

pub(super) struct Attempt<'s> {
    schemas: &'s Schemas,
    detail: Detail,
    limit: usize,
    pub bytes: usize,
    /// The types that enclose the current one, each with the key of its field.
    open: Vec<(TypeId, Arc<str>)>,
}

/// A field that only subtypes have. Several of them may declare it, each in its own way.
#[derive(Default)]
struct Added<'s> {
    schemas: Vec<Schema>,
    owners: Vec<&'s str>,
    required_by: Vec<&'s str>,
}

impl<'s> Attempt<'s> {
    pub fn new(schemas: &'s Schemas, detail: Detail, limit: usize) -> Self {
        Self { schemas, detail, limit, bytes: 0, open: Vec::new() }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Stop> {
        self.bytes += bytes;
        if self.bytes > self.limit { Err(Stop::TooLarge) } else { Ok(()) }
    }

    /// Whether the innermost open type is below the levels that show all of their fields.
    fn is_abridged(&self) -> bool {
        self.open.len() > self.detail.levels
    }

    fn is_demanded(&self, field: &Field) -> bool {
        field.presence == Presence::Required || self.leads_to_demands(field.kind)
    }

    fn leads_to_demands(&self, id: TypeId) -> bool {
        self.detail.has_demanding && self.schemas.demanding[id]
    }

    pub fn field(&mut self, parent: &Complex, field: &Field) -> Result<Schema, Stop> {
        let mut schema = self.of_type(field.kind, &field.key)?;
        if field.place != NodeKind::Element && schema.is_empty() {
            schema.insert("type".into(), "string".into());
        }
        if field.is_nillable || self.may_be_read_empty(field) {
            if let Some(kind) = schema.get_mut("type") {
                *kind = json!([kind.take(), "null"]);
            }
            if let Some(Value::Array(values)) = schema.get_mut("enum") {
                values.push(Value::Null);
            }
        }
        let own = schema.shift_remove("description");
        if field.repeats {
            schema = Schema::from_iter([("type".into(), "array".into()), ("items".into(), schema.into())]);
        }
        let choice = field.choice.filter(|_| !field.repeats).map(|choice| {
            let branches = parent.fields.iter().take(1000).filter(|it| it.choice == Some(choice));
            let branches = Vec::from_iter(branches.take(20).map(|it| &*it.key)).join(", ");
            format!("Part of a choice among: {}.", excerpt(&branches, 200))
        });
        let fixed = field.fixed.as_ref().map(|value| format!("Always {}.", excerpt(value, 200)));
        let prose = field.description.as_deref().filter(|_| self.detail.has_prose || self.open.is_empty());
        let texts = [prose, own.as_ref().and_then(Value::as_str), choice.as_deref(), fixed.as_deref()];
        let description = Vec::from_iter(texts.into_iter().flatten()).join(" ");
        self.spend(FIELD_BYTES + field.key.len() + description.len())?;
        schema.extend((!description.is_empty()).then(|| ("description".into(), description.into())));
        Ok(schema)
    }

    /// Whether an answer may give null for an empty element that cannot be left out when its record is sent back.
    fn may_be_read_empty(&self, field: &Field) -> bool {
        (field.presence == Presence::Required || field.repeats)
            && self.schemas.types[field.kind].content.lacks_empty_value()
            && self.open.last().is_some_and(|(record, _)| self.schemas.readable[*record])
    }

    fn of_type(&mut self, id: TypeId, key: &Arc<str>) -> Result<Schema, Stop> {
        let content = &self.schemas.types[id].content;
        let kind = match content {
            Content::Missing(why) if !self.is_abridged() => return Err(Stop::Missing(why.clone())),
            Content::Any | Content::Missing(_) => return Ok(Schema::new()),
            Content::Simple(_, schema) => {
                self.spend(serde_json::to_string(&**schema).map_or(0, |text| text.len() / 2))?;
                return Ok((**schema).clone());
            }
            Content::Array(_) => "array",
            Content::Complex(_) => "object",
        };
        let mut schema = Schema::from_iter([("type".into(), kind.into())]);
        // Some models' APIs refuse an array without `items`.
        schema.extend((kind == "array").then(|| ("items".into(), json!({}))));
        if let Some((_, enclosing)) = self.open.iter().find(|(open, _)| *open == id) {
            schema.insert("description".into(), format!("Has the form of the enclosing {enclosing}.").into());
            return Ok(schema);
        }
        if self.open.len() == MAX_LEVELS {
            return Err(Stop::TooLarge);
        }
        self.open.push((id, key.clone()));
        match content {
            Content::Array(item) => schema["items"] = self.field(&Complex::default(), item)?.into(),
            Content::Complex(complex) => schema.extend(self.object(id, complex)?),
            _ => {}
        }
        self.open.pop();
        Ok(schema)
    }

    fn object(&mut self, id: TypeId, complex: &Complex) -> Result<Schema, Stop> {
        let (mut properties, mut others) = (Schema::new(), Vec::new());
        for field in &complex.fields {
            if !self.is_abridged() || self.is_demanded(field) {
                properties.insert(field.key.to_string(), self.field(complex, field)?.into());
            } else {
                self.spend(if self.detail.has_names { field.key.len() + 2 } else { 1 })?;
                others.push(&*field.key);
            }
        }
        let required = complex.fields.iter().filter(|field| field.presence == Presence::Required);
        let mut required = Vec::from_iter(required.map(|field| &*field.key));
        let kind = &self.schemas.types[id];
        let is_extended = !kind.subtypes.is_empty();
        if is_extended && (!self.is_abridged() || kind.is_abstract || self.leads_to_demands(id)) {
            self.subtypes(id, &mut properties)?;
            required.extend(kind.is_abstract.then_some(TYPE_KEY));
        }
        let is_closed = !complex.is_open && !is_extended && others.is_empty();
        let others = (!others.is_empty()).then(|| match self.detail.has_names {
            true => format!("Its other fields are optional: {}.", others.join(", ")),
            false => "Its other fields are optional.".into(),
        });
        let members = [
            Some(("properties", properties.into())),
            (!required.is_empty()).then(|| ("required", required.into())),
            is_closed.then(|| ("additionalProperties", false.into())),
            others.map(|text| ("description", text.into())),
        ];
        Ok(members.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Adds the key that chooses a subtype, and the fields that only subtypes have.
    fn subtypes(&mut self, id: TypeId, properties: &mut Schema) -> Result<(), Stop> {
        let types = &*self.schemas.types;
        // At one level, the subtypes' names may still fit where their fields do not.
        let shows_all = !self.is_abridged() && self.detail.levels > 1;
        let mut added = IndexMap::<&str, Added>::new();
        let family = [vec![id], types.descendants(id)].concat();
        for &base in &family {
            self.spend(FIELD_BYTES)?;
            let Content::Complex(inherited) = &types[base].content else { continue };
            for &subtype in &types[base].subtypes {
                let (Some(name), Content::Complex(complex)) = (&types[subtype].name, &types[subtype].content)
                else {
                    continue;
                };
                for field in complex.fields.iter().skip(inherited.fields.len()) {
                    self.spend(1)?;
                    if shows_all || self.is_demanded(field) {
                        let added = added.entry(&field.key).or_default();
                        added.owners.push(&name.local);
                        self.add(added, subtype, complex, field)?;
                    }
                }
            }
        }
        properties.extend(added.into_iter().map(|(key, added)| (key.to_owned(), added.into_schema().into())));
        let names = Vec::from_iter(self.concrete(family));
        let listed = (!names.is_empty()).then(|| ("enum".to_owned(), Value::from(names)));
        let schema = [("type".to_owned(), "string".into())].into_iter().chain(listed);
        properties.insert(TYPE_KEY.into(), schema.collect());
        Ok(())
    }

    fn add(
        &mut self,
        added: &mut Added<'s>,
        owner: TypeId,
        parent: &Complex,
        field: &Field,
    ) -> Result<(), Stop> {
        let depth = self.open.len();
        let schema = match self.field(parent, field) {
            Err(Stop::Missing(_)) => Schema::new(),
            schema => schema?,
        };
        self.open.truncate(depth);
        if !added.schemas.contains(&schema) {
            added.schemas.push(schema);
        }
        if field.presence == Presence::Required {
            let names = self.concrete([vec![owner], self.schemas.types.descendants(owner)].concat());
            self.spend(names.iter().map(|name| name.len() + 2).sum())?;
            added.required_by.extend(names);
        }
        Ok(())
    }

    /// The names of those among `ids` that a value can have as its type.
    fn concrete(&self, ids: Vec<TypeId>) -> IndexSet<&'s str> {
        let types = ids.into_iter().map(|id| &self.schemas.types[id]);
        let types = types.filter(|it| !it.is_abstract && matches!(it.content, Content::Complex(_)));
        types.filter_map(|it| Some(&*it.name.as_ref()?.local)).collect()
    }
}

impl Added<'_> {
    fn into_schema(mut self) -> Schema {
        let mut schema = match self.schemas.len() {
            1 => self.schemas.remove(0),
            _ => Schema::from_iter([("anyOf".into(), self.schemas.into())]),
        };
        let mut text = format!("Of {}. ", excerpt(&self.owners.join(", "), 200));
        if !self.required_by.is_empty() {
            text += &format!("Required if {TYPE_KEY} is {}. ", self.required_by.join(" or "));
        }
        text += schema.get("description").and_then(Value::as_str).unwrap_or_default();
        schema.insert("description".into(), text.trim().into());
        schema
    }
}
