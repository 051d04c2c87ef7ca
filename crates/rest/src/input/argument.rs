//! One argument: its schema, and where it goes in the request.

use outrigger_crds::{self as crds, ArgumentType, Location, Method, Style};
use outrigger_formats::number;
use outrigger_jq::Expression;
use outrigger_schema::{Budget, Schema, portable::names_type};
use outrigger_spec::Field;
use serde_json::{Map, Value};

use super::{Encoding, Source, Upload, is_name, media_type, placeholders};

#[derive(Debug)]
pub struct Argument {
    pub name: Box<str>,
    wire_name: Option<Box<str>>,
    pub location: Location,
    pub style: Style,
    pub explode: bool,
    pub whole_body: bool,
    pub allow_reserved: bool,
    pub may_be_object: bool,
    pub upload: Option<Upload>,
    /// The files among the fields of an object that is a whole multipart body.
    pub file_fields: Box<[(String, Upload)]>,
    /// Whether the value may become part of an XML body.
    pub(super) is_for_xml: bool,
    pub(super) required: bool,
    /// Whether null is a value to send, as it is in a PATCH, and not a way to say "unset".
    sends_null: bool,
    /// Whether the published schema allows null. A form cannot send null.
    pub(super) shows_null: bool,
    pub(super) default: Option<Box<Value>>,
    pub schema: Schema,
    /// The expression of a computed argument.
    pub value: Option<Expression>,
}

impl Argument {
    pub fn compile(
        spec: &crds::Argument,
        place: usize,
        request: &crds::Request,
        in_path: bool,
        source: Source,
        at: &Field<'_>,
    ) -> Self {
        let valid = is_name(&spec.name, b"_.-");
        at.field("name")
            .require(valid, format_args!("{:?} must be 1 to 64 letters, digits, '_', '.' or '-'", spec.name));
        at.field("as").require(spec.wire_name.as_deref() != Some(""), "must not be empty");
        let location = spec.location.unwrap_or_else(|| match request.method {
            _ if spec.whole_body => Location::Body,
            _ if in_path => Location::Path,
            _ if is_in_a_header(&spec.name, request) => Location::None,
            Method::Get | Method::Head | Method::Options | Method::Delete => Location::Query,
            Method::Post | Method::Put | Method::Patch | Method::Other(_) => Location::Body,
        });
        at.field("wholeBody").require(!spec.whole_body || location == Location::Body, "needs in: body");
        let style = spec.style.unwrap_or(match location {
            Location::Path | Location::Header => Style::Simple,
            _ => Style::Form,
        });
        let is_in_url = matches!(location, Location::Path | Location::Query);
        at.field("allowReserved").require(!spec.allow_reserved || is_in_url, "needs in: path or query");
        let is_field = location == Location::Body && !spec.whole_body && request.body.is_none();
        let has_parts = || matches!(media_type(request), Ok((Encoding::Json | Encoding::Multipart, _)));
        at.field("orFile")
            .require(!spec.or_file || (is_field && has_parts()), "needs a field of a JSON or multipart body");
        let mut schema = full_schema(spec, at);
        // A computed null, as from an unset argument, must not clear a field unless its `type` allows null.
        let says_null = spec.value.is_none() || schema.get("type").is_some();
        let sends_null =
            matches!(location, Location::Body | Location::None) && says_null && admits_null(&schema);
        let (upload, file_fields) = files(spec, location, request, &mut schema);
        let argument = Self {
            name: spec.name.as_str().into(),
            wire_name: spec.wire_name.as_deref().filter(|name| *name != spec.name).map(Into::into),
            location,
            style,
            explode: spec.explode.unwrap_or(style == Style::Form),
            whole_body: spec.whole_body,
            allow_reserved: spec.allow_reserved,
            may_be_object: schema.get("type").is_none_or(|types| names_type(types, "object")),
            upload,
            file_fields: file_fields.into(),
            is_for_xml: (location == Location::Body || request.body.is_some())
                && matches!(media_type(request), Ok((Encoding::Xml, _))),
            required: (spec.required || location == Location::Path) && spec.default.is_none(),
            sends_null,
            shows_null: sends_null && !(location == Location::Body && is_form(request)),
            default: spec.default.clone().map(|mut default| {
                at.field("default").check(number::normalize(&mut default));
                Box::new(default)
            }),
            schema: Schema::new(&schema, source == Source::Manifest),
            value: spec.value.as_ref().and_then(|value| expression(value, place, &at.field("value"))),
        };
        let is_checked = source == Source::Manifest && (spec.schema.is_some() || spec.default.is_some());
        if is_checked && at.field("schema").check(argument.schema.check()).is_some() {
            let faults =
                argument.default.iter().flat_map(|default| argument.schema.faults_of_default(default));
            faults.for_each(|fault| at.field("default").report(fault.of(&spec.name)));
        }
        argument
    }

