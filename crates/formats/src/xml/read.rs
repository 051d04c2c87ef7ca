//! Converts XML to JSON text. Each element is converted as it closes, so no tree is built.
//!
//! Namespace prefixes are dropped, since a server may change them at any time. A DTD is skipped: its entities
//! are never fetched or expanded.

use encoding_rs::Encoding;
use indexmap::IndexMap;
use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use super::MAX_DEPTH;
use crate::json;

/// How many different names one element's attributes and children may have.
const MAX_NAMES: usize = 10_000;

pub struct Document {
    pub json: String,
    /// The Fault, if this is a SOAP envelope that has one.
    pub fault: Option<String>,
}

impl Document {
    pub fn is_xml_rpc_fault(&self) -> bool {
        self.json.starts_with(r#"{"methodResponse":{"fault":"#)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it is not valid XML at byte {position}: {cause}")]
pub struct Error {
    position: u64,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{}", detail(.0))]
    Syntax(#[from] quick_xml::Error),
    #[error("the entity &{0}; is not one of XML's own")]
    Entity(String),
    #[error("<{0}> is not closed")]
    Unclosed(String),
    #[error("it must be one root element with nothing around it")]
    Root,
    #[error("elements nest more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("an element has more than {MAX_NAMES} different children")]
    TooWide,
}

/// The error's source, since quick-xml's own message only gives the kind of error.
fn detail(error: &quick_xml::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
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
}

impl Builder {
    fn build(mut self, reader: &mut Reader<&[u8]>) -> Result<Document, Cause> {
        loop {
            match reader.read_event()? {
                Event::Start(tag) => self.open(&tag)?,
                Event::End(_) => self.close()?,
                Event::Eof => return self.finish(),
                other => push_text(&mut self.current.text, other)?,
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
        // Repeated attributes become an array, as repeated children do.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let name = attribute.key.local_name().into_inner();
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            let is_nil = name == "nil" && attribute.key.prefix().is_some();
            if attribute.key.as_namespace_binding().is_none() && !is_nil {
                element.add(format!("@{name}"), json::string(&value))?;
            }
        }
        self.parents.push(std::mem::replace(&mut self.current, element));
        Ok(())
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

    fn finish(self) -> Result<Document, Cause> {
        if !self.parents.is_empty() {
            return Err(Cause::Unclosed(self.current.name));
        }
        if self.current.members.is_empty() || !self.current.text.trim().is_empty() {
            return Err(Cause::Root);
        }
        Ok(Document { json: self.current.into_json(), fault: self.fault })
    }
}

/// A reader that reports `<a/>` as a start and an end, and takes a stray `&` as text.
pub(super) fn reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    reader
}

/// Appends the text, CDATA or reference in `event`. Any other event, such as a comment, adds nothing.
#[inline]
pub(super) fn push_text(text: &mut String, event: Event) -> Result<(), Cause> {
    match event {
        Event::Text(part) => text.push_str(&part.xml10_content()),
        Event::CData(part) => text.push_str(&part.xml10_content()),
        Event::GeneralRef(name) => match name.resolve_char_ref()? {
            Some(character) => text.push(character),
            None => text.push_str(resolve_xml_entity(&name).ok_or_else(|| Cause::Entity(name.to_string()))?),
        },
        _ => {}
    }
    Ok(())
}

#[derive(Default)]
struct Element {
    name: String,
    members: IndexMap<String, Member>,
    text: String,
}

/// The values under one key, as JSON with commas between them.
struct Member {
    json: String,
    repeats: bool,
}

impl Element {
    fn add(&mut self, key: String, json: String) -> Result<(), Cause> {
        self.members
            .entry(key)
            .and_modify(|member| {
                member.json.extend([",", &json]);
                member.repeats = true;
            })
            .or_insert(Member { json, repeats: false });
        if self.members.len() > MAX_NAMES { Err(Cause::TooWide) } else { Ok(()) }
    }

    fn into_json(self) -> String {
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
