//! Converts a document whose elements refer to each other, or to attachments, to the JSON of plain XML.

use super::{
    MAX_DEPTH,
    objects::Objects,
    read::Document,
    references::{Followed, References, Schema},
    tree::Element,
};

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
    let fault = fault.map(|it| walk.add(it, &mut Objects::with_capacity(0)).map(String::from)).transpose()?;
    let mut objects = Objects::with_capacity(bytes);
    walk.add(root, &mut objects)?;
    notices.extend(walk.references.notice().map(Into::into));
    Ok(Document { json: objects.finish(), fault, has_references: false })
}

struct Walk<'a, 'b> {
    references: References<'a>,
    attachment: &'b mut dyn FnMut(&Element) -> Result<Option<String>, String>,
}

impl<'a> Walk<'a, '_> {
    /// Adds `element` to `objects`, and gives its JSON.
    fn add<'o>(&mut self, element: &'a Element, objects: &'o mut Objects<'a>) -> Result<&'o str, String> {
        objects.open(&element.name.local);
        let element = match self.references.follow(element, |_| Schema::Unknown)? {
            Followed::Open(element) => element,
            Followed::Cycle(json) => return objects.close_as(&json).map_err(|cause| cause.to_string()),
        };
        let attached = (self.attachment)(element)?;
        self.references.spend(attached.as_ref().map_or(0, String::len))?;
        for (name, value) in &element.attributes {
            let is_nil = &*name.local == "nil" && !name.namespace.is_empty();
            if !is_nil {
                objects.attribute(&name.local, value).map_err(|cause| cause.to_string())?;
            }
        }
        let is_array = element.attribute("arrayType", |_| true).is_some();
        for child in element.children.iter().filter(|_| attached.is_none()) {
            if is_array || !self.references.is_independent(child) {
                self.add(child, objects)?;
            }
        }
        self.references.close();
        objects.close(attached.as_deref().unwrap_or(&element.text)).map_err(|cause| cause.to_string())
    }
}
