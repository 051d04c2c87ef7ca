//! Compiles a document's XML Schemas into [`Types`].
//!
//! An unresolvable type becomes [`Content::Missing`], so only the operations that use it are skipped.

mod complex;

use std::{
    collections::{HashMap, HashSet},
    ptr,
    sync::Arc,
};

use outrigger_formats::{
    excerpt,
    xml::tree::{Element, Name},
};
use outrigger_rest::soap::types::{ANY, Content, Field, Scalar, Type, TypeId, Types};
use serde_json::json;

use super::{
    Error, built_in,
    bundle::{self, Files, MAX_FILES},
};

/// The work budget: declarations and fields, counted each time that a group or a base type repeats them.
const MAX_WORK: usize = 500_000;
/// The maximum nesting depth of base types and groups.
const MAX_DEPTH: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 500;

/// A node of an XML Schema, with the schema that contains it.
#[derive(Clone)]
struct Source<'d> {
    node: &'d Element,
    schema: &'d Element,
    /// The schema's target namespace or, if it has none, that of the including schema.
    namespace: Arc<str>,
}

#[derive(Default)]
pub(super) struct Compiler<'d> {
    types: Types,
    /// Top-level elements, attributes and groups, by kind and name.
    globals: HashMap<(&'d str, Name), Source<'d>>,
    /// The types whose content is yet to be compiled.
    pending: HashMap<TypeId, Source<'d>>,
    anonymous: HashMap<(*const Element, Arc<str>), TypeId>,
    /// The members of each substitution group, by the name of its head element.
    substitutes: HashMap<Name, Vec<Name>>,
    work: usize,
}

impl<'d> Source<'d> {
    fn at(&self, node: &'d Element) -> Self {
        Self { node, ..self.clone() }
    }

    fn own_name(&self) -> Name {
        Name { namespace: self.namespace.clone(), local: self.node.get("name").unwrap_or_default().into() }
    }

    /// Resolves a qualified name. A schema with no target namespace adopts that of the including schema.
    fn resolve(&self, qualified: &str) -> Name {
        let name = self.node.resolve(qualified);
        let adopts = name.namespace.is_empty() && self.schema.get("targetNamespace").is_none();
        if adopts { Name { namespace: self.namespace.clone(), ..name } } else { name }
    }

    fn reference(&self, attribute: &str) -> Option<Name> {
        self.node.get(attribute).map(|qualified| self.resolve(qualified))
    }

    fn is_set(&self, attribute: &str) -> bool {
        matches!(self.node.get(attribute), Some("true" | "1"))
    }
}

impl<'d> Compiler<'d> {
    pub fn new(files: &'d Files) -> Self {
        let mut compiler = Self::default();
        for (name, content) in built_in::all() {
            compiler.add(Some(name), content);
        }
        let target = |schema: &Element| Arc::<str>::from(schema.get("targetNamespace").unwrap_or_default());
        let all = files
            .roots()
            .flat_map(|(file, root)| bundle::schemas(root).map(move |it| (file, it, target(it))));
        let (mut schemas, mut seen) = (Vec::from_iter(all), HashSet::new());
        schemas.reverse();
        while let Some((file, schema, namespace)) = schemas.pop() {
            if !seen.insert((ptr::from_ref(schema), namespace.clone()))
                || compiler.spend(schema.children.len()).is_err()
            {
                continue;
            }
            let includes = schema.all("include").take(MAX_FILES);
            let included = includes.filter_map(|it| files.linked(file, it.get("schemaLocation")?));
            let adopted = included.filter(|(_, it)| it.get("targetNamespace").is_none());
            schemas.extend(adopted.map(|(file, it)| (file, it, namespace.clone())));
            for node in schema.children.iter().filter(|node| node.get("name").is_some()) {
                compiler.declare(Source { node, schema, namespace: namespace.clone() });
            }
        }
        compiler.link_subtypes();
        compiler
    }

    fn declare(&mut self, source: Source<'d>) {
        let (name, node) = (source.own_name(), source.node);
        if node.is("complexType") || node.is("simpleType") {
            if !self.types.named.contains_key(&name) {
                self.add_pending(Some(name), source);
            }
        } else if !self.globals.contains_key(&(&*node.name.local, name.clone())) {
            if let Some(head) = source.reference("substitutionGroup") {
                self.substitutes.entry(head).or_default().push(name.clone());
            }
            self.globals.insert((&node.name.local, name), source);
        }
    }

    fn link_subtypes(&mut self) {
        for id in 0..self.types.list.len() {
            let base = self.pending.get(&id).and_then(|source| {
                let extension = source.node.child("complexContent")?.child("extension")?;
                self.types.find(&source.at(extension).reference("base")?)
            });
            if let Some(base) = base.filter(|base| self.pending.contains_key(base)) {
                self.types.list[base].subtypes.push(id);
            }
        }
    }

