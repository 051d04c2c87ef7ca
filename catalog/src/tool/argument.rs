//! One argument: its schema, and where it goes in the request.

use outrigger_crds::{self as crds, ArgumentType, Location, Method, Style};
use serde_json::{Map, Value};

use super::{Source, is_name};
use crate::{number, problem::Field, schema::Schema};

#[derive(Debug)]
pub struct Argument {
    pub name: Box<str>,
    wire_name: Option<Box<str>>,
    pub location: Location,
    pub style: Style,
    pub explode: bool,
    pub whole_body: bool,
    pub upload: Option<Upload>,
    pub(super) required: bool,
    /// Whether null is a value to send, as it is in a PATCH, and not a way to say "unset".
    pub(super) sends_null: bool,
    pub(super) default: Option<Box<Value>>,
    pub(super) schema: Schema,
}

/// How the model passes the content of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upload {
    Text,
    Base64,
}

impl Argument {
    pub fn compile(
        spec: &crds::Argument,
        method: Method,
        in_path: bool,
        source: Source,
        at: &Field<'_>,
    ) -> Self {
        let valid = is_name(&spec.name, b"_.-");
        at.field("name")
            .require(valid, format_args!("{:?} must be 1 to 64 letters, digits, '_', '.' or '-'", spec.name));
        at.field("as").require(spec.wire_name.as_deref() != Some(""), "must not be empty");
        let location = spec.location.unwrap_or(match method {
            _ if spec.whole_body => Location::Body,
            _ if in_path => Location::Path,
            Method::Get | Method::Head | Method::Options | Method::Delete => Location::Query,
            Method::Post | Method::Put | Method::Patch => Location::Body,
        });
        at.field("wholeBody").require(!spec.whole_body || location == Location::Body, "needs in: body");
        let style = spec.style.unwrap_or(match location {
            Location::Path | Location::Header => Style::Simple,
            _ => Style::Form,
        });
        let schema = full_schema(spec, at);
        let argument = Self {
            name: spec.name.as_str().into(),
            wire_name: spec.wire_name.as_deref().filter(|name| *name != spec.name).map(Into::into),
            location,
            style,
            explode: spec.explode.unwrap_or(style == Style::Form),
            whole_body: spec.whole_body,
            upload: upload(&schema).or_else(|| upload(&schema["items"])),
            required: (spec.required || location == Location::Path) && spec.default.is_none(),
            sends_null: matches!(location, Location::Body | Location::None) && admits_null(&schema),
            default: spec.default.clone().map(|mut default| {
                at.field("default").check(number::normalize(&mut default));
                Box::new(default)
            }),
            schema: Schema::new(&schema, source == Source::Manifest),
        };
        let is_plain = spec.schema.is_none() && spec.default.is_none();
        if source == Source::Manifest
            && !is_plain
            && at.field("schema").check(argument.schema.check()).is_some()
        {
            let faults =
                argument.default.iter().flat_map(|default| argument.schema.faults(&spec.name, default));
            faults.for_each(|fault| at.field("default").report(fault));
        }
        argument
    }

    pub fn wire_name(&self) -> &str {
        self.wire_name.as_deref().unwrap_or(&self.name)
    }
}

/// The argument's `schema`, with its type, description and default folded in.
fn full_schema(spec: &crds::Argument, at: &Field<'_>) -> Value {
    let mut schema = Map::new();
    let own_type = spec.schema.as_ref().and_then(|schema| schema.get("type"));
    match (spec.kind, own_type) {
        (Some(ArgumentType::Any), _) | (None, Some(_)) => {}
        (Some(kind), Some(own)) => {
            at.field("type").require(names_type(own, kind.as_str()), "differs from schema.type")
        }
        (kind, None) => {
            schema.extend([("type".into(), kind.unwrap_or(ArgumentType::String).as_str().into())])
        }
    }
    schema.extend(spec.schema.clone().unwrap_or_default());
    schema.extend(spec.description.clone().map(|text| ("description".into(), text.into())));
    schema.extend(spec.default.clone().map(|default| ("default".into(), default)));
    // Some model APIs refuse an array that does not say what it holds.
    if schema.get("type").is_some_and(|kind| names_type(kind, "array")) {
        schema.entry("items").or_insert_with(|| Map::new().into());
    }
    schema.into()
}

fn names_type(types: &Value, wanted: &str) -> bool {
    types == wanted || types.as_array().is_some_and(|types| types.iter().any(|kind| kind == wanted))
}

fn admits_null(schema: &Value) -> bool {
    let holds = |keyword: &str, test: &dyn Fn(&Value) -> bool| schema.get(keyword).is_none_or(test);
    let any = |list: &Value| list.as_array().is_some_and(|list| list.iter().any(admits_null));
    holds("type", &|types| names_type(types, "null"))
        && holds("enum", &|values| values.as_array().is_some_and(|values| values.contains(&Value::Null)))
        && holds("const", &Value::is_null)
        && holds("anyOf", &any)
        && holds("oneOf", &any)
        && holds("allOf", &|list| list.as_array().is_some_and(|list| list.iter().all(admits_null)))
}

fn upload(schema: &Value) -> Option<Upload> {
    let is_base64 = schema["contentEncoding"] == "base64";
    (schema["format"] == "binary").then_some(if is_base64 { Upload::Base64 } else { Upload::Text })
}
