//! The tree of a page, in two arrays, so that a node needs no allocation of its own.
//!
//! Building a table of 1,000 rows, selecting its links and writing them out takes 3.1 ms with dom_query's
//! tree, and 1.5 ms with this one.

use std::{
    fmt, iter,
    num::NonZeroU32,
    ops::{Deref, Index, IndexMut, Range},
};

use html5ever::{Attribute, LocalName, Namespace, local_name, ns, tendril::StrTendril};

/// A node's index, plus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeId(NonZeroU32);

impl NodeId {
    pub const ROOT: Self = Self(NonZeroU32::MIN);

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

pub(super) struct Tree {
    nodes: Vec<Node>,
    attributes: Vec<Attribute>,
}

pub(super) struct Node {
    pub parent: Option<NodeId>,
    pub previous: Option<NodeId>,
    pub next: Option<NodeId>,
    pub first_child: Option<NodeId>,
    pub last_child: Option<NodeId>,
    pub content: Content,
}

pub(super) enum Content {
    /// An element, or the root, which has an empty name.
    Element(Tag),
    Text(StrTendril),
    Comment,
}

pub(super) struct Tag {
    namespace: Namespace,
    name: LocalName,
    attributes: Range<u32>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

impl Tree {
    pub fn with_capacity(nodes: usize) -> Self {
        let mut tree = Self { nodes: Vec::with_capacity(nodes), attributes: Vec::new() };
        tree.add_element(ns!(), local_name!(""), Vec::new());
        tree
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a node that has no parent yet. The parser's limits keep all indices within 32 bits.
    pub fn add(&mut self, content: Content) -> NodeId {
        self.nodes.push(Node {
            parent: None,
            previous: None,
            next: None,
            first_child: None,
            last_child: None,
            content,
        });
        self.newest()
    }

    pub fn add_element(
        &mut self,
        namespace: Namespace,
        name: LocalName,
        attributes: Vec<Attribute>,
    ) -> NodeId {
        let start = self.attributes.len() as u32;
        self.attributes.extend(attributes);
        self.add(Content::Element(Tag { namespace, name, attributes: start..self.attributes.len() as u32 }))
    }

    pub fn newest(&self) -> NodeId {
        NodeId(NonZeroU32::MIN.saturating_add(self.nodes.len() as u32 - 1))
    }

    /// Removes the nodes that are newer than `element`. They must be all its content, and nothing else.
    pub fn roll_back_to(&mut self, element: NodeId) {
        self.nodes.truncate(element.index() + 1);
        self.link(element, None, None);
        if let Content::Element(tag) = &self[element].content {
            self.attributes.truncate(tag.attributes.end as usize);
        }
    }

    /// The child of `parent` that precedes `next`, or its last child if there is no `next`.
    fn child_before(&self, parent: NodeId, next: Option<NodeId>) -> Option<NodeId> {
        next.map_or(self[parent].last_child, |next| self[next].previous)
    }

    /// Moves a node into `parent`, before `next` or else at the end.
    pub fn insert(&mut self, id: NodeId, parent: NodeId, next: Option<NodeId>) {
        self.detach(id);
        let previous = self.child_before(parent, next);
        self[id].parent = Some(parent);
        self.link(parent, previous, Some(id));
        self.link(parent, Some(id), next);
    }

    /// Like `insert`, but joins adjacent texts.
    pub fn insert_text(&mut self, text: StrTendril, parent: NodeId, next: Option<NodeId>) {
        if let Some(previous) = self.child_before(parent, next)
            && let Content::Text(start) = &mut self[previous].content
        {
            return start.push_tendril(&text);
        }
        let id = self.add(Content::Text(text));
        self.insert(id, parent, next);
    }

    pub fn detach(&mut self, id: NodeId) {
        if let Some(parent) = self[id].parent.take() {
            let (previous, next) = (self[id].previous.take(), self[id].next.take());
            self.link(parent, previous, next);
        }
    }

    /// Makes two children of `parent` adjacent. `None` stands for the start or the end of the children.
    fn link(&mut self, parent: NodeId, left: Option<NodeId>, right: Option<NodeId>) {
        match left {
            Some(left) => self[left].next = right,
            None => self[parent].first_child = right,
        }
        match right {
            Some(right) => self[right].previous = left,
            None => self[parent].last_child = left,
        }
    }

    /// The number of a node's ancestors.
    pub fn depth(&self, id: NodeId) -> usize {
        iter::successors(self[id].parent, |id| self[*id].parent).count()
    }

    pub fn root(&self) -> Element<'_> {
        self.element(NodeId::ROOT).expect("the root is stored as an element")
    }

