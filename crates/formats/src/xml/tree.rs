//! Parses XML into a namespace-aware tree, for readers that follow a schema.
//!
//! A DTD is skipped: its entities are never fetched or expanded.

use std::{
    fmt,
    hash::{Hash, Hasher},
    rc::Rc,
    sync::Arc,
};

use super::{
    MAX_DEPTH,
    error::Cause,
    scanner::{Scanner, Start, Tag, local},
    text::attribute_value,
};
use crate::excerpt;

pub const XML: &str = "http://www.w3.org/XML/1998/namespace";

/// The limit for the tree of an answer, which uses about 130 bytes per node.
pub const MAX_ANSWER_NODES: usize = 250_000;

/// From this many children on, a second copy of them is worth avoiding.
const LONG_LIST: usize = 256;

/// A namespace is sent once for many elements, so reading all of a huge one for each would take quadratic time.
const ABRIDGED_NAMESPACE_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    /// Empty if the name has no namespace.
    pub namespace: Arc<str>,
    pub local: Arc<str>,
}

impl Name {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self { namespace: namespace.into(), local: local.into() }
    }

    /// The local name and the start of the namespace, which is all of any real one.
    pub(super) fn abridged(&self) -> (&str, &str) {
        (&self.local, &self.namespace[..self.namespace.floor_char_boundary(ABRIDGED_NAMESPACE_BYTES)])
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.abridged().hash(state);
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {:?}", excerpt(&self.local, 100), excerpt(&self.namespace, 200))
    }
}

#[derive(Default)]
pub struct Element {
    pub name: Name,
    pub attributes: Box<[(Name, Box<str>)]>,
    pub children: Vec<Element>,
    pub text: String,
    scope: Rc<Scope>,
}

/// The namespaces that an element declares, and through `outer` those that it inherits.
#[derive(Default)]
struct Scope {
    /// The namespace of names with no prefix, which is often needed and so is copied from `outer`.
    default: Arc<str>,
    /// Each prefix with its namespace, sorted by prefix.
    prefixes: Vec<(Arc<str>, Arc<str>)>,
    outer: Option<Rc<Scope>>,
}

impl Scope {
    fn namespace(&self, prefix: &str) -> Arc<str> {
        if prefix.is_empty() {
            return self.default.clone();
        }
        let found = self.prefixes.binary_search_by(|(known, _)| known.bytes().cmp(prefix.bytes()));
        match (found.ok(), &self.outer) {
            (Some(place), _) => self.prefixes[place].1.clone(),
            (None, Some(outer)) => outer.namespace(prefix),
            (None, None) if prefix == "xml" => XML.into(),
            (None, None) => Arc::default(),
        }
    }
}

impl Element {
    pub fn is(&self, local: &str) -> bool {
        *self.name.local == *local
    }

    /// Whether it has neither children nor text.
    pub fn is_empty(&self) -> bool {
        self.children.is_empty() && self.text.trim_ascii().is_empty()
    }

    /// An attribute in no namespace.
    pub fn get(&self, local: &str) -> Option<&str> {
        self.attribute(local, str::is_empty)
    }

    pub fn attribute(&self, local: &str, is_namespace: impl Fn(&str) -> bool) -> Option<&str> {
        let is_it = |name: &Name| *name.local == *local && is_namespace(&name.namespace);
        self.attributes.iter().find(|(name, _)| is_it(name)).map(|(_, value)| value.trim())
    }

    pub fn all<'e>(&'e self, local: &'static str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |child| child.is(local))
    }

    pub fn child(&self, local: &'static str) -> Option<&Self> {
        self.all(local).next()
    }

    /// The body, if this is a SOAP envelope.
    pub fn soap_body(&self) -> Option<&Self> {
        self.child("Body").filter(|_| self.is("Envelope"))
    }

    /// Resolves a qualified name such as `tns:Order` with the namespaces in scope at this element.
    pub fn resolve(&self, qualified: &str) -> Name {
        let (prefix, local) = qualified.split_once(':').unwrap_or(("", qualified));
        Name { namespace: self.scope.namespace(prefix), local: local.into() }
    }

    /// Resolves the qualified name in an attribute's value.
    pub fn reference(&self, attribute: &str) -> Option<Name> {
        self.get(attribute).map(|qualified| self.resolve(qualified))
    }

    /// The number of elements and attributes in this subtree.
    pub fn size(&self) -> usize {
        1 + self.attributes.len() + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// Whether this element or any descendant passes `test`.
    pub fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.holds(test))
    }
}

/// `max_nodes` counts elements and attributes together.
pub fn parse(text: &str, max_nodes: usize) -> Result<Element, String> {
    let mut scanner = Scanner::new(text);
    match (Builder { max_nodes, ..Builder::default() }).build(&mut scanner) {
        Ok(Some(root)) => Ok(root),
        Ok(None) => Err(format!("it has more than {max_nodes} elements and attributes")),
        Err(cause) => Err(scanner.error(cause).to_string()),
    }
}

