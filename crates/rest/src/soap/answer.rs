//! Converts a SOAP response to JSON using its WSDL types. Undeclared content is kept, as for plain XML.

use std::{collections::HashMap, ptr, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use indexmap::IndexMap;
use outrigger_formats::{
    json,
    xml::{layout::NodeKind, tree, tree::Element},
};
use percent_encoding::percent_decode_str;

use super::{
    ENCODING, ENCODING_1_2, MAX_DEPTH, TYPE_KEY, Version, Written,
    parts::Attachments,
    types::{ANY, Complex, Content, Field, Message, Scalar, TypeId, Types},
};

const XOP: &str = "http://www.w3.org/2004/08/xop/include";

/// How much longer than its XML the JSON may be, since references can repeat a value.
const MAX_GROWTH: usize = 10;
const SPARE_BYTES: usize = 1 << 20;
/// The parsed tree uses about 130 bytes per node.
const MAX_NODES: usize = 250_000;

#[derive(Debug)]
pub struct Answer {
    pub types: Arc<Types>,
    /// `None` for a one-way operation.
    pub message: Option<Message>,
}

impl Answer {
    pub fn read(&self, text: &str, attachments: &Attachments<'_>) -> Result<String, String> {
        let envelope = tree::parse(text, MAX_NODES)?;
        let body =
            envelope.child("Body").filter(|_| envelope.is("Envelope")).ok_or("it is not a SOAP envelope")?;
        if let Some(fault) = body.child("Fault") {
            let reason = fault.child("Reason").and_then(|it| it.child("Text")).or(fault.child("faultstring"));
            return Err(format!("it is a SOAP Fault: {}", reason.map_or("", |it| it.text.trim())));
        }
        let message = self.message.clone().unwrap_or_default();
        let mut reader = Reader {
            types: &self.types,
            attachments,
            ids: body.children.iter().filter_map(|it| Some((it.get("id")?, it))).collect(),
            open: Vec::new(),
            json: String::new(),
            room: attachments.values().fold(text.len(), |sum, it| sum + it.len()) * MAX_GROWTH + SPARE_BYTES,
        };
        let is_wrapper = |it: &&Element| message.wrapper.as_ref().is_some_and(|name| it.is(&name.local));
        let wrapper = body.children.iter().find(is_wrapper).or(body.children.first());
        match wrapper.filter(|_| message.wrapper.is_some()) {
            Some(wrapper) => reader.object(wrapper, &message.content, None)?,
            None => reader.object(body, &message.content, None)?,
        }
        Ok(reader.json)
    }
}

struct Reader<'a> {
    types: &'a Types,
    attachments: &'a Attachments<'a>,
    /// The elements that an `href` of the SOAP encoding can refer to, by `id`.
    ids: HashMap<&'a str, &'a Element>,
    /// The stack of elements being read, which detects cycles and limits the depth.
    open: Vec<&'a Element>,
    json: String,
    /// The expansion budget, which both output bytes and visited nodes count against.
    room: usize,
}

impl<'a> Reader<'a> {
    fn value(&mut self, element: &'a Element, declared: TypeId) -> Written {
        let target = element.get("href").and_then(|href| self.ids.get(href.strip_prefix('#')?).copied());
        // A cyclic reference is output as the reference itself.
        let element =
            target.filter(|it| !self.open.iter().any(|open| ptr::eq(*open, *it))).unwrap_or(element);
        let cost = 1 + element.children.len() + element.attributes.len();
        self.room = self.room.saturating_sub(cost);
        if self.json.len() > self.room {
            return Err(format!("it expands to more than {MAX_GROWTH} times its size"));
        }
        if self.open.len() == MAX_DEPTH {
            return Err(format!("its values nest more than {MAX_DEPTH} deep"));
        }
        if let Some(include) = element.child("Include").filter(|it| &*it.name.namespace == XOP) {
            let id = percent_decode_str(include.get("href").unwrap_or_default().trim_start_matches("cid:"));
            let bytes = self.attachments.get(&*id.decode_utf8_lossy());
            let bytes = bytes.ok_or("it refers to a part that it does not have")?;
            self.scalar(ANY, &BASE64_STANDARD.encode(bytes));
            return Ok(());
        }
        self.open.push(element);
        self.typed(element, declared)?;
        self.open.pop();
        Ok(())
    }

