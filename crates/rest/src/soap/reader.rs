//! Converts XML elements to JSON by their WSDL types. Undeclared content is kept, as for plain XML.

use std::ptr;

use outrigger_formats::{
    json,
    xml::{
        layout::NodeKind,
        references::{Followed, References, Schema},
        tree::{Element, Name},
    },
};

use super::{
    ENCODING, ENCODING_1_2, TYPE_KEY, Version, Written,
    attachments::Attachments,
    members::{Key, Members},
    parts::without_scheme,
    types::{ANY, Complex, Content, Scalar, TypeId, Types},
};
use crate::notice::Notice;

/// The namespace of `rpc:result`, with which SOAP 1.2 names the part that is the return value.
pub(super) const RPC: &str = "http://www.w3.org/2003/05/soap-rpc";

pub(super) struct Reader<'a, 'p> {
    types: &'a Types,
    references: References<'a>,
    attachments: &'a mut Attachments<'p>,
    json: String,
}

impl<'a, 'p> Reader<'a, 'p> {
    pub fn new(types: &'a Types, references: References<'a>, attachments: &'a mut Attachments<'p>) -> Self {
        Self { types, references, attachments, json: String::new() }
    }

    pub fn read(
        mut self,
        element: &'a Element,
        content: &Complex,
        notices: &mut Vec<Notice>,
    ) -> Result<String, String> {
        match self.references.follow(element, |name| declares(content, name))? {
            Followed::Open(element) => self.object(element, content, None, None)?,
            Followed::Cycle(json) => self.json = json,
        }
        notices.extend(self.references.notice().map(Into::into));
        Ok(self.json)
    }

    fn value(&mut self, element: &'a Element, declared: TypeId) -> Written {
        let own = self.actual_type(element, declared);
        let content = &self.types[own].content;
        match self.references.follow(element, |attribute| schema(content, attribute))? {
            Followed::Cycle(json) => self.json += &json,
            Followed::Open(target) => {
                let id = if ptr::eq(target, element) { own } else { self.actual_type(target, own) };
                match (self.attached(target, content)?, &self.types[id].content) {
                    (None, _) => self.typed(target, id, declared)?,
                    (Some(base64), Content::Complex(complex)) if complex.text().is_some() => {
                        self.object(target, complex, None, Some(&base64))?;
                    }
                    (Some(base64), _) => self.attachment(&base64)?,
                }
                self.references.close();
            }
        }
        Ok(())
    }

    /// The base64 of the attachment that `element` stands for, where `content` is expected.
    fn attached(&mut self, element: &Element, content: &Content) -> Result<Option<String>, String> {
        let href = match content {
            // A record is no place for bytes, so an `href` that it does not declare may be a plain link.
            Content::Complex(it) if it.text().is_none() && it.field("@href").is_none() => Schema::Unknown,
            _ => schema(content, "href"),
        };
        self.attachments.of(element, href)
    }

    /// The type that `xsi:type` names, unless it is `soapenc:Array` or `anyType` and so says less.
    fn actual_type(&self, element: &Element, declared: TypeId) -> TypeId {
        let named =
            element.attribute("type", is_instance).and_then(|it| self.types.find(&element.resolve(it)));
        let is_vague = |id: &TypeId| match &self.types[*id].content {
            Content::Array(item) => item.kind == ANY,
            content => matches!(content, Content::Any | Content::Missing(_)),
        };
        named.filter(|id| declared == ANY || !is_vague(id)).unwrap_or(declared)
    }

    fn typed(&mut self, element: &'a Element, id: TypeId, declared: TypeId) -> Written {
        let types = self.types;
        let instance = |name| element.attribute(name, is_instance);
        let item_type = element.attribute("arrayType", |namespace| namespace == ENCODING);
        let item_type = item_type.or(element.attribute("itemType", |namespace| namespace == ENCODING_1_2));
        let is_leaf = element.children.is_empty();
        match (&types[id].content, item_type) {
            _ if matches!(instance("nil").or(instance("null")), Some("true" | "1")) => self.json += "null",
            (Content::Array(item), _) if item.kind != ANY => self.array(&element.children, item.kind)?,
            (Content::Array(_), _) | (Content::Any | Content::Missing(_), Some(_)) => {
                let name =
                    item_type.map(|it| element.resolve(it.rsplit_once('[').map_or(it, |(name, _)| name)));
                self.array(&element.children, name.and_then(|name| types.find(&name)).unwrap_or(ANY))?;
            }
            (Content::Complex(complex), _) => {
                let name = types[id].name.as_ref().filter(|_| id != declared && declared != ANY);
                self.object(element, complex, name.map(|name| &*name.local), None)?;
            }
            (Content::Simple(..), _) if is_leaf => self.scalar(id, &element.text)?,
            _ if is_leaf
                && !types[id].is("Struct")
                && !element.attributes.iter().any(|(name, _)| self.is_data(element, name)) =>
            {
                self.scalar(id, &element.text)?;
            }
            _ => self.object(element, &Complex::default(), None, None)?,
        }
        Ok(())
    }

