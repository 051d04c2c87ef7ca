//! Converts a document whose elements refer to each other, or to attachments, to the JSON of plain XML.

use super::{
    MAX_DEPTH,
    read::{self, Document},
    references::{Followed, References, Schema},
    tree::Element,
};
use crate::json;

/// `attachment` gives the text of an element whose content is outside the document. `bytes` is the size of
/// the whole answer.
pub fn read(
    root: &Element,
    bytes: usize,
    attachment: &mut dyn FnMut(&Element) -> Result<Option<String>, String>,
    notices: &mut Vec<impl From<&'static str>>,
) -> Result<Document, String> {
    let fault = root.soap_body().and_then(|it| it.child("Fault"));
    let mut walk = Walk { references: References::new(root, bytes, MAX_DEPTH), attachment };
    let fault = fault.map(|fault| walk.value(fault)).transpose()?;
    let json = format!("{{{}:{}}}", json::string(&root.name.local), walk.value(root)?);
    notices.extend(walk.references.notice().map(Into::into));
    Ok(Document { json, fault, has_references: false })
}

struct Walk<'a, 'b> {
    references: References<'a>,
    attachment: &'b mut dyn FnMut(&Element) -> Result<Option<String>, String>,
}

impl<'a> Walk<'a, '_> {
    fn value(&mut self, element: &'a Element) -> Result<String, String> {
        let element = match self.references.follow(element, |_| Schema::Unknown)? {
            Followed::Open(element) => element,
            Followed::Cycle(json) => return Ok(json),
        };
        let attached = (self.attachment)(element)?;
        self.references.spend(attached.as_ref().map_or(0, String::len))?;
        let mut plain = read::Element::default();
        let mut add = |key, json| plain.add(key, json).map_err(|cause| cause.to_string());
        for (name, value) in &element.attributes {
            let is_nil = &*name.local == "nil" && !name.namespace.is_empty();
            if !is_nil {
                add(format!("@{}", name.local), json::string(value))?;
            }
        }
        let is_array = element.attribute("arrayType", |_| true).is_some();
        for child in element.children.iter().filter(|_| attached.is_none()) {
            if is_array || !self.references.is_independent(child) {
                add(child.name.local.to_string(), self.value(child)?)?;
            }
        }
        self.references.close();
        plain.text = attached.unwrap_or_else(|| element.text.clone());
        Ok(plain.into_json())
    }
}
