//! Reads a recorded XML body: which operation it calls, and how it is built.

use outrigger_formats::xml::tree::Element;
use quick_xml::{Reader, events::Event};
use serde_json::{Value, json};

use super::{secrets::Secrets, selector::Selector, verbs};

const MAX_OUTLINE_BYTES: usize = 1500;

/// The element that names the operation, and the attributes and children of it that do.
pub(super) fn selectors(root: &Element, secrets: &Secrets) -> Vec<Selector> {
    let in_envelope = root.soap_body().and_then(|it| it.children.first());
    let call = in_envelope.unwrap_or(root);
    let attributes = call.attributes.iter().map(|(name, value)| (&*name.local, &**value));
    let children = call.children.iter().map(|child| (&*child.name.local, child.text.trim()));
    let members =
        attributes.chain(children).filter_map(|(name, value)| Selector::of_member(name, value, secrets));
    let is_verb = |child: &&Element| in_envelope.is_none() && verbs::of_action(&child.name.local).is_some();
    let wrapped =
        call.children.last().filter(|it| !it.children.is_empty() || call.children.len() == 1).filter(is_verb);
    let elements = [call].into_iter().chain(wrapped).map(|it| Selector::new("", &it.name.local));
    elements.chain(members).collect()
}

/// The method of an XML-RPC call, and a value of each parameter's type.
pub(super) fn rpc_call(root: &Element) -> Option<(&str, Vec<Value>)> {
    let method = root.child("methodName").filter(|_| root.is("methodCall"))?.text.trim();
    let parameters = root.all("params").flat_map(|it| it.all("param")).flat_map(|it| it.all("value"));
    let is_name = method.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/-".contains(c));
    is_name.then(|| (method, parameters.map(sample).collect()))
}

fn sample(value: &Element) -> Value {
    let Some(typed) = value.children.first() else { return json!("") };
    let member = |it: &Element| Some((it.child("name")?.text.clone(), sample(it.child("value")?)));
    match &*typed.name.local {
        "int" | "i4" | "i8" => json!(0),
        "boolean" => json!(false),
        "nil" => Value::Null,
        "double" => json!({"$double": 0}),
        "base64" => json!({"$base64": ""}),
        "dateTime.iso8601" => json!({"$dateTime": ""}),
        "array" => typed.all("data").flat_map(|it| it.all("value")).map(sample).collect(),
        "struct" => typed.all("member").filter_map(member).collect(),
        _ => json!(""),
    }
}

/// The tags of a document. It has no text or attribute values but namespaces and `selectors`.
pub(super) fn outline(text: &str, selectors: &[Selector]) -> Option<String> {
    let (mut reader, mut outline) = (Reader::from_str(text), String::new());
    let selected = |name: &str| selectors.iter().find(|it| it.name == name).map(|it| &*it.value);
    while outline.len() < MAX_OUTLINE_BYTES {
        let event = reader.read_event().ok()?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                outline += &format!("<{}", tag.name().as_ref());
                for attribute in tag.attributes().flatten().take(20) {
                    let name = attribute.key.as_ref();
                    let value =
                        if name.starts_with("xmlns") { Some(&*attribute.value) } else { selected(name) };
                    outline += &format!(" {name}=\"{}\"", value.unwrap_or("…"));
                }
                outline += if matches!(event, Event::Empty(_)) { "/>" } else { ">" };
                outline += selected(tag.local_name().into_inner()).unwrap_or_default();
            }
            Event::End(tag) => outline += &format!("</{}>", tag.name().as_ref()),
            Event::Eof => break,
            _ => {}
        }
    }
    Some(outline).filter(|it| !it.is_empty())
}
