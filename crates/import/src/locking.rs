//! Describes an imported tool for a lock, and restores the wording that a lock holds.

use outrigger_crds::{Argument, Tool};
use outrigger_lock::{
    Entry,
    shape::{Kinds, Part, Shape, explore},
};
use outrigger_rest::{
    binding::Kind,
    soap::{
        self,
        types::{Complex, Content, Field, Scalar, TypeId},
    },
};
use serde_json::{Map, Value, json};

use crate::collect::Extras;

pub(super) fn entry(tool: &Tool, extras: &Extras) -> Entry {
    // A computed argument comes from the manifest, and not from the document.
    let arguments = || tool.arguments.iter().filter(|argument| argument.value.is_none());
    let by_name = |describe: fn(&Argument) -> Value| {
        Map::from_iter(arguments().map(|argument| (argument.name.clone(), describe(argument))))
    };
    let required = Vec::from_iter(arguments().filter(|it| it.required).map(|it| &it.name));
    let input = Value::from_iter([("properties", by_name(schema).into()), ("required", json!(required))]);
    let definition = [("description".into(), json!(tool.description)), ("inputSchema".into(), input)];

    let mut request = json!(tool.request);
    request["arguments"] = by_name(sending).into();
    let mut answer = extras.answer.clone();
    if let Some(Kind::Soap(envelope, answered)) = extras.binding.as_ref().map(|it| &*it.0) {
        let element = envelope.body.wrapper.as_ref().map(|it| format!("{{{}}}{}", it.namespace, it.local));
        request["element"] = element.into();
        request["action"] = envelope.addressing.as_ref().map(|it| &*it.action).into();
        answer = soap_shape(answered);
    }
    Entry { request: what_is_set(request), definition: Map::from_iter(definition), answer: Some(answer) }
}

/// Gives `tool` the prose of `definition`, which has the same arguments.
pub(super) fn reword(tool: &mut Tool, definition: &Map<String, Value>) {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).map(String::from);
    tool.description = text(definition.get("description"));
    for argument in &mut tool.arguments {
        let locked =
            definition.get("inputSchema").and_then(|it| it["properties"][&argument.name].as_object());
        if let Some(mut schema) = locked.cloned() {
            argument.description = text(schema.shift_remove("description").as_ref());
            argument.schema = Some(schema);
        }
    }
}

fn schema(argument: &Argument) -> Value {
    let mut schema = argument.schema.clone().unwrap_or_default();
    schema.extend(argument.description.as_deref().map(|text| ("description".into(), text.into())));
    schema.into()
}

/// Where and how an argument's value is sent.
fn sending(argument: &Argument) -> Value {
    let mut facts = what_is_set(json!({
        "in": argument.location,
        "as": argument.wire_name,
        "style": argument.style,
        "wholeBody": argument.whole_body,
        "allowReserved": argument.allow_reserved,
    }));
    facts.extend(argument.explode.map(|it| ("explode".into(), it.into())));
    facts.extend(argument.default.clone().map(|it| ("default".into(), it)));
    facts.into()
}

/// Leaves out what is unset, so that a field that a later release adds does not outdate every lock.
fn what_is_set(facts: Value) -> Map<String, Value> {
    let Value::Object(mut facts) = facts else { return Map::new() };
    facts.retain(|_, value| !value.is_null() && *value != false && *value != json!({}));
    facts
}

/// A value in a SOAP answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Typed {
    Message,
    One(TypeId),
    Repeated(TypeId),
}

fn soap_shape(soap::Answer { types, output }: &soap::Answer) -> Shape {
    fn fields(complex: &Complex) -> Vec<Part<'_, Typed>> {
        let typed = |it: &Field| if it.repeats { Typed::Repeated(it.kind) } else { Typed::One(it.kind) };
        let fields = complex.fields.iter().map(|field| Part::Field(&field.key, typed(field)));
        fields.chain([Part::Kind(Kinds::OBJECT)]).collect()
    }
    explore(Typed::Message, |typed| match typed {
        Typed::Message => output.iter().flat_map(|it| fields(&it.message.content)).collect(),
        Typed::Repeated(id) => vec![Part::Items(Typed::One(id))],
        Typed::One(id) => match &types[id].content {
            Content::Any | Content::Missing(_) => Vec::new(),
            Content::Simple(Scalar::String, _) => vec![Part::Kind(Kinds::STRING)],
            Content::Simple(Scalar::Boolean, _) => vec![Part::Kind(Kinds::BOOLEAN)],
            Content::Simple(Scalar::Integer | Scalar::Number, _) => vec![Part::Kind(Kinds::NUMBER)],
            Content::Array(item) => vec![Part::Items(Typed::One(item.kind))],
            Content::Complex(complex) => {
                let subtypes = types[id].subtypes.iter().map(|&subtype| Part::Also(Typed::One(subtype)));
                fields(complex).into_iter().chain(subtypes).collect()
            }
        },
    })
}
