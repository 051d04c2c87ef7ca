//! Infers tool arguments and their schemas from recorded names and values.

use indexmap::IndexMap;
use outrigger_crds::Location;
use serde_json::{Map, Value, json};

use super::{
    jq,
    secrets::{Secrets, has_token},
    selector::Selector,
    words::{folded, is_among},
};
use crate::recording::{self, Pair};

const COUNTS: &str = "page pagesize perpage size limit offset skip top count max";
/// Names of enum-like parameters, whose recorded values are shown as examples.
const CHOICES: &str =
    "status state sort sortby order orderby ordering direction type kind lang locale fields expand";

const MAX_LEVELS: usize = 8;

/// Where a value is sent, and under which name.
pub(super) type Key = (Location, String);

pub(super) struct Field {
    /// The name in the request. `None` if the argument is the whole body.
    pub wire_name: Option<String>,
    pub location: Location,
    /// A schema with no `type` accepts any value.
    pub schema: Map<String, Value>,
    pub description: Option<String>,
    pub is_required: bool,
    pub default: Option<Value>,
    pub allow_reserved: bool,
    pub source: Source,
}

/// Where a field's value comes from.
pub(super) enum Source {
    Model,
    /// The model, or else this expression over an earlier step.
    ModelOr(String),
    Expression(String),
}

impl Field {
    pub fn new(wire_name: Option<&str>, location: Location, schema: Value) -> Self {
        Self {
            wire_name: wire_name.map(Into::into),
            location,
            schema: if let Value::Object(schema) = schema { schema } else { Map::new() },
            description: None,
            is_required: wire_name.is_none(),
            default: None,
            allow_reserved: false,
            source: Source::Model,
        }
    }

    /// A body field that always has this value.
    pub fn fixed(name: &str, value: Value) -> Self {
        Self { default: Some(value.clone()), ..Self::new(Some(name), Location::Body, only(&value)) }
    }

    /// A field that the model neither sees nor sets.
    pub fn computed(name: &str, location: Location, expression: String) -> Self {
        Self { source: Source::Expression(expression), ..Self::new(Some(name), location, json!({})) }
    }

    /// Makes this object always have `value` as its member `name`.
    pub fn fix_property(&mut self, name: &str, value: &Value) {
        self.is_required = true;
        self.schema.entry("properties").or_insert(json!({}))[name] = only(value);
        if let Value::Array(required) = self.schema.entry("required").or_insert(json!([])) {
            required.push(name.into());
        }
    }

    pub fn name(&self) -> &str {
        self.wire_name.as_deref().unwrap_or("body")
    }

    pub fn key(&self) -> Key {
        (self.location, self.name().into())
    }

    pub fn expression(&self) -> Option<&str> {
        if let Source::Expression(expression) = &self.source { Some(expression) } else { None }
    }

    /// Makes this field take the values of `other` too.
    pub fn merge(&mut self, other: Self, is_json: bool) {
        let is_list = |field: &Self| field.schema.get("type").is_some_and(|it| it == "array");
        match (is_list(self), is_list(&other)) {
            // Outside JSON, a single value is a list of one.
            (false, true) if !is_json => self.schema = other.schema,
            (true, false) if !is_json => {}
            _ => widen(&mut self.schema, &other.schema),
        }
    }

    /// The field as an argument of a tool that makes one request.
    pub fn to_value(&self, name: &str) -> Value {
        let own = match self.expression() {
            Some(expression) => present([("value", expression.into()), ("required", flag(self.is_required))]),
            None => self.declaration(),
        };
        self.placement(name).into_iter().chain(own).collect()
    }

    /// The field as an argument of a tool with steps, unless it is hidden from the model.
    pub fn to_tool_argument(&self, name: &str) -> Option<Value> {
        let members = present([("name", name.into())]).into_iter().chain(self.declaration());
        self.expression().is_none().then(|| members.collect())
    }

    /// The field as an argument of the step that sends it.
    pub fn to_step_argument(&self, name: &str) -> Value {
        let own = match &self.source {
            Source::Expression(_) => return self.to_value(name),
            Source::ModelOr(other) => {
                present([("value", format!("{} // {other}", jq::member("$args", name)).into())])
            }
            // The step must know which of its values are files.
            Source::Model if self.is_file() => self.declaration(),
            Source::Model => Map::new(),
        };
        self.placement(name).into_iter().chain(own).collect()
    }

