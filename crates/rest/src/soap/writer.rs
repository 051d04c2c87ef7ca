//! Serializes JSON values as XML elements according to their WSDL types.

use std::{slice, sync::Arc};

use indexmap::IndexSet;
use outrigger_formats::{
    excerpt,
    xml::{
        WriteError,
        layout::NodeKind,
        tree::{Name, XML},
        write::{self, checked, escape},
    },
};
use serde_json::{Map, Value, json};

use super::{
    MAX_DEPTH, TYPE_KEY, Version, Written, XSD, XSI,
    types::{ANY, Complex, Content, Field, Presence, TypeId, Types},
};

pub(super) struct Writer<'a> {
    pub xml: String,
    /// The namespaces used so far, for the envelope to declare. There is never a default namespace.
    pub namespaces: IndexSet<Arc<str>>,
    /// Present for `use="encoded"`, where every element names its type.
    pub encoding: Option<Version>,
    types: &'a Types,
    /// The keys that lead to the value being written.
    path: Vec<Arc<str>>,
}

type Members = Map<String, Value>;

impl<'a> Writer<'a> {
    pub fn new(types: &'a Types) -> Self {
        Self { xml: String::new(), namespaces: IndexSet::new(), encoding: None, types, path: Vec::new() }
    }

    fn fault(&self, why: impl std::fmt::Display) -> String {
        if self.path.is_empty() { why.to_string() } else { format!("{}: {why}", self.path.join(".")) }
    }

    fn check<T>(&self, result: Result<T, WriteError>) -> Result<T, String> {
        result.map_err(|error| self.fault(error))
    }

    pub fn qualified(&mut self, name: &Name) -> Result<String, String> {
        let local = self.check(checked(&name.local))?;
        Ok(match &*name.namespace {
            "" => local.into(),
            XML => format!("xml:{local}"),
            _ => {
                let (position, _) = self.namespaces.insert_full(name.namespace.clone());
                format!("{}:{local}", prefix(position, &name.namespace))
            }
        })
    }

    pub fn attribute(&mut self, name: &Name, value: &Value) -> Written {
        let name = self.qualified(name)?;
        self.xml.extend([" ", &name, "=\""]);
        self.text(value)?;
        self.xml.push('"');
        Ok(())
    }

    fn text(&mut self, value: &Value) -> Written {
        let written = write::text(&mut self.xml, "its value", value);
        self.check(written)
    }

    /// Writes an element. `content` adds any attributes and must close the start tag with `>`.
    pub fn tag(&mut self, name: &Name, content: impl FnOnce(&mut Self) -> Written) -> Written {
        let name = self.qualified(name)?;
        self.xml.extend(["<", &name]);
        content(self)?;
        self.xml.extend(["</", &name, ">"]);
        Ok(())
    }

    pub fn content(&mut self, value: &Value) -> Written {
        self.xml.push('>');
        self.text(value)
    }

    fn element(&mut self, field: &Field, value: &Value) -> Written {
        self.path.push(field.key.clone());
        if self.path.len() > MAX_DEPTH {
            return Err(format!("the arguments nest more than {MAX_DEPTH} deep"));
        }
        self.tag(&field.name, |writer| writer.value(field, value))?;
        self.path.pop();
        Ok(())
    }

