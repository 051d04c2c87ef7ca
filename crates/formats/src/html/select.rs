//! Finds the elements that match a CSS selector. Matching has no time limit, so the caller must set one.

use std::ops::Deref;

use dom_query::{Matcher, NodeRef};

use super::{Document, text};

const MAX_BYTES: usize = 1024;

pub struct Selector(Matcher);

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a selector has at most {MAX_BYTES} bytes"));
        }
        Matcher::new(text).map(Self).map_err(|_| {
            // The parser's error has no position, so point just past the longest valid prefix.
            let valid = text.char_indices().rfind(|(end, _)| Matcher::new(&text[..*end]).is_ok());
            let position = valid.map_or(0, |(end, _)| text[..end].chars().count()) + 1;
            format!("the selector {text:?} is not valid or not supported, near character {position}")
        })
    }
}

pub struct Element<'a>(NodeRef<'a>);

impl Element<'_> {
    pub fn text(&self) -> String {
        text::of_element(self.0)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (impl Deref<Target = str>, impl Deref<Target = str>)> {
        self.0.attrs().into_iter().map(|attribute| (attribute.name.local, attribute.value))
    }
}

impl Document {
    pub fn select(&self, selector: &Selector) -> impl Iterator<Item = Element<'_>> {
        self.dom.select_matcher(&selector.0).nodes().to_vec().into_iter().map(Element)
    }
}