    fn add(&mut self, name: Option<Name>, content: Content) -> TypeId {
        let id = self.types.list.len();
        self.types.named.extend(name.clone().map(|name| (name, id)));
        self.types.list.push(Type { name, content, ..Type::default() });
        id
    }

    /// Registers a type to compile later. Its placeholder content is the error that a circular type gets.
    fn add_pending(&mut self, name: Option<Name>, source: Source<'d>) -> TypeId {
        let id = self.add(name, Content::Missing("one of its types is derived from itself".into()));
        self.types.list[id].is_abstract = source.is_set("abstract");
        self.pending.insert(id, source);
        id
    }

    pub fn spend(&mut self, work: usize) -> Result<(), String> {
        self.work += work;
        if self.work > MAX_WORK { Err("its types are too large".into()) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Types, Error> {
        let mut id = 0;
        while id < self.types.list.len() {
            self.content(id, 0);
            id += 1;
        }
        self.spend(0).map(|()| self.types).map_err(|_| Error::TooComplex)
    }

    pub fn is_extended(&self, id: TypeId) -> bool {
        !self.types[id].subtypes.is_empty()
    }

    pub fn named(&mut self, name: &Name) -> TypeId {
        self.types.find(name).unwrap_or_else(|| {
            let why = format!("the type {name} is not in the document");
            self.add(Some(name.clone()), Content::Missing(why.into()))
        })
    }

    fn global(&self, kind: &'d str, name: &Name) -> Result<Source<'d>, String> {
        let found = self.globals.get(&(kind, name.clone())).cloned();
        found.ok_or_else(|| format!("the {kind} {name} is not in the document"))
    }

    pub fn element(&mut self, name: &Name) -> Result<Field, String> {
        let mut source = self.global("element", name)?;
        let field = self.declared(&source, name.clone());
        // An element with no type inherits the type of its substitution group's head.
        if field.kind == ANY
            && let Some(head) = source.reference("substitutionGroup")
        {
            source = self.global("element", &head)?;
            return Ok(Field { kind: self.type_of(&source, "type"), ..field });
        }
        Ok(field)
    }

    /// The field for an element or attribute declaration, without the details specific to each use.
    fn declared(&mut self, source: &Source<'d>, name: Name) -> Field {
        let prose = source.node.child("annotation").and_then(|it| it.child("documentation"));
        Field {
            name,
            kind: self.type_of(source, "type"),
            is_nillable: source.is_set("nillable"),
            fixed: source.node.get("fixed").map(Into::into),
            description: prose.and_then(|it| words(&it.text, MAX_DESCRIPTION_CHARS)).map(Into::into),
            ..Field::default()
        }
    }

    /// The node's inline anonymous type, or else the type that `attribute` names.
    fn type_of(&mut self, source: &Source<'d>, attribute: &str) -> TypeId {
        let Some(node) = source.node.child("complexType").or(source.node.child("simpleType")) else {
            return source.reference(attribute).map_or(ANY, |name| self.named(&name));
        };
        let key = (ptr::from_ref(node), source.namespace.clone());
        let id = self.anonymous.get(&key).copied().unwrap_or_else(|| self.add_pending(None, source.at(node)));
        self.anonymous.insert(key, id);
        id
    }

    pub fn content(&mut self, id: TypeId, depth: usize) -> Content {
        if let Some(source) = self.pending.remove(&id) {
            let content = self.check(depth).and_then(|()| match source.node.is("simpleType") {
                true => self.simple(&source, depth + 1),
                false => self.complex(&source, depth + 1),
            });
            self.types.list[id].content = content.unwrap_or_else(|why| Content::Missing(why.into()));
        }
        self.types[id].content.clone()
    }

    fn check(&mut self, depth: usize) -> Result<(), String> {
        self.spend(1)?;
        if depth > MAX_DEPTH {
            return Err(format!("its types and groups nest more than {MAX_DEPTH} deep"));
        }
        Ok(())
    }

    fn simple(&mut self, source: &Source<'d>, depth: usize) -> Result<Content, String> {
        let Some(restriction) = source.node.child("restriction") else {
            let list =
                source.node.child("list").map(|_| json!({"description": "Values with spaces between them."}));
            return Ok(built_in::simple(Scalar::String, list.unwrap_or_default()));
        };
        let base = self.type_of(&source.at(restriction), "base");
        match self.content(base, depth) {
            Content::Simple(scalar, schema) => {
                self.spend(schema.get("enum").and_then(|it| it.as_array()).map_or(0, Vec::len))?;
                Ok(built_in::restrict(scalar, &schema, restriction))
            }
            other => Ok(other),
        }
    }
}

/// Collapses whitespace in `text` and truncates it to `limit`. Returns `None` if it is blank.
pub(super) fn words(text: &str, limit: usize) -> Option<String> {
    let words = Vec::from_iter(text.split_whitespace().take(limit)).join(" ");
    Some(excerpt(&words, limit).into_owned()).filter(|words| !words.is_empty())
}
