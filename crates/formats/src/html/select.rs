//! Finds the elements that match a CSS selector. Matching has no time limit, so the caller must set one.

use std::ops::Deref;

use dom_query::{Matcher, NodeRef};

use super::{
    Document,
    dialect::{MARK, SCOPE, to_css},
    text,
};

const MAX_BYTES: usize = 1024;

pub struct Selector {
    matcher: Matcher,
    /// The argument of each `:contains()`.
    needles: Vec<String>,
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a selector has at most {MAX_BYTES} bytes"));
        }
        Self::compile(text).ok_or_else(|| {
            // The parser's error has no position, so point just past the longest valid prefix.
            let valid = text.char_indices().rfind(|(end, _)| Self::compile(&text[..*end]).is_some());
            let position = valid.map_or(0, |(end, _)| text[..end].chars().count()) + 1;
            format!("the selector {text:?} is not valid or not supported, near character {position}")
        })
    }

    fn compile(text: &str) -> Option<Self> {
        let (css, needles) = to_css(text);
        Some(Self { matcher: Matcher::new(&css).ok()?, needles })
    }
}

pub struct Element<'a>(pub(super) NodeRef<'a>);

impl Element<'_> {
    pub fn text(&self) -> String {
        text::of_element(self.0)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (impl Deref<Target = str>, impl Deref<Target = str>)> {
        let own = self.0.attrs().into_iter().filter(|attribute| !attribute.name.local.starts_with(MARK));
        own.map(|attribute| (attribute.name.local, attribute.value))
    }
}

impl Document {
    /// The element that selectors search in.
    pub fn scope(&self) -> Element<'_> {
        Element(self.scope.map_or(self.dom.root(), |id| NodeRef::new(id, &self.dom.tree)))
    }

    pub fn select(&self, selector: &Selector) -> impl Iterator<Item = Element<'_>> {
        // dom_query's own `:contains()` searches the markup's raw text, and would miss words that a line break or
        // `&nbsp;` separates. So the elements whose readable text has a needle are marked with an attribute.
        for (number, needle) in selector.needles.iter().enumerate() {
            let mark = format!("{MARK}{number}");
            for element in self.dom.root().descendants().into_iter().filter(NodeRef::is_element) {
                match text::of_element(element).contains(needle) {
                    true => element.set_attr(&mark, ""),
                    false => element.remove_attr(&mark),
                }
            }
        }
        let scope = self.scope().0;
        scope.set_attr(SCOPE, "");
        let found = dom_query::Selection::from(scope).select_matcher(&selector.matcher);
        found.nodes().to_vec().into_iter().map(Element)
    }
}
