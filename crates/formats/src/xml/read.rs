//! Converts XML to JSON text. Each element is written as it is read, so no tree is built.
//!
//! Namespace prefixes are dropped, since a server may change them at any time. A DTD is skipped: its entities
//! are never fetched or expanded.

use encoding_rs::Encoding;
use quick_xml::{Reader, events::Event};

use super::{
    MAX_DEPTH,
    error::{Cause, Error},
    objects::Objects,
    references::WCF,
    scanner::{Scanner, Start, Tag, local},
    text::attribute_value,
};

/// The way from a document to its SOAP Fault.
const FAULT_PATH: [&str; 3] = ["Envelope", "Body", "Fault"];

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
    let mut scanner = Scanner::new(text);
    Builder::new(text.len()).build(&mut scanner).map_err(|cause| scanner.error(cause))
}

struct Builder<'a> {
    objects: Objects<'a>,
    /// The text so far of the document and of each open element, in that order.
    text: String,
    /// Where in `text` that of each open element starts.
    text_starts: Vec<usize>,
    /// How many of the open elements follow [`FAULT_PATH`].
    on_fault_path: usize,
    fault: Option<String>,
    declares_wcf: bool,
    is_encoded: bool,
    has_references: bool,
}

impl<'a> Builder<'a> {
    fn new(bytes: usize) -> Self {
        Self {
            objects: Objects::with_capacity(bytes),
            text: String::new(),
            text_starts: Vec::new(),
            on_fault_path: 0,
            fault: None,
            declares_wcf: false,
            is_encoded: false,
            has_references: false,
        }
    }

    fn build(mut self, scanner: &mut Scanner<'a>) -> Result<Document, Cause> {
        loop {
            match scanner.next()? {
                (text, Tag::Start(tag)) => self.open(text, &tag)?,
                (text, Tag::End) => self.close(text)?,
                (text, Tag::Eof) => {
                    self.text.push_str(text);
                    scanner.check_closed()?;
                    return self.finish();
                }
            }
        }
    }

    fn open(&mut self, text_before: &str, tag: &Start<'a>) -> Result<(), Cause> {
        let depth = self.objects.depth();
        if depth == MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        if depth == 0 && self.objects.has_members() {
            return Err(Cause::Root);
        }
        if depth == self.on_fault_path && FAULT_PATH.get(depth) == Some(&tag.local) {
            self.on_fault_path += 1;
        }
        if !text_before.is_empty() {
            self.text.push_str(text_before);
        }
        self.text_starts.push(self.text.len());
        self.objects.open(tag.local);
        if tag.has_attributes() { self.attributes(tag) } else { Ok(()) }
    }

    fn attributes(&mut self, tag: &Start<'a>) -> Result<(), Cause> {
        // References are among the content of an envelope's header and body.
        let is_in_envelope = self.on_fault_path > 0 && self.objects.depth() > 2;
        let mut has_wcf_reference = false;
        for attribute in tag.attributes() {
            let (key, raw) = attribute?;
            let (name, value) = (local(key), attribute_value(&raw)?);
            let has_prefix = name.len() < key.len();
            if key == "xmlns" || key.starts_with("xmlns:") {
                self.declares_wcf |= value == WCF;
            } else if !(name == "nil" && has_prefix) {
                has_wcf_reference |= name == "Ref";
                self.is_encoded |= name == "encodingStyle";
                let is_link = match name {
                    "href" => value.starts_with('#'),
                    "ref" => self.is_encoded || has_prefix,
                    _ => false,
                };
                self.has_references |= is_link && is_in_envelope;
                self.objects.attribute(name, &value)?;
            }
        }
        self.has_references |= has_wcf_reference && self.declares_wcf;
        Ok(())
    }

    fn close(&mut self, last_text: &str) -> Result<(), Cause> {
        let depth = self.objects.depth();
        let start = self.text_starts.pop().ok_or(Cause::Root)?;
        // Most elements have their text in one piece, which then needs no copy.
        let text = if start == self.text.len() {
            last_text
        } else {
            self.text.push_str(last_text);
            &self.text[start..]
        };
        let json = self.objects.close(text)?;
        if depth == self.on_fault_path {
            if depth == FAULT_PATH.len() {
                self.fault = Some(json.into());
            }
            self.on_fault_path -= 1;
        }
        self.text.truncate(start);
        Ok(())
    }

    fn finish(self) -> Result<Document, Cause> {
        // Servers in C end a document with a NUL, and those on DOS with a Ctrl-Z.
        let is_padding = |character: char| character.is_whitespace() || character.is_control();
        if !self.objects.has_members() || !self.text.chars().all(is_padding) {
            return Err(Cause::Root);
        }
        Ok(Document { json: self.objects.finish(), fault: self.fault, has_references: self.has_references })
    }
}
