//! Converts XML to JSON text. Each element is converted as it closes, so no tree is built.
//!
//! Namespace prefixes are dropped, since a server may change them at any time. A DTD is skipped: its entities
//! are never fetched or expanded.

use encoding_rs::Encoding;
use indexmap::IndexMap;
use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::{
    MAX_DEPTH, MAX_NAMES,
    error::{Cause, Error},
    references::WCF,
    text::{attribute_value, push_text, reader},
};
use crate::json;

pub struct Document {
    pub json: String,
    /// The Fault, if this is a SOAP envelope that has one.
    pub fault: Option<String>,
    /// Whether elements may refer to others, so that only [`super::linked`] gives their values.
    pub has_references: bool,
}

impl Document {
    pub fn is_xml_rpc_fault(&self) -> bool {
        self.json.starts_with(r#"{"methodResponse":{"fault":"#)
    }
}

/// The encoding named by the XML declaration at the start of `body`.
pub fn declared_charset(body: &[u8]) -> Option<&'static Encoding> {
    let body = Some(body.trim_ascii_start()).filter(|body| body.starts_with(b"<?xml"))?;
    let declaration = str::from_utf8(&body[..=memchr::memchr(b'>', body)?]).ok()?;
    let Ok(Event::Decl(declaration)) = Reader::from_str(declaration).read_event() else { return None };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

pub fn read(text: &str) -> Result<Document, Error> {
    let mut reader = reader(text);
    Builder::default().build(&mut reader).map_err(|cause| Error { position: reader.buffer_position(), cause })
}

#[derive(Default)]
struct Builder {
    /// The innermost open element. Outside the root, it stands for the document.
    current: Element,
    parents: Vec<Element>,
    fault: Option<String>,
    declares_wcf: bool,
    is_encoded: bool,
    has_references: bool,
}

impl Builder {
    fn build(mut self, reader: &mut Reader<&[u8]>) -> Result<Document, Cause> {
        loop {
            match reader.read_event()? {
                Event::Start(tag) => self.open(&tag)?,
                Event::End(_) => self.close()?,
                Event::Eof => return self.finish(),
                other => push_text(&mut self.current.text, other, reader)?,
            }
        }
    }

    fn open(&mut self, tag: &BytesStart) -> Result<(), Cause> {
        if self.parents.len() == MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        if self.parents.is_empty() && !self.current.members.is_empty() {
            return Err(Cause::Root);
        }
        let mut element = Element { name: tag.local_name().into_inner().into(), ..Element::default() };
        let mut has_wcf_reference = false;
        // Repeated attributes become an array, as repeated children do.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let name = attribute.key.local_name().into_inner();
            let value = attribute_value(&attribute.value)?;
            let is_nil = name == "nil" && attribute.key.prefix().is_some();
            if attribute.key.as_namespace_binding().is_some() {
                self.declares_wcf |= value == WCF;
            } else if !is_nil {
                has_wcf_reference |= name == "Ref";
                self.is_encoded |= name == "encodingStyle";
                let is_link = match name {
                    "href" => value.starts_with('#'),
                    "ref" => self.is_encoded || attribute.key.prefix().is_some(),
                    _ => false,
                };
                self.has_references |= is_link && self.is_in_envelope();
                element.add(format!("@{name}"), json::string(&value))?;
            }
        }
        self.has_references |= has_wcf_reference && self.declares_wcf;
        self.parents.push(std::mem::replace(&mut self.current, element));
        Ok(())
    }

    fn is_in_envelope(&self) -> bool {
        self.parents.get(1).is_some_and(|root| root.name == "Envelope")
    }

    fn close(&mut self) -> Result<(), Cause> {
        let path = self.parents.iter().skip(1).chain([&self.current]).map(|element| &element.name);
        let is_fault = path.eq(["Envelope", "Body", "Fault"]);
        let parent = self.parents.pop().ok_or(Cause::Root)?;
        let mut element = std::mem::replace(&mut self.current, parent);
        let (name, json) = (std::mem::take(&mut element.name), element.into_json());
        if is_fault {
            self.fault = Some(json.clone());
        }
        self.current.add(name, json)
    }

    fn finish(mut self) -> Result<Document, Cause> {
        if !self.parents.is_empty() {
            return Err(Cause::Unclosed(self.current.name));
        }
        // Servers in C end a document with a NUL, and those on DOS with a Ctrl-Z.
        let is_padding = |character: char| character.is_whitespace() || character.is_control();
        if self.current.members.is_empty() || !self.current.text.chars().all(is_padding) {
            return Err(Cause::Root);
        }
        self.current.text.clear();
        Ok(Document {
            json: self.current.into_json(),
            fault: self.fault,
            has_references: self.has_references,
        })
    }
}

#[derive(Default)]
pub(super) struct Element {
    name: String,
    members: IndexMap<String, Member>,
    pub text: String,
}

/// The values under one key, as JSON with commas between them.
struct Member {
    json: String,
    repeats: bool,
}

impl Element {
    pub fn add(&mut self, key: String, json: String) -> Result<(), Cause> {
        self.members
            .entry(key)
            .and_modify(|member| {
                member.json.extend([",", &json]);
                member.repeats = true;
            })
            .or_insert(Member { json, repeats: false });
        if self.members.len() > MAX_NAMES { Err(Cause::TooWide) } else { Ok(()) }
    }

    pub fn into_json(self) -> String {
        let has_text = !self.text.trim_ascii().is_empty();
        if self.members.is_empty() {
            return if has_text { json::string(&self.text) } else { "null".into() };
        }
        let mut object = String::new();
        for (key, Member { json, repeats }) in self.members {
            object.push(if object.is_empty() { '{' } else { ',' });
            json::push_string(&mut object, &key);
            object.extend(if repeats { [":[", &json, "]"] } else { [":", &json, ""] });
        }
        if has_text {
            object.push_str(",\"#text\":");
            json::push_string(&mut object, &self.text);
        }
        object + "}"
    }
}
