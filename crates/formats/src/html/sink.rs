//! Carries out the instructions of html5ever's tree builder. html5ever has no limits, so they are added here.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
};

use html5ever::{
    Attribute, ExpandedName, LocalName, Namespace, QualName, local_name, ns,
    tendril::StrTendril,
    tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink},
};

use super::tree::{Content, NodeId, Tree};

/// The tree builder takes quadratic time in the depth of elements.
const MAX_DEPTH: usize = 256;
const MAX_NODES: usize = 100_000;
/// How much more than the page itself its attributes may take. The tree builder copies an unclosed `<a>` or
/// `<b>` into every later paragraph, so a short page could otherwise fill gigabytes.
const MAX_EXTRA_ATTRIBUTE_BYTES: usize = 16 << 20;

pub(super) struct Sink {
    tree: RefCell<Tree>,
    /// How many more bytes attributes may take, or `None` once they are being dropped.
    attribute_budget: Cell<Option<usize>>,
    is_too_deep: Cell<bool>,
}

/// A node, with a copy of its name, which the tree builder asks for several times for each token.
#[derive(Clone)]
pub(super) struct Handle {
    id: NodeId,
    namespace: Namespace,
    name: LocalName,
}

impl Handle {
    fn unnamed(id: NodeId) -> Self {
        Self { id, namespace: ns!(), name: local_name!("") }
    }
}

impl Sink {
    pub fn new(page: &str) -> Self {
        // A typical page has about one node for each tag, besides those that are implied.
        let nodes = memchr::memchr_iter(b'<', page.as_bytes()).count() + 8;
        Self {
            tree: Tree::with_capacity(nodes.min(MAX_NODES)).into(),
            attribute_budget: Some(page.len() + MAX_EXTRA_ATTRIBUTE_BYTES).into(),
            is_too_deep: false.into(),
        }
    }

    /// Whether the tree has exceeded a limit.
    pub fn is_full(&self) -> bool {
        self.is_too_deep.get() || self.tree.borrow().len() > MAX_NODES || self.drops_attributes()
    }

    pub fn drops_attributes(&self) -> bool {
        self.attribute_budget.get().is_none()
    }

    pub fn newest(&self) -> NodeId {
        self.tree.borrow().newest()
    }

    pub fn is_row(&self, id: NodeId) -> bool {
        self.tree
            .borrow()
            .element(id)
            .is_some_and(|it| it.is(local_name!("tr")) && *it.namespace() == ns!(html))
    }

    /// Lets `fill` add content to the newest element, and rolls that back if it returns `None`.
    pub fn try_fill<T>(&self, element: NodeId, fill: impl FnOnce() -> Option<T>) -> Option<T> {
        let (attribute_budget, is_too_deep) = (self.attribute_budget.get(), self.is_too_deep.get());
        let result = fill();
        if result.is_none() {
            self.tree.borrow_mut().roll_back_to(element);
            self.attribute_budget.set(attribute_budget);
            self.is_too_deep.set(is_too_deep);
        }
        result
    }

    pub fn append_element(&self, parent: NodeId, name: LocalName, attributes: Vec<Attribute>) -> NodeId {
        let id = self.add_element(ns!(html), name, attributes);
        self.insert(id, parent, None);
        id
    }

    pub fn append_text(&self, parent: NodeId, text: StrTendril) {
        self.tree.borrow_mut().insert_text(text, parent, None);
    }

    pub fn append_comment(&self, parent: NodeId) {
        let id = self.tree.borrow_mut().add(Content::Comment);
        self.insert(id, parent, None);
    }

    fn add_element(&self, namespace: Namespace, name: LocalName, attributes: Vec<Attribute>) -> NodeId {
        let sizes = attributes.iter().map(|it| size_of::<Attribute>() + it.name.local.len() + it.value.len());
        self.attribute_budget.update(|budget| budget?.checked_sub(sizes.sum()));
        // One token can make hundreds of copies, so this limit cannot wait for the next token.
        let kept = if self.drops_attributes() { Vec::new() } else { attributes };
        self.tree.borrow_mut().add_element(namespace, name, kept)
    }

    fn insert(&self, id: NodeId, parent: NodeId, next: Option<NodeId>) {
        let mut tree = self.tree.borrow_mut();
        if tree.depth(parent) >= MAX_DEPTH {
            self.is_too_deep.set(true);
        }
        tree.insert(id, parent, next);
    }

    fn insert_child(&self, child: NodeOrText<Handle>, parent: NodeId, next: Option<NodeId>) {
        match child {
            NodeOrText::AppendNode(node) => self.insert(node.id, parent, next),
            NodeOrText::AppendText(text) => self.tree.borrow_mut().insert_text(text, parent, next),
        }
    }
}

impl TreeSink for Sink {
    type Handle = Handle;
    type Output = Tree;
    type ElemName<'a> = ExpandedName<'a>;

    fn finish(self) -> Tree {
        self.tree.into_inner()
    }

    fn get_document(&self) -> Handle {
        Handle::unnamed(NodeId::ROOT)
    }

    fn elem_name<'a>(&'a self, element: &'a Handle) -> ExpandedName<'a> {
        ExpandedName { ns: &element.namespace, local: &element.name }
    }

    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        one.id == other.id
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> Handle {
        let id = self.add_element(name.ns.clone(), name.local.clone(), attributes);
        Handle { id, namespace: name.ns, name: name.local }
    }

    fn create_comment(&self, _: StrTendril) -> Handle {
        Handle::unnamed(self.tree.borrow_mut().add(Content::Comment))
    }

    fn create_pi(&self, _: StrTendril, data: StrTendril) -> Handle {
        self.create_comment(data)
    }

    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        self.insert_child(child, parent.id, None);
    }

    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        let Some(parent) = self.tree.borrow()[sibling.id].parent else { return };
        self.insert_child(child, parent, Some(sibling.id));
    }

    fn append_based_on_parent_node(&self, table: &Handle, fallback: &Handle, child: NodeOrText<Handle>) {
        let has_parent = self.tree.borrow()[table.id].parent.is_some();
        if has_parent { self.append_before_sibling(table, child) } else { self.append(fallback, child) }
    }

    fn remove_from_parent(&self, node: &Handle) {
        self.tree.borrow_mut().detach(node.id);
    }

    fn reparent_children(&self, from: &Handle, to: &Handle) {
        let mut tree = self.tree.borrow_mut();
        while let Some(child) = tree[from.id].first_child {
            tree.insert(child, to.id, None);
        }
    }

    /// In a separate tree, as a browser has it, depth would count from zero again.
    fn get_template_contents(&self, template: &Handle) -> Handle {
        template.clone()
    }

    /// Merging the attributes of repeated `<body>` tags would take quadratic time.
    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {}

    fn parse_error(&self, _: Cow<'static, str>) {}

    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}

    fn set_quirks_mode(&self, _: QuirksMode) {}
}
