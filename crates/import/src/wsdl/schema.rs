//! Generates the JSON Schemas that the model sees for a WSDL document's types.
//!
//! A truncated schema accepts anything. Writing the envelope still checks the names and the structure.

use std::sync::Arc;

use outrigger_formats::{excerpt, xml::layout::NodeKind};
use outrigger_rest::soap::{
    TYPE_KEY,
    types::{Complex, Content, Field, Presence, TypeId, Types},
};
use serde_json::{Map, Value, json};

/// The depths that are tried, until a tool's schemas fit.
const DEPTHS: [usize; 6] = [12, 6, 4, 3, 2, 1];
const MAX_NESTED_BYTES: usize = 32 << 10;
const MAX_TOOL_BYTES: usize = 1 << 20;
const MAX_KEPT_BYTES: usize = 32 << 20;
/// The budget for all bytes generated, including attempts that did not fit.
const MAX_TRIED_BYTES: usize = 8 * MAX_KEPT_BYTES;
/// The approximate size of a field, not counting its strings.
const FIELD_BYTES: usize = 40;

type Schema = Map<String, Value>;

enum Stop {
    TooLarge,
    Missing(Arc<str>),
}

pub(super) struct Schemas {
    types: Arc<Types>,
    kept: usize,
    tried: usize,
}

impl Schemas {
    pub fn new(types: Arc<Types>) -> Self {
        Self { types, kept: 0, tried: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.kept > MAX_KEPT_BYTES || self.tried > MAX_TRIED_BYTES
    }

    /// A schema for each field of `parts`, or the reason to skip their operation.
    pub fn of(&mut self, parts: [&Complex; 2]) -> Result<Vec<Schema>, String> {
        for (levels, limit) in
            DEPTHS.map(|it| (it, MAX_NESTED_BYTES)).into_iter().chain([(0, MAX_TOOL_BYTES)])
        {
            let mut attempt = Attempt { types: &self.types, levels, limit, bytes: 0, open: Vec::new() };
            let fields = parts.iter().flat_map(|part| part.fields.iter().map(move |field| (*part, field)));
            let schemas = fields.map(|(part, field)| attempt.field(part, field)).collect();
            self.tried += attempt.bytes;
            match schemas {
                Ok(schemas) => {
                    self.kept += attempt.bytes;
                    return Ok(schemas);
                }
                Err(Stop::Missing(why)) => return Err(why.to_string()),
                Err(Stop::TooLarge) => {}
            }
        }
        Err(format!("its schema is larger than {} MiB", MAX_TOOL_BYTES >> 20))
    }
}

struct Attempt<'t> {
    types: &'t Types,
    levels: usize,
    limit: usize,
    bytes: usize,
    /// The stack of types that enclose the current one, to limit depth and detect recursion.
    open: Vec<TypeId>,
}

impl Attempt<'_> {
    fn spend(&mut self, bytes: usize) -> Result<(), Stop> {
        self.bytes += bytes;
        if self.bytes > self.limit { Err(Stop::TooLarge) } else { Ok(()) }
    }

    fn field(&mut self, parent: &Complex, field: &Field) -> Result<Schema, Stop> {
        let mut schema = self.of_type(field.kind)?;
        if field.place != NodeKind::Element && schema.is_empty() {
            schema.insert("type".into(), "string".into());
        }
        if field.is_nillable {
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
        let own = own.as_ref().and_then(Value::as_str);
        let texts = [field.description.as_deref(), own, choice.as_deref(), fixed.as_deref()];
        let description = Vec::from_iter(texts.into_iter().flatten()).join(" ");
        self.spend(FIELD_BYTES + field.key.len() + description.len())?;
        schema.extend((!description.is_empty()).then(|| ("description".into(), description.into())));
        Ok(schema)
    }

    fn of_type(&mut self, id: TypeId) -> Result<Schema, Stop> {
        let types = self.types;
        let kind = match &types[id].content {
            Content::Missing(why) => return Err(Stop::Missing(why.clone())),
            Content::Any => return Ok(Schema::new()),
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
        if self.open.len() < self.levels && !self.open.contains(&id) {
            self.open.push(id);
            match &types[id].content {
                Content::Array(item) => schema["items"] = self.field(&Complex::default(), item)?.into(),
                Content::Complex(complex) => schema.extend(self.object(id, complex)?),
                _ => {}
            }
            self.open.pop();
        }
        Ok(schema)
    }

    fn object(&mut self, id: TypeId, complex: &Complex) -> Result<Schema, Stop> {
        let mut properties = Schema::new();
        for field in &complex.fields {
            properties.insert(field.key.to_string(), self.field(complex, field)?.into());
        }
        let required = complex.fields.iter().filter(|field| field.presence == Presence::Required);
        let mut required = Vec::from_iter(required.map(|field| &*field.key));
        let is_extended = !self.types[id].subtypes.is_empty();
        if is_extended {
            self.subtypes(id, &mut properties)?;
            required.extend(self.types[id].is_abstract.then_some(TYPE_KEY));
        }
        let members = [
            Some(("properties", properties.into())),
            (!required.is_empty()).then(|| ("required", required.into())),
            (!complex.is_open && !is_extended).then(|| ("additionalProperties", false.into())),
        ];
        Ok(members.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Adds the key that chooses a subtype, and the fields that only subtypes have.
    fn subtypes(&mut self, id: TypeId, properties: &mut Schema) -> Result<(), Stop> {
        let (types, inherited, mut names) = (self.types, properties.len(), Vec::new());
        for subtype in [vec![id], types.descendants(id)].concat().into_iter().map(|id| &types[id]) {
            self.spend(FIELD_BYTES)?;
            let (Some(name), Content::Complex(complex)) = (&subtype.name, &subtype.content) else { continue };
            if !subtype.is_abstract && !names.contains(&&*name.local) {
                names.push(&*name.local);
            }
            // At the smallest depth, omit the subtypes' fields, since their names alone may still fit.
            let has_room = self.levels > 1;
            for field in complex.fields.iter().skip(inherited).filter(|_| has_room) {
                let depth = self.open.len();
                let mut schema = match self.field(complex, field) {
                    Err(Stop::Missing(_)) => Schema::new(),
                    schema => schema?,
                };
                self.open.truncate(depth);
                match properties.get_mut(&*field.key) {
                    Some(known) if known.get("type") == schema.get("type") && !is_detailed(known) => {}
                    Some(known) => *known = json!({}),
                    None => {
                        let own = schema.get("description").and_then(Value::as_str).unwrap_or_default();
                        schema
                            .insert("description".into(), format!("Of {}. {own}", name.local).trim().into());
                        properties.insert(field.key.to_string(), schema.into());
                    }
                }
            }
        }
        let listed = (!names.is_empty()).then(|| ("enum".to_owned(), Value::from(names)));
        let schema = [("type".to_owned(), "string".into())].into_iter().chain(listed);
        properties.insert(TYPE_KEY.into(), schema.collect());
        Ok(())
    }
}

/// Whether a schema constrains more than the type, and so may reject another subtype's value for that key.
fn is_detailed(schema: &Value) -> bool {
    schema.as_object().is_some_and(|it| it.keys().any(|key| key != "type" && key != "description"))
}
