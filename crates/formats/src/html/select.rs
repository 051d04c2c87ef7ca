//! Finds the elements that match a CSS selector. Matching has no time limit, so the caller must set one.

use selectors::{
    Element as _, SelectorList,
    context::{
        MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode,
        SelectorCaches,
    },
    matching::matches_selector_list,
    parser::ParseRelative,
};

use super::{Document, Element, dialect::to_css, matching::Css};

const MAX_BYTES: usize = 1024;

pub struct Selector(SelectorList<Css>);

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
        let css = to_css(text);
        SelectorList::parse(&Css, &mut cssparser::Parser::new(&css), ParseRelative::No).ok().map(Self)
    }
}

impl Document {
    /// The element that selectors search in.
    pub fn scope(&self) -> Element<'_> {
        self.tree.element(self.scope).expect("the scope is an element or the root")
    }

    /// The matching elements, in document order.
    pub fn select(&self, selector: &Selector) -> impl Iterator<Item = Element<'_>> {
        let mut caches = SelectorCaches::default();
        let mut context = MatchingContext::new(
            MatchingMode::Normal,
            None,
            &mut caches,
            QuirksMode::NoQuirks,
            NeedsSelectorFlags::No,
            MatchingForInvalidation::No,
        );
        context.scope_element = Some(self.scope().opaque());
        let is_match = |element: &Element<'_>| matches_selector_list(&selector.0, element, &mut context);
        Vec::from_iter(self.scope().descendants().filter(is_match)).into_iter()
    }
}
