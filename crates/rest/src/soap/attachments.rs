//! Gives the elements of an answer the attachments that they refer to, and keeps track of the others.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_formats::{
    excerpt,
    xml::{references::Schema, tree::Element},
};
use serde_json::{Value, json};

use super::parts::{Part, ids, without_scheme};

const XOP: &str = "http://www.w3.org/2004/08/xop/include";

/// The key for the attachments that nothing refers to. No element or attribute can have it.
const KEY: &str = "#attachments";

pub struct Attachments<'a> {
    /// Each part, and whether something has referred to it.
    parts: Vec<(Part<'a>, bool)>,
    /// The place of the part with each id or location, or `None` if several parts have it.
    places: HashMap<String, Option<usize>>,
}

impl<'a> Attachments<'a> {
    pub fn new(parts: Vec<Part<'a>>) -> Self {
        let mut places = HashMap::new();
        for (place, part) in parts.iter().enumerate() {
            for name in [&part.id, &part.location].into_iter().filter(|name| !name.is_empty()) {
                let known = places.entry(name.clone()).or_insert(Some(place));
                *known = known.filter(|known| *known == place);
            }
        }
        Self { parts: parts.into_iter().map(|part| (part, false)).collect(), places }
    }

    fn place(&self, uri: &str) -> Option<&Option<usize>> {
        ids(uri).iter().map(|id| &**id).chain([uri]).find_map(|name| self.places.get(name))
    }

    /// The base64 of the attachment that `element` stands for, if it stands for one. `schema` is about `href`.
    pub fn of(&mut self, element: &Element, schema: Schema) -> Result<Option<String>, String> {
        if let Some(include) = element.child("Include").filter(|it| &*it.name.namespace == XOP) {
            return self.named(include.get("href").unwrap_or_default()).map(Some);
        }
        // With no schema, a swaRef is known only by the part that it names.
        if schema == Schema::Unknown
            && element.children.is_empty()
            && let text = element.text.trim()
            && without_scheme(text).is_some()
            && self.place(text).is_some()
        {
            return self.named(text).map(Some);
        }
        let Some(uri) = element.get("href").filter(|_| element.is_empty()) else { return Ok(None) };
        let is_meant = match schema {
            Schema::Lacks => true,
            Schema::Unknown if without_scheme(uri).is_some() => true,
            Schema::Unknown | Schema::Declares => self.place(uri).is_some(),
        };
        is_meant.then(|| self.named(uri)).transpose()
    }

    /// The base64 of the attachment at `uri`.
    pub fn named(&mut self, uri: &str) -> Result<String, String> {
        let quoted = excerpt(uri, 200);
        match self.place(uri).copied() {
            Some(Some(place)) => {
                let (part, is_used) = &mut self.parts[place];
                *is_used = true;
                Ok(BASE64_STANDARD.encode(&part.body))
            }
            Some(None) => Err(format!("it has several attachments named {quoted:?}")),
            None => Err(format!("it refers to a part that it does not have: the attachment {quoted:?}")),
        }
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    fn unused(&self) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(|(_, is_used)| !is_used).map(|(part, _)| part)
    }

    pub fn has_unused(&self) -> bool {
        self.unused().next().is_some()
    }

    /// Adds the attachments that nothing has referred to, as a member of the JSON `object`.
    pub fn add_unused(&self, object: &mut String) {
        let each = |part: &Part<'_>| {
            let id = if part.id.is_empty() { &part.location } else { &part.id };
            json!({"id": id, "contentType": part.content_type, "base64": BASE64_STANDARD.encode(&part.body)})
        };
        object.pop();
        let comma = if object.ends_with('{') { "" } else { "," };
        *object += &format!("{comma}\"{KEY}\":{}}}", Value::from_iter(self.unused().map(each)));
    }
}