    fn typed(&mut self, element: &'a Element, declared: TypeId) -> Written {
        let types = self.types;
        let instance = |name| element.attribute(name, is_instance);
        let named = instance("type").and_then(|name| types.find(&element.resolve(name)));
        // `soapenc:Array` and `anyType` are less specific than the declared type.
        let is_vague = |id: &TypeId| match &types[*id].content {
            Content::Array(item) => item.kind == ANY && declared != ANY,
            content => matches!(content, Content::Any | Content::Missing(_)),
        };
        let id = named.filter(|id| !is_vague(id)).unwrap_or(declared);
        let item_type = element.attribute("arrayType", |namespace| namespace == ENCODING);
        let is_leaf = element.children.is_empty();
        match (&types[id].content, item_type) {
            _ if matches!(instance("nil").or(instance("null")), Some("true" | "1")) => self.json += "null",
            (Content::Array(item), _) if item.kind != ANY => self.array(&element.children, item.kind)?,
            (Content::Array(_), _) | (Content::Any | Content::Missing(_), Some(_)) => {
                let name =
                    item_type.and_then(|it| it.rsplit_once('[')).map(|(name, _)| element.resolve(name));
                self.array(&element.children, name.and_then(|name| types.find(&name)).unwrap_or(ANY))?;
            }
            (Content::Complex(complex), _) => {
                let name = types[id].name.as_ref().filter(|_| id != declared && declared != ANY);
                self.object(element, complex, name.map(|name| &*name.local))?;
            }
            (Content::Simple(..), _) if is_leaf => self.scalar(id, &element.text),
            _ if is_leaf && element.attributes.iter().all(|(name, _)| is_instance(&name.namespace)) => {
                self.scalar(ANY, &element.text);
            }
            _ => self.object(element, &Complex::default(), None)?,
        }
        Ok(())
    }

    fn scalar(&mut self, id: TypeId, text: &str) {
        let scalar =
            if let Content::Simple(scalar, _) = self.types[id].content { scalar } else { Scalar::String };
        self.json += &scalar.json(text).unwrap_or_else(|| json::string(text));
    }

    fn array(&mut self, items: impl IntoIterator<Item = &'a Element>, kind: TypeId) -> Written {
        self.json.push('[');
        for item in items {
            self.separate();
            self.value(item, kind)?;
        }
        self.json.push(']');
        Ok(())
    }

    fn object(&mut self, element: &'a Element, complex: &Complex, subtype: Option<&str>) -> Written {
        self.room = self.room.saturating_sub(complex.fields.len() / 100);
        self.json.push('{');
        if let Some(name) = subtype {
            self.key(TYPE_KEY);
            self.scalar(ANY, name);
        }
        let is_target =
            element.get("id").and_then(|id| self.ids.get(id)).is_some_and(|it| ptr::eq(*it, element));
        for (name, text) in element.attributes.iter().filter(|(name, _)| !is_protocol(&name.namespace)) {
            let key = format!("@{}", name.local);
            let field = complex.field(&key);
            if field.is_some() || !(is_target && key == "@id") {
                self.key(&key);
                self.scalar(field.map_or(ANY, |field| field.kind), text);
            }
        }

        let mut members = IndexMap::<&str, (Option<&Field>, Vec<&Element>)>::new();
        for child in &element.children {
            let field = complex.element(&child.name);
            let key = field.map_or(&*child.name.local, |it| &*it.key);
            members.entry(key).or_insert((field, Vec::new())).1.push(child);
        }
        // A repeated field with no elements becomes `[]`, unless it is a branch of a choice.
        for field in complex.fields.iter().filter(|field| field.repeats && field.choice.is_none()) {
            members.entry(&field.key).or_insert((Some(field), Vec::new()));
        }
        for (key, (field, children)) in members {
            let (kind, repeats) = field.map_or((ANY, false), |field| (field.kind, field.repeats));
            self.key(key);
            match children[..] {
                [only] if !repeats => self.value(only, kind)?,
                _ => self.array(children, kind)?,
            }
        }

        let text = complex.field("#text").filter(|field| field.place == NodeKind::Text);
        if !element.text.trim_ascii().is_empty() || (text.is_some() && element.children.is_empty()) {
            self.key("#text");
            self.scalar(text.map_or(ANY, |field| field.kind), &element.text);
        }
        self.json.push('}');
        Ok(())
    }

    fn key(&mut self, key: &str) {
        self.separate();
        json::push_string(&mut self.json, key);
        self.json.push(':');
    }

    fn separate(&mut self) {
        if !self.json.ends_with(['{', '[']) {
            self.json.push(',');
        }
    }
}

fn is_instance(namespace: &str) -> bool {
    namespace.starts_with("http://www.w3.org/") && namespace.ends_with("/XMLSchema-instance")
}

fn is_protocol(namespace: &str) -> bool {
    let own = [ENCODING, ENCODING_1_2, Version::V1_1.envelope(), Version::V1_2.envelope()];
    is_instance(namespace) || own.contains(&namespace)
}
