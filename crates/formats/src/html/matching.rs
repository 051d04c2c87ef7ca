//! Adapts the tree to Servo's selectors crate, which parses and matches selectors.

use std::fmt;

use cssparser::{CowRcStr, ParseError, ToCss};
use html5ever::{LocalName, Namespace, local_name, ns};
use precomputed_hash::PrecomputedHash;
use selectors::{
    OpaqueElement, SelectorImpl,
    attr::{AttrSelectorOperation, CaseSensitivity, NamespaceConstraint},
    bloom::BloomFilter,
    context::MatchingContext,
    matching::ElementSelectorFlags,
    parser::{self, SelectorParseErrorKind},
};

use super::{
    pseudo_class::{PseudoClass, Searches},
    tree::{Edge, Element},
};

/// The selector language: the types of its parts, and the optional syntax that it has.
#[derive(Clone, Debug)]
pub struct Css;

impl SelectorImpl for Css {
    type ExtraMatchingData<'a> = Searches;
    type AttrValue = Word;
    type Identifier = Word;
    type LocalName = Word;
    type NamespacePrefix = Word;
    type NamespaceUrl = Namespace;
    type BorrowedLocalName = Word;
    type BorrowedNamespaceUrl = Namespace;
    type NonTSPseudoClass = PseudoClass;
    type PseudoElement = NoPseudoElement;
}

type Parsed = Result<PseudoClass, ParseError<SelectorParseErrorKind>>;

fn unsupported() -> ParseError<SelectorParseErrorKind> {
    ParseError::custom(SelectorParseErrorKind::UnsupportedPseudoClassOrElement)
}

impl<'i> parser::Parser<'i> for Css {
    type Impl = Self;
    type Error = SelectorParseErrorKind;

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    fn parse_non_ts_pseudo_class(&self, name: CowRcStr<'i>) -> Parsed {
        PseudoClass::named(&name).ok_or_else(unsupported)
    }

    fn parse_non_ts_functional_pseudo_class(
        &self,
        name: CowRcStr<'i>,
        arguments: &mut cssparser::Parser<'i>,
        _: bool,
    ) -> Parsed {
        PseudoClass::with_argument(&name, arguments.expect_string()?).ok_or_else(unsupported)
    }
}

/// A name or a value in a selector, interned as the names in the tree are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word(LocalName);

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl PrecomputedHash for Word {
    fn precomputed_hash(&self) -> u32 {
        self.0.precomputed_hash()
    }
}

impl ToCss for Word {
    fn to_css<W: fmt::Write>(&self, output: &mut W) -> fmt::Result {
        cssparser::serialize_identifier(&self.0, output)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoPseudoElement {}

impl parser::PseudoElement for NoPseudoElement {}

impl ToCss for NoPseudoElement {
    fn to_css<W: fmt::Write>(&self, _: &mut W) -> fmt::Result {
        match *self {}
    }
}

impl selectors::Element for Element<'_> {
    type Impl = Css;

    fn opaque(&self) -> OpaqueElement {
        OpaqueElement::new(self.node())
    }

    fn parent_element(&self) -> Option<Self> {
        self.parent()
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.preceding().next()
    }

    fn next_sibling_element(&self) -> Option<Self> {
        self.following().next()
    }

    fn first_element_child(&self) -> Option<Self> {
        self.children().next()
    }

    fn is_root(&self) -> bool {
        self.parent().is_none()
    }

    /// White space does not count, as in Selectors Level 4.
    fn is_empty(&self) -> bool {
        self.walk().skip(1).all(|edge| match edge {
            Edge::Open(_) => false,
            Edge::Text(text) => text.trim().is_empty(),
            Edge::Close(_) => true,
        })
    }

    fn is_html_element_in_html_document(&self) -> bool {
        *self.namespace() == ns!(html)
    }

    fn has_local_name(&self, name: &Word) -> bool {
        *self.name() == name.0
    }

    fn has_namespace(&self, namespace: &Namespace) -> bool {
        self.namespace() == namespace
    }

    fn is_same_type(&self, other: &Self) -> bool {
        self.name() == other.name() && self.namespace() == other.namespace()
    }

    fn has_id(&self, id: &Word, case: CaseSensitivity) -> bool {
        self.attribute(local_name!("id")).is_some_and(|own| case.eq(own.as_bytes(), id.0.as_bytes()))
    }

    fn has_class(&self, class: &Word, case: CaseSensitivity) -> bool {
        let classes = self.attribute(local_name!("class")).unwrap_or_default();
        classes.split_ascii_whitespace().any(|own| case.eq(own.as_bytes(), class.0.as_bytes()))
    }

    fn attr_matches(
        &self,
        namespace: &NamespaceConstraint<&Namespace>,
        name: &Word,
        test: &AttrSelectorOperation<&Word>,
    ) -> bool {
        let mut named = self.qualified_attributes().iter().filter(|it| it.name.local == name.0);
        named.any(|attribute| match namespace {
            NamespaceConstraint::Specific(namespace) if **namespace != attribute.name.ns => false,
            _ => test.eval_str(&attribute.value),
        })
    }

    fn match_non_ts_pseudo_class(&self, class: &PseudoClass, context: &mut MatchingContext<Css>) -> bool {
        class.matches(*self, &mut context.extra_data)
    }

    // The rest serves a browser's shadow trees and style engine.

    fn match_pseudo_element(&self, pseudo_element: &NoPseudoElement, _: &mut MatchingContext<Css>) -> bool {
        match *pseudo_element {}
    }

    fn is_pseudo_element(&self) -> bool {
        false
    }

    fn is_link(&self) -> bool {
        false
    }

    fn is_html_slot_element(&self) -> bool {
        false
    }

    fn parent_node_is_shadow_root(&self) -> bool {
        false
    }

    fn containing_shadow_host(&self) -> Option<Self> {
        None
    }

    fn has_custom_state(&self, _: &Word) -> bool {
        false
    }

    fn imported_part(&self, _: &Word) -> Option<Word> {
        None
    }

    fn is_part(&self, _: &Word) -> bool {
        false
    }

    fn apply_selector_flags(&self, _: ElementSelectorFlags) {}

    fn add_element_unique_hashes(&self, _: &mut BloomFilter) -> bool {
        false
    }
}