#[derive(Default)]
struct Builder<'a> {
    /// Each open element followed by its children so far, from the root on.
    elements: Vec<Element>,
    /// Where in `elements` the open ones are.
    open: Vec<usize>,
    /// The attributes of the tag being read, until its namespaces are known.
    attributes: Vec<(&'a str, Box<str>)>,
    strings: Interner,
    nodes: usize,
    max_nodes: usize,
}

impl<'a> Builder<'a> {
    /// Returns `None` if the document has more than `max_nodes`.
    fn build(mut self, scanner: &mut Scanner<'a>) -> Result<Option<Element>, Cause> {
        let outermost = Rc::default();
        while self.nodes <= self.max_nodes {
            let (text, tag) = scanner.next()?;
            let current = self.open.last().map(|place| &mut self.elements[*place]);
            let scope = match current {
                Some(current) => {
                    push_text(&mut current.text, text);
                    &current.scope
                }
                None => &outermost,
            };
            match tag {
                Tag::Start(tag) => {
                    let scope = Rc::clone(scope);
                    self.open(&tag, scope)?;
                }
                Tag::End => self.close()?,
                Tag::Eof => {
                    scanner.check_closed()?;
                    return if self.elements.len() == 1 { Ok(self.elements.pop()) } else { Err(Cause::Root) };
                }
            }
        }
        Ok(None)
    }

    fn open(&mut self, tag: &Start<'a>, mut scope: Rc<Scope>) -> Result<(), Cause> {
        if self.open.len() == MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        let mut attributes = Box::default();
        if tag.has_attributes() {
            scope = self.read_attributes(tag, scope)?;
            let named = |(key, value)| (self.strings.name(key, &scope, &Arc::default()), value);
            attributes = self.attributes.drain(..).map(named).collect();
        }
        let name = self.strings.name(tag.name, &scope, &scope.default);
        self.nodes += 1;
        self.open.push(self.elements.len());
        self.elements.push(Element { name, attributes, children: Vec::new(), text: String::new(), scope });
        Ok(())
    }

    /// Keeps the attributes of `tag`, and gives the scope within it.
    fn read_attributes(&mut self, tag: &Start<'a>, outer: Rc<Scope>) -> Result<Rc<Scope>, Cause> {
        let (mut default, mut prefixes) = (None, Vec::new());
        for attribute in tag.attributes().take(self.max_nodes) {
            let (key, raw) = attribute?;
            let value = attribute_value(&raw)?;
            match key.strip_prefix("xmlns:").or((key == "xmlns").then_some("")) {
                Some("") => default = Some(self.strings.get(&value)),
                Some(prefix) => prefixes.push((self.strings.get(prefix), self.strings.get(&value))),
                None => self.attributes.push((key, Box::from(&*value))),
            }
        }
        // Of two declarations of a prefix, the later counts.
        prefixes.reverse();
        prefixes.sort_by(|(one, _), (other, _)| one.cmp(other));
        prefixes.dedup_by(|(one, _), (other, _)| one == other);
        let declarations = usize::from(default.is_some()) + prefixes.len();
        self.nodes += declarations + self.attributes.len();
        if declarations == 0 {
            return Ok(outer);
        }
        let default = default.unwrap_or_else(|| outer.default.clone());
        Ok(Scope { default, prefixes, outer: Some(outer) }.into())
    }

    fn close(&mut self) -> Result<(), Cause> {
        let place = self.open.pop().ok_or(Cause::Root)?;
        if self.elements.len() > place + 1 {
            let children = split_off(&mut self.elements, place + 1);
            let element = &mut self.elements[place];
            element.children = children;
            if element.text.trim_ascii().is_empty() {
                element.text = String::new();
            }
        }
        Ok(())
    }
}

/// As [`Vec::split_off`], but a long list keeps its memory, so that it is never there twice.
fn split_off(elements: &mut Vec<Element>, at: usize) -> Vec<Element> {
    if elements.len() - at < at.max(LONG_LIST) {
        return elements.split_off(at);
    }
    let before = elements.drain(..at).collect();
    let mut list = std::mem::replace(elements, before);
    list.shrink_to_fit();
    list
}

/// Most elements have their text in one piece, which then takes no more memory than it needs.
fn push_text(text: &mut String, more: &str) {
    if text.is_empty() { *text = more.into() } else { text.push_str(more) }
}

/// Lets names that repeat share their memory. It keeps only the latest string for each of a few hashes, so
/// names that collide cost an allocation and never a search.
struct Interner([Option<Arc<str>>; 256]);

impl Default for Interner {
    fn default() -> Self {
        Self([const { None }; 256])
    }
}

impl Interner {
    fn get(&mut self, text: &str) -> Arc<str> {
        let hash = text.bytes().fold(0u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte));
        match &mut self.0[usize::from(hash)] {
            Some(known) if **known == *text => known.clone(),
            slot => slot.insert(text.into()).clone(),
        }
    }

    /// `default` is the namespace if `qualified` has no prefix.
    fn name(&mut self, qualified: &str, scope: &Scope, default: &Arc<str>) -> Name {
        let local = local(qualified);
        let prefix = qualified[..qualified.len() - local.len()].strip_suffix(':');
        let namespace = prefix.map_or_else(|| default.clone(), |prefix| scope.namespace(prefix));
        Name { namespace, local: self.get(local) }
    }
}
