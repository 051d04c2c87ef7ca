//! Parses a page with html5ever into dom_query's tree. Neither library has limits, so they are added here.

use std::{
    borrow::Cow,
    cell::{Cell, Ref},
};

use dom_query::{NodeId, NodeRef};
use html5ever::{
    Attribute, ParseOpts, QualName, ns,
    tendril::{StrTendril, TendrilSink},
    tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink},
};

use super::Document;

/// The parser cannot be interrupted, so it is fed in chunks, and the limits are checked between them.
const CHUNK_BYTES: usize = 2048;
/// Parsing takes quadratic time in the depth of elements, and in the attributes of one tag.
const MAX_DEPTH: usize = 256;
const MAX_WORDS_IN_TAG: usize = 30_000;
const MAX_NODES: usize = 100_000;
/// How much more than the page itself its attributes may take. The parser copies an unclosed `<a>` or `<b>`
/// into every later paragraph, so a short page could otherwise fill gigabytes.
const MAX_EXTRA_ATTRIBUTE_BYTES: usize = 16 << 20;

impl Document {
    /// Parses the markup of one element, within which selectors then search.
    pub fn of_element(markup: &str) -> Self {
        let (document, name) = (Self::parse(markup), first_tag(markup));
        let is_it = |node: &NodeRef<'_>| node.node_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let scope = document.dom.root().descendants_it().find(is_it).map(|node| node.id);
        Self { scope, ..document }
    }

    /// Parses a page, or a part of one.
    pub fn parse(mut text: &str) -> Self {
        let max_attribute_bytes = text.len() + MAX_EXTRA_ATTRIBUTE_BYTES;
        let sink = LimitedSink { max_attribute_bytes, ..LimitedSink::default() };
        let mut parser = match table_context(first_tag(text)) {
            Some(parent) => {
                let parent = QualName::new(None, ns!(html), parent.into());
                html5ever::parse_fragment(sink, ParseOpts::default(), parent, Vec::new(), true)
            }
            None => html5ever::parse_document(sink, ParseOpts::default()),
        };
        let mut words_in_tag = 0;
        while !text.is_empty() {
            let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
            parser.process(chunk.into());
            text = rest;
            // The sink sees a tag only at its end, so a chunk that adds nothing is taken to be inside one.
            let sink = &parser.tokenizer.sink.sink;
            let words = chunk.bytes().filter(|byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'/')).count();
            words_in_tag = if sink.has_grown.take() { 0 } else { words_in_tag + words };
            if sink.is_too_deep.get()
                || sink.dom.tree.len() > MAX_NODES
                || sink.drops_attributes()
                || words_in_tag > MAX_WORDS_IN_TAG
            {
                break;
            }
        }
        let sink = parser.finish();
        Self { is_whole: text.is_empty() && !sink.drops_attributes(), dom: sink.dom, scope: None }
    }
}

/// The name of the tag that `text` starts with, if any.
fn first_tag(text: &str) -> &str {
    let tag = super::after_prologue(text).strip_prefix('<').unwrap_or_default();
    tag.split(|c: char| c.is_ascii_whitespace() || c == '>' || c == '/').next().unwrap_or_default()
}

/// The parent that a part of a table needs. Without one, a parser drops its tags.
fn table_context(tag: &str) -> Option<&'static str> {
    match &*tag.to_ascii_lowercase() {
        "caption" | "colgroup" | "tbody" | "tfoot" | "thead" => Some("table"),
        "col" => Some("colgroup"),
        "tr" => Some("tbody"),
        "td" | "th" => Some("tr"),
        _ => None,
    }
}

/// Passes the parser's calls on to dom_query, and measures the tree as it grows.
#[derive(Default)]
struct LimitedSink {
    dom: dom_query::Document,
    attribute_bytes: Cell<usize>,
    max_attribute_bytes: usize,
    has_grown: Cell<bool>,
    is_too_deep: Cell<bool>,
}

impl LimitedSink {
    fn drops_attributes(&self) -> bool {
        self.attribute_bytes.get() > self.max_attribute_bytes
    }

    /// Records that a node is being added in or beside `neighbour`.
    fn grow(&self, neighbour: &NodeId) {
        self.has_grown.set(true);
        if self.dom.tree.ancestor_ids_of_it(neighbour, None).nth(MAX_DEPTH - 1).is_some() {
            self.is_too_deep.set(true);
        }
    }
}

impl TreeSink for LimitedSink {
    type Handle = NodeId;
    type Output = Self;
    type ElemName<'a> = Ref<'a, QualName>;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> NodeId {
        let sizes = attributes.iter().map(|it| size_of::<Attribute>() + it.name.local.len() + it.value.len());
        self.attribute_bytes.update(|bytes| bytes.saturating_add(sizes.sum()));
        // One chunk can make thousands of copies, so this limit cannot wait for the chunk's end.
        let kept = if self.drops_attributes() { Vec::new() } else { attributes };
        self.dom.create_element(name, kept, flags)
    }

    fn append(&self, parent: &NodeId, child: NodeOrText<NodeId>) {
        self.grow(parent);
        self.dom.append(parent, child);
    }

    fn append_before_sibling(&self, sibling: &NodeId, child: NodeOrText<NodeId>) {
        self.grow(sibling);
        self.dom.append_before_sibling(sibling, child);
    }

    fn append_based_on_parent_node(&self, element: &NodeId, previous: &NodeId, child: NodeOrText<NodeId>) {
        self.grow(element);
        self.dom.append_based_on_parent_node(element, previous, child);
    }

    /// dom_query would start a separate tree, in which depth would count from zero again.
    fn get_template_contents(&self, template: &NodeId) -> NodeId {
        *template
    }

    /// dom_query takes quadratic time to merge the attributes of repeated `<body>` tags.
    fn add_attrs_if_missing(&self, _: &NodeId, _: Vec<Attribute>) {}

    /// dom_query would keep every message, and each byte of a page can cause one.
    fn parse_error(&self, _: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}

    fn finish(self) -> Self {
        self
    }

    fn get_document(&self) -> NodeId {
        self.dom.get_document()
    }

    fn elem_name<'a>(&'a self, element: &'a NodeId) -> Ref<'a, QualName> {
        self.dom.elem_name(element)
    }

    fn same_node(&self, one: &NodeId, other: &NodeId) -> bool {
        one == other
    }

    fn create_comment(&self, _: StrTendril) -> NodeId {
        self.dom.create_comment(StrTendril::new())
    }

    fn create_pi(&self, target: StrTendril, data: StrTendril) -> NodeId {
        self.dom.create_pi(target, data)
    }

    fn remove_from_parent(&self, node: &NodeId) {
        self.dom.remove_from_parent(node);
    }

    fn reparent_children(&self, from: &NodeId, to: &NodeId) {
        self.dom.reparent_children(from, to);
    }
}
