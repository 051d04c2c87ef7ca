//! The types of a WSDL document, with groups, references and base types resolved.

use std::{collections::HashMap, fmt, ops::Index, sync::Arc};

use outrigger_formats::xml::{layout::NodeKind, tree::Name};
use serde_json::{Map, Value};

use super::{ENCODING, ENCODING_1_2, XSD};

/// An index into [`Types`].
pub type TypeId = usize;

/// The type at index 0, which allows any value.
pub const ANY: TypeId = 0;

/// How many fields can be compared with a name in less time than it takes to hash the name.
const NEAR_FIELDS: usize = 4;

#[derive(Default)]
pub struct Types {
    pub list: Vec<Type>,
    pub named: HashMap<Name, TypeId>,
}

#[derive(Default)]
pub struct Type {
    pub name: Option<Name>,
    pub content: Content,
    pub is_abstract: bool,
    /// The types that extend this type directly.
    pub subtypes: Vec<TypeId>,
}

#[derive(Clone, Default)]
pub enum Content {
    #[default]
    Any,
    /// A simple type, with the JSON Schema of its values.
    Simple(Scalar, Arc<Map<String, Value>>),
    Complex(Arc<Complex>),
    /// A SOAP-encoded array, with the field that describes its items.
    Array(Arc<Field>),
    /// A type that could not be resolved, with the reason.
    Missing(Arc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    String,
    Integer,
    Number,
    Boolean,
}

#[derive(Debug, Default)]
pub struct Complex {
    /// The fields, in the order in which they appear in XML.
    pub fields: Vec<Field>,
    /// Whether undeclared child elements are allowed.
    pub is_open: bool,
    by_key: HashMap<Arc<str>, usize>,
    by_name: HashMap<(NodeKind, Name), usize>,
    /// Where the field `#text` is.
    text: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    /// The field's name in JSON.
    pub key: Arc<str>,
    pub name: Name,
    pub place: NodeKind,
    pub kind: TypeId,
    pub presence: Presence,
    pub is_nillable: bool,
    pub repeats: bool,
    /// The `xsd:choice` that this field is a branch of.
    pub choice: Option<usize>,
    /// The repeated `xsd:sequence` that this field belongs to. Its fields are written interleaved.
    pub round: Option<usize>,
    /// The only value that the schema allows.
    pub fixed: Option<Arc<str>>,
    pub description: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Presence {
    #[default]
    Optional,
    Required,
    /// Required in XML but not from the caller: without a value it is sent as nil or as its fixed value.
    Filled,
}

/// The content of a SOAP body: fields, with or without a wrapper element.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub wrapper: Option<Name>,
    pub content: Arc<Complex>,
}

impl Type {
    pub fn is(&self, local: &str) -> bool {
        self.name.as_ref().is_some_and(|name| *name.local == *local)
    }

    /// Whether its values are bytes, so that a `cid:` URI can only stand for an attachment.
    pub fn holds_bytes(&self) -> bool {
        self.is("swaRef")
            || matches!(&self.content, Content::Simple(_, schema) if schema.contains_key("contentEncoding"))
    }
}

impl Content {
    /// Whether this is a simple type that `""` does not fit. Its empty element is null.
    pub fn lacks_empty_value(&self) -> bool {
        let Self::Simple(scalar, schema) = self else { return false };
        let listed = schema.get("enum").and_then(Value::as_array);
        *scalar != Scalar::String
            || listed.is_some_and(|values| values.iter().all(|value| value != ""))
            || schema.get("minLength").is_some_and(|length| length != 0)
    }
}

impl Complex {
    /// Builds the type, and gives each field a unique JSON key.
    pub fn new(all: Vec<Field>, is_open: bool) -> Self {
        let mut complex = Self { is_open, ..Self::default() };
        for mut field in all {
            let position = complex.fields.len();
            let first = *complex.by_name.entry((field.place, field.name.clone())).or_insert(position);
            if let Some(first) = complex.fields.get_mut(first) {
                if field.place != NodeKind::Element {
                    *first = Field { key: first.key.clone(), ..field };
                    continue;
                }
                if field.choice.is_some() && field.choice == first.choice {
                    first.repeats |= field.repeats;
                    continue;
                }
            }
            field.key = match field.place {
                NodeKind::Element => field.name.local.clone(),
                NodeKind::Attribute => format!("@{}", field.name.local).into(),
                NodeKind::Text => "#text".into(),
            };
            while complex.by_key.contains_key(&field.key) {
                field.key = format!("{}_{}", field.key, position + 1).into();
            }
            complex.by_key.insert(field.key.clone(), position);
            complex.fields.push(field);
        }
        complex.text = complex.by_key.get("#text").copied();
        complex
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.by_key.get(key).map(|position| &self.fields[*position])
    }

