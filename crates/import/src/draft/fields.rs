//! Infers tool arguments and their schemas from recorded names and values.

use indexmap::IndexMap;
use outrigger_crds::Location;
use serde_json::{Map, Value, json};

use super::secrets::{Secrets, folded, has_token};
use crate::recording::Pair;

/// Names of the parameters that select the operation in a service that has one URL for all operations.
const ROUTING: &str = "action op operation cmd command do task method module controller route wsfunction \
    jsonrpc apiversion version format";
const COUNTS: &str = "page pagesize perpage size limit offset skip top count max";
/// Names of enum-like parameters, whose recorded values are shown as examples.
const CHOICES: &str =
    "status state sort sortby order orderby ordering direction type kind lang locale fields expand";

const MAX_LEVELS: usize = 8;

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
        }
    }

    /// A body field that always has this value.
    pub fn fixed(name: &str, value: &str) -> Self {
        let schema = json!({"type": "string", "enum": [value]});
        Self { default: Some(value.into()), ..Self::new(Some(name), Location::Body, schema) }
    }

    /// The field as an entry of a tool's `arguments`.
    pub fn to_value(&self, name: &str) -> Value {
        let mut schema = self.schema.clone();
        let kind = schema.shift_remove("type").unwrap_or("any".into());
        let flag = |is_set: bool| is_set.then_some(Value::Bool(true));
        let members = [
            ("name", Some(name.into())),
            ("in", Some(self.location.as_str().into())),
            ("as", self.wire_name.as_deref().filter(|it| *it != name).map(Value::from)),
            ("type", Some(kind).filter(|kind| kind != "string")),
            ("required", flag(self.is_required)),
            ("wholeBody", flag(self.wire_name.is_none())),
            ("allowReserved", flag(self.allow_reserved)),
            ("default", self.default.clone()),
            ("schema", (!schema.is_empty()).then(|| schema.into())),
            ("description", self.description.clone().map(Value::from)),
        ];
        members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

fn is_among(names: &str, name: &str) -> bool {
    let name = folded(name);
    names.split_whitespace().any(|it| it == name)
}

fn is_word(value: &str, secrets: &Secrets) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:,".contains(c);
    (1..=60).contains(&value.len()) && value.chars().all(is_plain) && !secrets.are_in(value)
}

pub(super) fn is_routing(name: &str, value: &str, secrets: &Secrets) -> bool {
    is_among(ROUTING, name) && is_word(value, secrets)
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
        let one = match first.is_file {
            true => json!({"type": "string", "format": "binary"}),
            false => of_text(name, &first.value, secrets),
        };
        let is_list = location != Location::Header && (sent.len() > 1 || name.ends_with("[]"));
        let schema = if is_list { json!({"type": "array", "items": one}) } else { one };
        // Postman has no flag for required parameters, so people write `[required]` in the description.
        let text = first.description.as_deref().unwrap_or_default();
        let mark = text.to_ascii_lowercase().find("[required]");
        let text = mark.map_or(text.into(), |at| [&text[..at], &text[at + "[required]".len()..]].concat());
        Field {
            description: Some(secrets.prose(&text)).filter(|it| !it.is_empty() && !it.starts_with("{{")),
            is_required: mark.is_some() && !first.is_disabled,
            ..Field::new(Some(name), location, schema)
        }
    };
    by_name.into_iter().map(field).collect()
}

fn of_text(name: &str, value: &str, secrets: &Secrets) -> Value {
    match value {
        "true" | "false" => json!({"type": "boolean"}),
        _ if is_among(COUNTS, name) && value.parse::<u32>().is_ok() => json!({"type": "integer"}),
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
        Value::Number(number)
            if number.is_i64() && (folded(name).ends_with("id") || is_among(COUNTS, name)) =>
        {
            json!({"type": "integer"})
        }
        Value::Number(_) => json!({"type": "number"}),
        Value::String(text) => of_string(name, text, secrets),
        Value::Array(items) => {
            let is_alike = |it: &Value| std::mem::discriminant(it) == std::mem::discriminant(&items[0]);
            let first = items.first().filter(|_| level < MAX_LEVELS && items.iter().all(is_alike));
            json!({"type": "array", "items": of_json(name, first.unwrap_or(&Value::Null), level + 1, secrets)})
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