    fn scalar(&mut self, id: TypeId, text: &str) -> Written {
        let kind = &self.types[id];
        if without_scheme(text.trim_start()).is_some() && kind.holds_bytes() {
            let base64 = self.attachments.named(text.trim())?;
            return self.attachment(&base64);
        }
        let scalar = if let Content::Simple(scalar, _) = kind.content { scalar } else { Scalar::String };
        match text {
            "" if kind.content.lacks_empty_value() => self.json += "null",
            _ if scalar == Scalar::String => json::push_string(&mut self.json, text),
            // Most numbers are written as JSON writes them.
            _ if scalar != Scalar::Boolean && json::is_number(text) => self.json += text,
            _ => self.json += &scalar.json(text).unwrap_or_else(|| json::string(text)),
        }
        Ok(())
    }

    fn attachment(&mut self, base64: &str) -> Written {
        self.references.spend(base64.len())?;
        self.json.extend(["\"", base64, "\""]);
        Ok(())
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

    /// `attached` is the content, if that came as an attachment.
    fn object(
        &mut self,
        element: &'a Element,
        complex: &Complex,
        subtype: Option<&str>,
        attached: Option<&str>,
    ) -> Written {
        self.references.spend(complex.fields.len() / 100)?;
        self.json.push('{');
        if let Some(name) = subtype {
            self.key(TYPE_KEY);
            self.scalar(ANY, name)?;
        }
        let mut has_id = false;
        for (name, text) in &element.attributes {
            let key = ["@", &name.local].concat();
            let field = complex.field(&key);
            if (field.is_some() && name.namespace.is_empty()) || self.is_data(element, name) {
                has_id |= key == "@id";
                self.key(&key);
                self.scalar(field.map_or(ANY, |field| field.kind), text)?;
            }
        }
        let text = complex.text().filter(|field| field.place == NodeKind::Text);
        if let Some(base64) = attached {
            self.key("#text");
            self.attachment(base64)?;
        } else {
            self.children(element, complex)?;
            if !element.text.trim_ascii().is_empty() || (text.is_some() && element.children.is_empty()) {
                self.key("#text");
                self.scalar(text.map_or(ANY, |field| field.kind), &element.text)?;
            }
        }
        if let Some(id) = self.references.cyclic_id().filter(|_| !has_id) {
            self.key("@id");
            self.scalar(ANY, id)?;
        }
        self.json.push('}');
        Ok(())
    }

    fn children(&mut self, element: &'a Element, complex: &Complex) -> Written {
        let children = element.children.iter().filter(|child| &*child.name.namespace != RPC);
        let members = Members::new(children, complex, |child| self.references.is_independent(child));
        // A repeated field with no elements becomes `[]`, unless it is a branch of a choice.
        let lists = complex.fields.iter().enumerate().filter(|(_, it)| it.repeats && it.choice.is_none());
        self.references.spend(lists.clone().map(|(_, it)| it.key.len() + r#""":[],"#.len()).sum())?;

        let mut filled = Vec::new();
        for (key, children) in members.iter() {
            let (name, kind, repeats) = match key {
                Key::Field(position) => {
                    let field = &complex.fields[position];
                    filled.extend(field.repeats.then_some(position));
                    (&*field.key, field.kind, field.repeats)
                }
                Key::Undeclared(name) => (name, ANY, false),
            };
            self.key(name);
            match children {
                [(_, only)] if !repeats => self.value(only, kind)?,
                _ => self.array(children.iter().map(|(_, child)| *child), kind)?,
            }
        }
        filled.sort_unstable();
        for (_, field) in lists.filter(|(position, _)| filled.binary_search(position).is_err()) {
            self.key(&field.key);
            self.json += "[]";
        }
        Ok(())
    }

    fn is_data(&self, element: &Element, attribute: &Name) -> bool {
        let own = [ENCODING, ENCODING_1_2, Version::V1_1.envelope(), Version::V1_2.envelope()];
        let is_protocol = is_instance(&attribute.namespace) || own.contains(&&*attribute.namespace);
        !is_protocol && !self.references.is_bookkeeping(element, attribute)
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

fn schema(content: &Content, attribute: &str) -> Schema {
    match content {
        Content::Complex(complex) => declares(complex, attribute),
        Content::Simple(..) | Content::Array(_) => Schema::Lacks,
        Content::Any | Content::Missing(_) => Schema::Unknown,
    }
}

fn declares(complex: &Complex, attribute: &str) -> Schema {
    match complex.field(&format!("@{attribute}")) {
        Some(_) => Schema::Declares,
        None => Schema::Lacks,
    }
}

fn is_instance(namespace: &str) -> bool {
    namespace.starts_with("http://www.w3.org/") && namespace.ends_with("/XMLSchema-instance")
}
