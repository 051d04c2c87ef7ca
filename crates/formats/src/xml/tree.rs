//! Parses XML into a namespace-aware tree, for readers that follow a schema.
//!
//! A DTD is skipped: its entities are never fetched or expanded.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    rc::Rc,
    sync::Arc,
};

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::{
    MAX_DEPTH,
    error::{Cause, Error},
    text::{attribute_value, push_text, reader},
};
use crate::excerpt;

pub const XML: &str = "http://www.w3.org/XML/1998/namespace";

/// The limit for the tree of an answer, which uses about 130 bytes per node.
pub const MAX_ANSWER_NODES: usize = 250_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    /// Empty if the name has no namespace.
    pub namespace: Arc<str>,
    pub local: Arc<str>,
}

impl Name {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self { namespace: namespace.into(), local: local.into() }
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

#[derive(Default)]
struct Scope {
    namespaces: HashMap<String, Arc<str>>,
    outer: Option<Rc<Scope>>,
}

impl Scope {
    fn namespace(&self, prefix: &str) -> Arc<str> {
        match (self.namespaces.get(prefix), &self.outer) {
            (Some(namespace), _) => namespace.clone(),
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
    let mut reader = reader(text);
    match (Builder { max_nodes, ..Builder::default() }).build(&mut reader) {
        Ok(Some(root)) => Ok(root),
        Ok(None) => Err(format!("it has more than {max_nodes} elements and attributes")),
        Err(cause) => Err(Error { position: reader.buffer_position(), cause }.to_string()),
    }
}

#[derive(Default)]
struct Builder {
    /// The innermost open element. Outside the root, it stands for the document.
    current: Element,
    parents: Vec<Element>,
    locals: HashSet<Arc<str>>,
    nodes: usize,
    max_nodes: usize,
}

impl Builder {
    /// Returns `None` if the document has more than `max_nodes`.
    fn build(mut self, reader: &mut Reader<&[u8]>) -> Result<Option<Element>, Cause> {
        while self.nodes <= self.max_nodes {
            match reader.read_event()? {
                Event::Start(tag) => self.open(&tag)?,
                Event::End(_) => self.close()?,
                Event::Eof if !self.parents.is_empty() => {
                    return Err(Cause::Unclosed(self.current.name.local.to_string()));
                }
                Event::Eof if self.current.children.len() == 1 => return Ok(self.current.children.pop()),
                Event::Eof => return Err(Cause::Root),
                other => push_text(&mut self.current.text, other, reader)?,
            }
        }
        Ok(None)
    }

    fn open(&mut self, tag: &BytesStart) -> Result<(), Cause> {
        if self.parents.len() == MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        let (mut namespaces, mut attributes) = (HashMap::new(), Vec::new());
        for attribute in tag.attributes().with_checks(false).take(self.max_nodes) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let (key, value) = (attribute.key.into_inner(), attribute_value(&attribute.value)?);
            match key.strip_prefix("xmlns:").or((key == "xmlns").then_some("")) {
                Some(prefix) => drop(namespaces.insert(prefix.to_owned(), Arc::from(&*value))),
                None => attributes.push((key, Box::<str>::from(&*value))),
            }
        }
        self.nodes += 1 + namespaces.len() + attributes.len();
        let outer = self.current.scope.clone();
        let scope =
            if namespaces.is_empty() { outer } else { Scope { namespaces, outer: Some(outer) }.into() };
        let name = self.name(tag.name().into_inner(), &scope, scope.namespace(""));
        let named = |(key, value)| (self.name(key, &scope, Arc::default()), value);
        let attributes = attributes.into_iter().map(named).collect();
        let element = Element { name, attributes, children: Vec::new(), text: String::new(), scope };
        self.parents.push(std::mem::replace(&mut self.current, element));
        Ok(())
    }

    fn name(&mut self, qualified: &str, scope: &Scope, default: Arc<str>) -> Name {
        let (namespace, local) = qualified
            .split_once(':')
            .map_or((default, qualified), |(prefix, local)| (scope.namespace(prefix), local));
        let local = self.locals.get(local).cloned().unwrap_or_else(|| local.into());
        self.locals.insert(local.clone());
        Name { namespace, local }
    }

    fn close(&mut self) -> Result<(), Cause> {
        let parent = self.parents.pop().ok_or(Cause::Root)?;
        let mut element = std::mem::replace(&mut self.current, parent);
        if !element.children.is_empty() && element.text.trim_ascii().is_empty() {
            element.text = String::new();
        }
        element.children.shrink_to_fit();
        self.current.children.push(element);
        Ok(())
    }
}