    /// Whether `value` means "unset": null, or "" for an optional argument whose schema rejects "".
    pub(super) fn is_left_out(&self, value: &Value, budget: &mut Budget) -> bool {
        match value {
            Value::Null => !self.sends_null,
            _ => value == "" && !self.required && self.schema.refuses(value, budget),
        }
    }

    pub fn wire_name(&self) -> &str {
        self.wire_name.as_deref().unwrap_or(&self.name)
    }
}

/// Compiles an argument's `value`. A string is a jq expression, and any other value is a constant.
fn expression(value: &Value, place: usize, at: &Field<'_>) -> Option<Expression> {
    let source = value.as_str().map_or_else(|| value.to_string(), String::from);
    at.check(Expression::named(&format!("arguments[{place}].value"), &source).map_err(|invalid| {
        let hint =
            if source.contains(['$', '"']) { "" } else { "; it is jq, so write fixed text as '\"text\"'" };
        format!("{invalid}{hint}")
    }))
}

/// The argument's `schema`, with its type, description and default folded in.
fn full_schema(spec: &crds::Argument, at: &Field<'_>) -> Value {
    let mut schema = Map::new();
    let own_type = spec.schema.as_ref().and_then(|schema| schema.get("type"));
    let listed = spec.schema.as_ref().and_then(|schema| schema.get("enum")?.as_array());
    let lists_no_string = listed.is_some_and(|values| !values.iter().any(Value::is_string));
    match (spec.kind, own_type) {
        (Some(ArgumentType::Any), _) | (None, Some(_)) => {}
        (Some(kind), Some(own)) => {
            at.field("type").require(names_type(own, kind.as_str()), "differs from schema.type")
        }
        // Do not default to `string`: no `enum` value would match, or the value is computed.
        (None, None) if lists_no_string || spec.value.is_some() => {}
        (kind, None) => {
            schema.extend([("type".into(), kind.unwrap_or(ArgumentType::String).as_str().into())])
        }
    }
    schema.extend(spec.schema.clone().unwrap_or_default());
    schema.extend(spec.description.clone().map(|text| ("description".into(), text.into())));
    schema.extend(spec.default.clone().map(|default| ("default".into(), default)));
    schema.into()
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

fn is_form(request: &crds::Request) -> bool {
    request.body.is_none() && matches!(media_type(request), Ok((Encoding::Form | Encoding::Multipart, _)))
}

fn is_in_a_header(name: &str, request: &crds::Request) -> bool {
    request.headers.values().any(|value| placeholders(value).any(|(_, named)| named == name))
}

/// The upload settings of a file argument, or of its file fields. Widens `schema` to accept file objects.
fn files(
    spec: &crds::Argument,
    location: Location,
    request: &crds::Request,
    schema: &mut Value,
) -> (Option<Upload>, Vec<(String, Upload)>) {
    if spec.or_file {
        return (Some(Upload::optional(schema)), Vec::new());
    }
    // An expression may want the base64 text itself.
    let is_binary = schema["format"] == "binary" || schema["items"]["format"] == "binary";
    let is_sent = if request.body.is_some() { is_binary } else { location == Location::Body };
    let Some(Ok((encoding, content_type))) = is_sent.then(|| media_type(request)) else {
        return Default::default();
    };
    let content_type = content_type.to_str().unwrap_or_default();
    let upload = match encoding {
        Encoding::Multipart if spec.whole_body => {
            let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
            let files = fields.filter_map(|(name, field)| Some((name.clone(), Upload::declared(field)?)));
            return (None, files.collect());
        }
        Encoding::Multipart => Upload::declared(schema),
        Encoding::Raw => {
            // A `text/plain` body of base64 is for the service to decode, so it is not a file.
            let is_declared = if content_type.starts_with("text/plain") {
                schema["format"] == "binary"
            } else {
                Upload::is_declared(schema)
            };
            let is_implied = schema["type"] == "string" && Upload::is_implied(content_type);
            (is_declared || (is_implied && schema["format"] != "byte")).then(|| Upload::offer(schema))
        }
        Encoding::Xml | Encoding::Form if is_binary && spec.whole_body => Some(Upload::new(schema)),
        Encoding::Json | Encoding::Xml | Encoding::XmlRpc | Encoding::Form => None,
    };
    (upload, Vec::new())
}