    fn value(&mut self, field: &Field, value: &Value) -> Written {
        if value.is_null() {
            if field.is_nillable || !self.types[field.kind].content.lacks_empty_value() {
                self.attribute(&Name::new(XSI, "nil"), &true.into())?;
            }
            return self.content(value);
        }
        let id = self.chosen_type(field.kind, value)?;
        let kind = &self.types[id];
        let name = match (&kind.content, value) {
            (Content::Any, Value::String(_)) => Some(Name::new(XSD, "string")),
            (Content::Any, Value::Bool(_)) => Some(Name::new(XSD, "boolean")),
            (Content::Any, Value::Number(it)) => {
                Some(Name::new(XSD, if it.is_i64() { "long" } else { "double" }))
            }
            (Content::Any, Value::Array(_)) => self.encoding.map(|it| Name::new(it.encoding(), "Array")),
            (Content::Any, _) => self.encoding.map(|it| Name::new(it.encoding(), "Struct")),
            _ => kind.name.clone().filter(|_| id != field.kind || self.encoding.is_some()),
        };
        if let Some(name) = name {
            let name = self.qualified(&name)?;
            self.attribute(&Name::new(XSI, "type"), &name.into())?;
        }
        match (&kind.content, value) {
            (Content::Missing(why), _) => Err(self.fault(why)),
            (Content::Complex(complex), Value::Object(members)) => self.complex(complex, members),
            (Content::Any, Value::Object(members)) => self.complex(&Complex::new(Vec::new(), true), members),
            (Content::Any, Value::Array(items)) if self.encoding.is_some() => {
                self.array(&undeclared("item"), items)
            }
            (Content::Complex(_), _) => Err(self.fault("must be an object")),
            (Content::Array(item), Value::Array(items)) => self.array(item, items),
            (Content::Array(_), _) => Err(self.fault("must be an array")),
            (Content::Any | Content::Simple(..), _) => self.content(value),
        }
    }