    pub fn is_file(&self) -> bool {
        let of_items = self.schema.get("items").and_then(|items| items.get("format"));
        self.schema.get("format").or(of_items).is_some_and(|format| format == "binary")
    }

    fn placement(&self, name: &str) -> Map<String, Value> {
        present([
            ("name", name.into()),
            ("in", self.location.as_str().into()),
            ("as", self.wire_name.as_deref().filter(|it| *it != name).into()),
            ("wholeBody", flag(self.wire_name.is_none())),
            ("allowReserved", flag(self.allow_reserved)),
        ])
    }

    fn declaration(&self) -> Map<String, Value> {
        let mut schema = self.schema.clone();
        let kind = schema.shift_remove("type").unwrap_or("any".into());
        present([
            ("type", Some(kind).filter(|kind| kind != "string").into()),
            ("required", flag(self.is_required)),
            ("default", self.default.clone().into()),
            ("schema", Some(schema).filter(|it| !it.is_empty()).into()),
            ("description", self.description.clone().into()),
        ])
    }
}

/// An object of the members that are not null.
pub(super) fn present<const N: usize>(members: [(&str, Value); N]) -> Map<String, Value> {
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.into(), value))
        .collect()
}

fn flag(is_set: bool) -> Value {
    is_set.then_some(true).into()
}

/// A schema for just this value.
fn only(value: &Value) -> Value {
    match value {
        Value::Array(_) => json!({"type": "array", "items": {"type": "string"}, "enum": [value]}),
        Value::Number(_) => json!({"type": "number", "enum": [value]}),
        _ => json!({"type": "string", "enum": [value]}),
    }
}

/// Makes the schema `known` accept the samples of `other` too.
fn widen(known: &mut Map<String, Value>, other: &Map<String, Value>) {
    if known.get("type") != other.get("type") {
        let is_number =
            |it: &Map<_, Value>| it.get("type").is_some_and(|it| it == "integer" || it == "number");
        *known = present([("type", (is_number(known) && is_number(other)).then_some("number").into())]);
        return;
    }
    known.retain(|keyword, own| !matches!(&**keyword, "format" | "enum") || other.get(keyword) == Some(own));
    match (known.get_mut("items"), other.get("items")) {
        (Some(Value::Object(own)), Some(Value::Object(more))) => widen(own, more),
        // An empty array says nothing about its items.
        (None, Some(more)) => _ = known.insert("items".into(), more.clone()),
        _ => {}
    }
    if let (Some(Value::Object(own)), Some(Value::Object(more))) =
        (known.get_mut("properties"), other.get("properties"))
    {
        for (name, schema) in more {
            match (own.get_mut(name), schema) {
                (Some(Value::Object(own)), Value::Object(more)) => widen(own, more),
                _ => _ = own.insert(name.clone(), schema.clone()),
            }
        }
    }
}

fn widened(mut known: Value, other: Value) -> Value {
    if let (Value::Object(known), Value::Object(other)) = (&mut known, other) {
        widen(known, &other);
    }
    known
}

pub(super) fn is_count(name: &str) -> bool {
    is_among(COUNTS, name)
}

fn is_word(value: &str, secrets: &Secrets) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:,".contains(c);
    (1..=60).contains(&value.len()) && value.chars().all(is_plain) && !secrets.are_in(value)
}

/// Makes a fixed field for each name among a form's selectors.
pub(super) fn fixed_pairs(selectors: &[Selector]) -> Vec<Field> {
    let mut by_name = IndexMap::<&str, Vec<&str>>::new();
    selectors.iter().for_each(|it| by_name.entry(&it.name).or_default().push(&it.value));
    let field = |(name, values): (&str, Vec<&str>)| {
        Field::fixed(name, if let [one] = values[..] { one.into() } else { values.into() })
    };
    by_name.into_iter().map(field).collect()
}