    pub fn element(&self, id: NodeId) -> Option<Element<'_>> {
        let Content::Element(tag) = &self[id].content else { return None };
        Some(Element { tree: self, id, tag })
    }
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    tree: &'a Tree,
    id: NodeId,
    tag: &'a Tag,
}

impl<'a> Element<'a> {
    /// The name and the value of each attribute.
    pub fn attributes(&self) -> impl Iterator<Item = (impl Deref<Target = str>, impl Deref<Target = str>)> {
        self.qualified_attributes().iter().map(|attribute| (&*attribute.name.local, &*attribute.value))
    }

    pub(super) fn qualified_attributes(self) -> &'a [Attribute] {
        &self.tree.attributes[self.tag.attributes.start as usize..self.tag.attributes.end as usize]
    }

    pub(super) fn attribute(self, name: LocalName) -> Option<&'a str> {
        self.qualified_attributes().iter().find(|it| it.name.local == name).map(|it| &*it.value)
    }

    pub(super) fn has(self, attribute: LocalName) -> bool {
        self.attribute(attribute).is_some()
    }

    pub(super) fn id(self) -> NodeId {
        self.id
    }

    pub(super) fn namespace(self) -> &'a Namespace {
        &self.tag.namespace
    }

    pub(super) fn name(self) -> &'a LocalName {
        &self.tag.name
    }

    pub(super) fn is(self, name: LocalName) -> bool {
        self.tag.name == name
    }

    pub(super) fn node(self) -> &'a Node {
        &self.tree[self.id]
    }

    /// The parent, unless that is the root.
    pub(super) fn parent(self) -> Option<Self> {
        self.tree.element(self.node().parent.filter(|id| *id != NodeId::ROOT)?)
    }

    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(self.parent(), |element| element.parent())
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.elements_from(self.node().first_child, |node| node.next)
    }

    /// The siblings before this element, nearest first.
    pub(super) fn preceding(self) -> impl Iterator<Item = Self> {
        self.elements_from(self.node().previous, |node| node.previous)
    }

    pub(super) fn following(self) -> impl Iterator<Item = Self> {
        self.elements_from(self.node().next, |node| node.next)
    }

    fn elements_from(
        self,
        first: Option<NodeId>,
        step: impl Fn(&Node) -> Option<NodeId>,
    ) -> impl Iterator<Item = Self> {
        iter::successors(first, move |id| step(&self.tree[*id])).filter_map(move |id| self.tree.element(id))
    }

    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        self.walk()
            .skip(1)
            .filter_map(|edge| if let Edge::Open(element) = edge { Some(element) } else { None })
    }

    /// All the texts inside, hidden or not, with their white space.
    pub(super) fn texts(self) -> impl Iterator<Item = &'a str> {
        self.walk().filter_map(|edge| if let Edge::Text(text) = edge { Some(text) } else { None })
    }

    /// This element and all that is inside it, in document order.
    pub(super) fn walk(self) -> Walk<'a> {
        Walk { tree: self.tree, top: self.id, next: Some(self.id), is_closing: false }
    }
}

impl fmt::Debug for Element<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.name())
    }
}

pub(super) enum Edge<'a> {
    Open(Element<'a>),
    Text(&'a str),
    Close(Element<'a>),
}

/// Follows the links between nodes, so it needs neither recursion nor a stack.
pub(super) struct Walk<'a> {
    tree: &'a Tree,
    top: NodeId,
    next: Option<NodeId>,
    is_closing: bool,
}

impl Walk<'_> {
    /// Skips the content and the `Close` of an element that has just opened.
    pub fn skip_element(&mut self, element: Element<'_>) {
        self.leave(element.id);
    }

    fn leave(&mut self, id: NodeId) {
        let node = &self.tree[id];
        self.next = if id == self.top { None } else { node.next.or(node.parent) };
        self.is_closing = node.next.is_none();
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Edge<'a>;

    #[inline]
    fn next(&mut self) -> Option<Edge<'a>> {
        loop {
            let (tree, id) = (self.tree, self.next?);
            let node = &tree[id];
            match &node.content {
                Content::Element(tag) if self.is_closing => {
                    self.leave(id);
                    return Some(Edge::Close(Element { tree, id, tag }));
                }
                Content::Element(tag) => {
                    self.next = node.first_child.or(Some(id));
                    self.is_closing = node.first_child.is_none();
                    return Some(Edge::Open(Element { tree, id, tag }));
                }
                Content::Text(text) => {
                    self.leave(id);
                    return Some(Edge::Text(text));
                }
                Content::Comment => self.leave(id),
            }
        }
    }
}
