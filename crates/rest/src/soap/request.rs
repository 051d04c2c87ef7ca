//! Writes the SOAP envelope for one operation's requests.

use std::sync::Arc;

use outrigger_formats::xml::tree::Name;
use serde_json::{Map, Value};

use super::{
    Addressing, UsernameToken, Version,
    types::{Complex, Message, Types},
    writer::Writer,
};

#[derive(Debug)]
pub struct Request {
    pub types: Arc<Types>,
    pub version: Version,
    pub is_encoded: bool,
    pub body: Message,
    pub header: Complex,
    /// The argument name for each body field, followed by those for the header fields.
    pub arguments: Vec<String>,
    pub token: Option<UsernameToken>,
    pub addressing: Option<Addressing>,
}

impl Request {
    pub fn write(&self, given: &Map<String, Value>) -> Result<String, String> {
        let (in_body, in_header) = self.arguments.split_at(self.body.content.fields.len());
        let members = |complex: &Complex, arguments: &[String]| -> Map<String, Value> {
            let fields = complex.fields.iter().zip(arguments);
            fields
                .filter_map(|(field, name)| Some((field.key.to_string(), given.get(name)?.clone())))
                .collect()
        };
        let (body, header) = (members(&self.body.content, in_body), members(&self.header, in_header));
        let soap = |local| Name::new(self.version.envelope(), local);

        let mut writer = Writer::new(&self.types);
        let envelope = writer.qualified(&soap("Envelope"))?;
        writer.encoding = self.is_encoded.then_some(self.version);
        if !header.is_empty() || self.token.is_some() || self.addressing.is_some() {
            writer.tag(&soap("Header"), |writer| {
                writer.complex(&self.header, &header)?;
                self.addressing.iter().try_for_each(|addressing| addressing.write(writer))?;
                self.token.iter().try_for_each(|token| token.write(writer, given))
            })?;
        }
        writer.tag(&soap("Body"), |writer| {
            let Some(wrapper) = &self.body.wrapper else { return writer.complex(&self.body.content, &body) };
            writer.xml.push('>');
            writer.tag(wrapper, |writer| {
                if self.is_encoded {
                    writer.attribute(&soap("encodingStyle"), &self.version.encoding().into())?;
                }
                writer.complex(&self.body.content, &body)
            })
        })?;
        let (declarations, content) = (writer.declarations()?, writer.xml);
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?><{envelope}{declarations}>{content}</{envelope}>"#
        ))
    }
}