    /// The field for an element. Falls back to the local name, since servers often get the namespace wrong.
    pub fn element(&self, name: &Name) -> Option<&Field> {
        self.position(name, 0).map(|position| &self.fields[position])
    }

    /// Where that field is. Elements mostly come in order, so it is first looked for at `near` and just after.
    pub(super) fn position(&self, name: &Name, near: usize) -> Option<usize> {
        // A key that is not the field's name may mean that an earlier field has that name too.
        let is_it = |field: &Field| {
            field.name == *name && field.place == NodeKind::Element && field.key == field.name.local
        };
        if let Some(offset) = self.fields.iter().skip(near).take(NEAR_FIELDS).position(is_it) {
            return Some(near + offset);
        }
        let exact = self.by_name.get(&(NodeKind::Element, name.clone()));
        exact.or_else(|| self.by_key.get(&name.local)).copied()
    }

    /// The field for the text beside the attributes.
    pub(super) fn text(&self) -> Option<&Field> {
        self.text.map(|position| &self.fields[position])
    }
}

impl Types {
    pub fn find(&self, name: &Name) -> Option<TypeId> {
        let built_in =
            || is_built_in(&name.namespace).then(|| self.named.get(&Name::new(XSD, &name.local)))?;
        self.named.get(name).or_else(built_in).copied()
    }

    /// The types that extend `id`, directly or indirectly.
    pub fn descendants(&self, id: TypeId) -> Vec<TypeId> {
        let (mut found, mut next) = (self[id].subtypes.clone(), 0);
        while let Some(&subtype) = found.get(next) {
            // A type has one base, so only a cycle through `id` could visit a type twice.
            found.extend(self[subtype].subtypes.iter().filter(|_| subtype != id));
            next += 1;
        }
        found
    }
}

/// Whether names such as `string` and `int` in this namespace mean XML Schema's built-in types.
pub fn is_built_in(namespace: &str) -> bool {
    let drafts = ["http://www.w3.org/1999/XMLSchema", "http://www.w3.org/2000/10/XMLSchema"];
    [XSD, ENCODING, ENCODING_1_2].contains(&namespace) || drafts.contains(&namespace)
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.list[id]
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} types", self.list.len())
    }
}

impl Scalar {
    /// The JSON for `text`, if it is a value of this kind. `INF` and `NaN` have none.
    pub fn json(self, text: &str) -> Option<String> {
        match (self, text.trim()) {
            (Self::String, _) => Some(outrigger_formats::json::string(text)),
            (_, "") => Some("null".into()),
            (Self::Boolean, "true" | "1") => Some("true".into()),
            (Self::Boolean, "false" | "0") => Some("false".into()),
            (Self::Boolean, _) => None,
            (Self::Integer | Self::Number, text) => number(text),
        }
    }
}

/// Converts an XML Schema number, which may be `+1`, `007`, `.5` or `5.`, to JSON with no loss of precision.
fn number(text: &str) -> Option<String> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if !digits.contains(|c: char| c.is_ascii_digit()) || whole.contains('-') {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|it| !it.is_empty()).unwrap_or("0");
    let json = format!("{sign}{whole}{}{fraction}{exponent}", if fraction.is_empty() { "" } else { "." });
    json.parse::<serde_json::Number>().is_ok().then_some(json)
}