    fn chosen_type(&self, declared: TypeId, value: &Value) -> Result<TypeId, String> {
        let types = self.types;
        let wanted = value.get(TYPE_KEY).filter(|it| !it.is_null());
        if wanted.is_none() && (!types[declared].is_abstract || types[declared].subtypes.is_empty()) {
            return Ok(declared);
        }
        let name = |id: &TypeId| types[*id].name.as_ref().map_or("", |name| &*name.local);
        let mut choices = match declared {
            ANY => {
                (0..types.list.len()).filter(|id| matches!(types[*id].content, Content::Complex(_))).collect()
            }
            _ => [vec![declared], types.descendants(declared)].concat(),
        };
        choices.retain(|id| !types[*id].is_abstract && types[*id].name.is_some());
        choices.iter().find(|id| wanted.is_some_and(|it| it == name(id))).copied().ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(name)).join(", ");
            self.fault(format_args!("{TYPE_KEY} must be one of: {}", excerpt(&names, 800)))
        })
    }

    fn array(&mut self, item: &Field, items: &[Value]) -> Written {
        if let Some(version) = self.encoding {
            let name = self.types[item.kind].name.clone().unwrap_or_else(|| Name::new(XSD, "anyType"));
            let (name, length) = (self.qualified(&name)?, items.len());
            let attributes = match version {
                Version::V1_1 => vec![("arrayType", format!("{name}[{length}]"))],
                Version::V1_2 => vec![("itemType", name), ("arraySize", length.to_string())],
            };
            for (name, value) in attributes {
                self.attribute(&Name::new(version.encoding(), name), &value.into())?;
            }
        }
        self.xml.push('>');
        items.iter().try_for_each(|value| self.element(item, value))
    }

    /// Ends a start tag with the attributes among `members`, and writes the rest as its content.
    pub fn complex(&mut self, complex: &Complex, members: &Members) -> Written {
        let is_other = |key: &str| key != TYPE_KEY && complex.field(key).is_none();
        let others = members.iter().filter(|(key, _)| is_other(key));
        let others: Members = others.map(|(key, value)| (key.clone(), value.clone())).collect();
        if let Some(key) = others.keys().next().filter(|_| !complex.is_open) {
            let known = Vec::from_iter(complex.fields.iter().map(|field| &*field.key)).join(", ");
            let (key, known) = (excerpt(key, 80), excerpt(&known, 800));
            return Err(self.fault(format_args!("{key:?} is not one of its fields, which are: {known}")));
        }
        for field in complex.fields.iter().filter(|field| field.place == NodeKind::Attribute) {
            for value in self.occurrences(field, members, &filler(field))? {
                self.attribute(&field.name, value)?;
            }
        }
        let written = write::attributes(&mut self.xml, &others);
        self.check(written)?;
        self.xml.push('>');
        self.children(complex, members)?;
        self.others(others)
    }

    /// Writes the members that the type does not declare.
    fn others(&mut self, mut others: Members) -> Written {
        if self.encoding.is_some() {
            return others.iter().filter(|(key, _)| !key.starts_with('@')).try_for_each(|(key, value)| {
                match &**key {
                    "#text" => self.text(value),
                    _ => self.element(&undeclared(key), value),
                }
            });
        }
        self.mark_nil(&mut others);
        let written = write::children(&mut self.xml, &others, self.path.len());
        self.check(written)
    }

    /// Plain XML writes null as an empty element, but in a typed answer null was nil.
    fn mark_nil(&mut self, members: &mut Members) {
        for (_, member) in members.iter_mut().filter(|(key, _)| !key.starts_with(['@', '#'])) {
            let values = match member {
                Value::Array(items) => &mut items[..],
                one => slice::from_mut(one),
            };
            for value in values {
                match value {
                    Value::Object(inner) => self.mark_nil(inner),
                    Value::Null => {
                        self.namespaces.insert(XSI.into());
                        *value = json!({"@xsi:nil": true});
                    }
                    _ => {}
                }
            }
        }
    }

    fn children(&mut self, complex: &Complex, members: &Members) -> Written {
        for fields in complex.fields.chunk_by(|one, next| one.round.is_some() && one.round == next.round) {
            let fields: Vec<_> = fields.iter().filter(|it| it.place != NodeKind::Attribute).collect();
            let fillers: Vec<_> = fields.iter().map(|field| filler(field)).collect();
            let mut turns = Vec::new();
            for (field, filler) in fields.iter().zip(&fillers) {
                let values = self.occurrences(field, members, filler)?;
                turns.extend(values.iter().enumerate().map(|(round, value)| (round, *field, value)));
            }
            turns.sort_by_key(|(round, ..)| *round);
            for (_, field, value) in turns {
                if field.place == NodeKind::Text { self.text(value)? } else { self.element(field, value)? }
            }
        }
        Ok(())
    }

    fn occurrences<'v>(
        &self,
        field: &Field,
        members: &'v Members,
        filler: &'v Value,
    ) -> Result<&'v [Value], String> {
        // Null is how an empty element of such a type was read.
        let is_empty =
            field.presence == Presence::Required && self.types[field.kind].content.lacks_empty_value();
        let is_sent =
            |value: &&Value| !value.is_null() || ((field.is_nillable || is_empty) && !field.repeats);
        match (members.get(&*field.key).filter(is_sent), field.presence) {
            (Some(Value::Array(items)), _) if field.repeats => Ok(items),
            (Some(value), _) => Ok(slice::from_ref(value)),
            (None, Presence::Optional) => Ok(&[]),
            (None, Presence::Filled) => Ok(slice::from_ref(filler)),
            (None, Presence::Required) => Err(self.fault(format_args!("{} is required", field.key))),
        }
    }

    /// The declarations of all the namespaces that were used.
    pub fn declarations(&self) -> Result<String, String> {
        let mut text = String::new();
        for (position, namespace) in self.namespaces.iter().enumerate() {
            text.extend([" xmlns:", &prefix(position, namespace), "=\""]);
            self.check(escape(&mut text, "a namespace", namespace))?;
            text.push('"');
        }
        Ok(text)
    }
}

fn undeclared(name: &str) -> Field {
    Field { key: name.into(), name: Name::new("", name), ..Field::default() }
}

fn filler(field: &Field) -> Value {
    field.fixed.as_deref().into()
}

/// The prefix for a namespace. Position 0 is always the envelope's namespace.
fn prefix(position: usize, namespace: &str) -> String {
    match (position, namespace) {
        (0, _) => "soap".into(),
        (_, XSI) => "xsi".into(),
        (_, XSD) => "xsd".into(),
        _ => format!("ns{position}"),
    }
}
