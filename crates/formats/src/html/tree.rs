//! The tree that html5ever builds, kept in one list so that no depth can overflow the stack.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    rc::Rc,
};

use html5ever::{
    Attribute, ParseOpts, QualName, local_name, ns,
    tendril::{StrTendril, TendrilSink},
    tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink},
};

/// The parser takes quadratic time in the depth of elements and in the attributes of one tag, so it is
/// fed in pieces and stopped at these limits.
const PIECE_BYTES: usize = 2048;
const MAX_DEPTH: usize = 256;
const MAX_WORDS_IN_TAG: usize = 30_000;
const MAX_NODES: usize = 100_000;

pub(super) type Id = usize;
pub(super) const ROOT: Id = 0;

pub struct Document {
    pub(super) nodes: Vec<Node>,
    /// False if the page passed a limit, and only its start was read.
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Node {
    pub parent: Option<Id>,
    pub children: Vec<Id>,
    pub kind: Kind,
}

#[derive(Default)]
pub(super) enum Kind {
    Element(Rc<QualName>, Vec<Attribute>),
    Text(StrTendril),
    /// The document itself, or a comment.
    #[default]
    Other,
}

impl Node {
    /// The element's name, in lower case. Any other node has none.
    pub fn name(&self) -> Option<&str> {
        if let Kind::Element(name, _) = &self.kind { Some(&name.local) } else { None }
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = if let Kind::Element(_, attributes) = &self.kind { &attributes[..] } else { &[] };
        all.iter().map(|attribute| (&*attribute.name.local, &*attribute.value))
    }

    pub fn attribute(&self, wanted: &str) -> Option<&str> {
        self.attributes().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

impl Document {
    pub fn parse(mut text: &str) -> Self {
        let builder = Builder { nodes: vec![Node::default()].into(), ..Builder::default() };
        let mut parser = html5ever::parse_document(builder, ParseOpts::default());
        let mut words_in_tag = 0;
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            parser.process(piece.into());
            text = rest;
            let builder = &parser.tokenizer.sink.sink;
            let words = piece.bytes().filter(|byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'/')).count();
            words_in_tag = if builder.has_grown.take() { 0 } else { words_in_tag + words };
            if builder.is_full.get() || words_in_tag > MAX_WORDS_IN_TAG {
                break;
            }
        }
        Self { nodes: parser.finish(), is_whole: text.is_empty() }
    }

    /// Every node below `top`, in the order of the page.
    pub(super) fn descendants(&self, top: Id) -> impl Iterator<Item = Id> {
        let mut pending = vec![top];
        let walk = std::iter::from_fn(move || {
            let id = pending.pop()?;
            pending.extend(self.nodes[id].children.iter().rev());
            Some(id)
        });
        walk.skip(1)
    }
}

#[derive(Default)]
struct Builder {
    nodes: RefCell<Vec<Node>>,
    has_grown: Cell<bool>,
    is_full: Cell<bool>,
}

#[derive(Clone)]
struct Handle {
    id: Id,
    name: Rc<QualName>,
}

impl Handle {
    fn unnamed(id: Id) -> Self {
        Self { id, name: QualName::new(None, ns!(), local_name!("")).into() }
    }
}

impl Builder {
    fn add(&self, kind: Kind) -> Id {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push(Node { kind, ..Node::default() });
        self.is_full.update(|is_full| is_full || nodes.len() > MAX_NODES);
        nodes.len() - 1
    }

    fn detach(&self, id: Id) {
        let mut nodes = self.nodes.borrow_mut();
        if let Some(parent) = nodes[id].parent.take()
            && let Some(index) = nodes[parent].children.iter().rposition(|child| *child == id)
        {
            nodes[parent].children.remove(index);
        }
    }

    /// Puts `child` in `parent`, ahead of `before` or else last.
    fn insert(&self, parent: Id, before: Option<Id>, child: NodeOrText<Handle>) {
        self.has_grown.set(true);
        let id = match child {
            NodeOrText::AppendNode(handle) => handle.id,
            NodeOrText::AppendText(text) => {
                let mut nodes = self.nodes.borrow_mut();
                let last = nodes[parent].children.last().copied().filter(|_| before.is_none());
                if let Some(Kind::Text(earlier)) = last.map(|last| &mut nodes[last].kind) {
                    return earlier.push_tendril(&text);
                }
                drop(nodes);
                self.add(Kind::Text(text))
            }
        };
        self.detach(id);
        let mut nodes = self.nodes.borrow_mut();
        let siblings = &mut nodes[parent].children;
        let index = before.and_then(|before| siblings.iter().rposition(|sibling| *sibling == before));
        siblings.insert(index.unwrap_or(siblings.len()), id);
        nodes[id].parent = Some(parent);
        let is_deep = std::iter::successors(Some(id), |id| nodes[*id].parent).nth(MAX_DEPTH).is_some();
        self.is_full.update(|is_full| is_full || is_deep);
    }
}

impl TreeSink for Builder {
    type Handle = Handle;
    type Output = Vec<Node>;
    type ElemName<'a> = &'a QualName;

    fn finish(self) -> Vec<Node> {
        self.nodes.into_inner()
    }

    fn get_document(&self) -> Handle {
        Handle::unnamed(ROOT)
    }

    fn elem_name<'a>(&'a self, target: &'a Handle) -> &'a QualName {
        &target.name
    }

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> Handle {
        let name = Rc::new(name);
        Handle { id: self.add(Kind::Element(name.clone(), attributes)), name }
    }

    fn create_comment(&self, _: StrTendril) -> Handle {
        Handle::unnamed(self.add(Kind::Other))
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        Handle::unnamed(self.add(Kind::Other))
    }

    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        self.insert(parent.id, None, child);
    }

    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        self.append_based_on_parent_node(sibling, sibling, child);
    }

    fn append_based_on_parent_node(&self, element: &Handle, other: &Handle, child: NodeOrText<Handle>) {
        let parent = self.nodes.borrow()[element.id].parent;
        self.insert(parent.unwrap_or(other.id), parent.map(|_| element.id), child);
    }

    fn remove_from_parent(&self, target: &Handle) {
        self.detach(target.id);
    }

    fn reparent_children(&self, from: &Handle, to: &Handle) {
        let mut nodes = self.nodes.borrow_mut();
        let children = std::mem::take(&mut nodes[from.id].children);
        children.iter().for_each(|child| nodes[*child].parent = Some(to.id));
        nodes[to.id].children.extend(children);
    }

    fn get_template_contents(&self, template: &Handle) -> Handle {
        template.clone()
    }

    fn same_node(&self, one: &Handle, other: &Handle) -> bool {
        one.id == other.id
    }

    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
}