/// Makes one field for each distinct name. A name that is sent more than once becomes an array.
pub(super) fn of_pairs<'p>(
    pairs: impl Iterator<Item = &'p Pair>,
    location: Location,
    secrets: &Secrets,
) -> Vec<Field> {
    let mut by_name = IndexMap::<&str, Vec<&Pair>>::new();
    pairs.filter(|it| !it.name.is_empty()).for_each(|pair| by_name.entry(&pair.name).or_default().push(pair));
    let field = |(name, all): (&str, Vec<&Pair>)| {
        let sent: Vec<_> = all.iter().filter(|it| !it.is_disabled).collect();
        let first = sent.first().map_or(all[0], |it| it);
        let one = sent.iter().map(|it| of_pair(it, secrets)).fold(of_pair(first, secrets), widened);
        let is_list = location != Location::Header && (sent.len() > 1 || name.ends_with("[]"));
        let schema = if is_list { json!({"type": "array", "items": one}) } else { one };
        // Postman has no flag for required parameters, so people write `[required]` in the description.
        let text = first.description.as_deref().unwrap_or_default();
        let mark = text.to_ascii_lowercase().find("[required]");
        let text = mark.map_or(text.into(), |at| [&text[..at], &text[at + "[required]".len()..]].concat());
        let is_literal =
            location == Location::Query && first.value.starts_with('\'') && first.value.ends_with('\'');
        let hint = is_literal.then(|| "Text in single quotes, with each quote inside it doubled".into());
        Field {
            description: Some(secrets.prose(&text))
                .filter(|it| !it.is_empty() && !it.starts_with("{{"))
                .or(hint),
            is_required: mark.is_some() && !first.is_disabled,
            ..Field::new(Some(name), location, schema)
        }
    };
    by_name.into_iter().map(field).collect()
}

fn of_pair(pair: &Pair, secrets: &Secrets) -> Value {
    let Pair { name, value, media_type, .. } = pair;
    // A JSON part is sent as one if its argument is an object.
    let is_json = media_type.as_deref() == Some("application/json");
    let object = is_json.then(|| recording::json(value)).flatten().filter(Value::is_object);
    match (&**value, object) {
        _ if pair.is_file => json!({"type": "string", "format": "binary"}),
        (_, Some(object)) => of_json(name, &object, 0, secrets),
        ("true" | "false", _) => json!({"type": "boolean"}),
        _ if is_count(name) && value.parse::<u32>().is_ok_and(|it| it.to_string() == *value) => {
            json!({"type": "integer"})
        }
        _ => of_string(name, value, secrets),
    }
}

fn of_string(name: &str, value: &str, secrets: &Secrets) -> Value {
    let fits_date = |(at, it): (usize, u8)| if at == 4 || at == 7 { it == b'-' } else { it.is_ascii_digit() };
    if value.len() == 10 && value.bytes().enumerate().all(fits_date) {
        json!({"type": "string", "format": "date"})
    } else if is_among(CHOICES, name) && is_word(value, secrets) {
        json!({"type": "string", "examples": [value]})
    } else {
        json!({"type": "string"})
    }
}

/// Infers a schema from the sample `value` of the field `name`.
pub(super) fn of_json(name: &str, value: &Value, level: usize, secrets: &Secrets) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(_) => json!({"type": "boolean"}),
        // Only ids and counts are integers, since a sample price may be a whole number by chance.
        Value::Number(number) if number.is_i64() && (folded(name).ends_with("id") || is_count(name)) => {
            json!({"type": "integer"})
        }
        Value::Number(_) => json!({"type": "number"}),
        Value::String(text) => of_string(name, text, secrets),
        Value::Array(items) => {
            let schemas =
                items.iter().filter(|_| level < MAX_LEVELS).map(|it| of_json(name, it, level + 1, secrets));
            present([("type", "array".into()), ("items", schemas.reduce(widened).into())]).into()
        }
        Value::Object(members) => {
            let shown =
                members.iter().filter(|(name, _)| level < MAX_LEVELS && !has_token(name) && *name != "$ref");
            let properties: Map<_, _> =
                shown.map(|(name, it)| (name.clone(), of_json(name, it, level + 1, secrets))).collect();
            json!({"type": "object", "properties": properties})
        }
    }
}
