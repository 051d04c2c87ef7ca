//! Follows the references by which a toolkit sends one object for several places.
//!
//! | Toolkit | The reference | Its target |
//! |---|---|---|
//! | SOAP 1.1: Axis, PHP, Delphi, .NET | `href="#a"` | `id="a"` |
//! | SOAP 1.2 | `enc:ref="a"` | `enc:id="a"` |
//! | gSOAP | `ref="a"` | `id="a"` |
//! | WCF | `z:Ref="a"` | `z:Id="a"` |

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use super::tree::{Element, Name};
use crate::{excerpt, json};

pub const ENCODING: &str = "http://schemas.xmlsoap.org/soap/encoding/";
pub const ENCODING_1_2: &str = "http://www.w3.org/2003/05/soap-encoding";
pub(super) const WCF: &str = "http://schemas.microsoft.com/2003/10/Serialization/";

/// How much longer than the answer its JSON may be, since references can repeat a value.
const MAX_GROWTH: usize = 10;
const SPARE_BYTES: usize = 1 << 20;

const CYCLES: &str = "Some objects of the answer contain themselves. There, {\"@href\": \"#ID\"} stands for the \
                      enclosing object that has this id.";

/// An element's identity.
type Place = *const Element;

/// What a schema says about an attribute whose name may also be that of a reference.
#[derive(Clone, Copy, PartialEq)]
pub enum Schema {
    Declares,
    Lacks,
    Unknown,
}

pub enum Followed<'a> {
    /// The element that has the content, which is open until [`References::close`].
    Open(&'a Element),
    /// A reference to an enclosing object, as JSON.
    Cycle(String),
}

/// The references of one document, and the state of a walk through it.
pub struct References<'a> {
    links: HashMap<Place, Link<'a>>,
    /// The elements that stand apart from the data, only to be referred to.
    independent: HashSet<Place>,
    targets: HashSet<Place>,
    is_encoded: bool,
    /// The elements being read, each with its id once a cycle has come back to it.
    open: Vec<(&'a Element, Option<&'a str>)>,
    has_cycles: bool,
    max_depth: usize,
    /// The bytes of JSON that may still be made.
    room: usize,
}

#[derive(Clone, Copy)]
struct Link<'a> {
    attribute: &'a Name,
    id: &'a str,
    /// Whether its element has no other plain attribute but an `id`. Following the reference would lose those.
    is_bare: bool,
    /// The error says what the answer has instead of one target.
    target: Result<&'a Element, &'static str>,
}

/// The ids and the references of a document, in its order.
#[derive(Default)]
struct Index<'a> {
    /// By whether the id is WCF's, and its value.
    ids: HashMap<(bool, &'a str), Vec<&'a Element>>,
    links: HashMap<Place, Link<'a>>,
    is_encoded: bool,
}

impl<'a> Index<'a> {
    fn add(&mut self, element: &'a Element) {
        let is_bare =
            element.attributes.iter().filter(|(it, _)| it.namespace.is_empty() && !is_id(it)).count() == 1;
        for (attribute, value) in &element.attributes {
            let (value, is_wcf) = (value.trim(), &*attribute.namespace == WCF);
            if is_id(attribute) {
                self.ids.entry((is_wcf, value)).or_default().push(element);
            } else if is_reference(attribute, value) && element.is_empty() {
                let id = value.strip_prefix('#').unwrap_or(value);
                // WCF numbers each part of a message anew, and refers backwards.
                let latest = self.ids.get(&(true, id)).filter(|_| is_wcf).and_then(|all| all.last().copied());
                self.links
                    .insert(element, Link { attribute, id, is_bare, target: latest.ok_or("no element") });
            }
            self.is_encoded |= &*attribute.local == "encodingStyle" && !value.is_empty();
        }
        element.children.iter().for_each(|child| self.add(child));
    }
}

impl<'a> References<'a> {
    /// `bytes` is the size of the answer that `root` came in.
    pub fn new(root: &'a Element, bytes: usize, max_depth: usize) -> Self {
        let mut index = Index::default();
        index.add(root);
        let Index { ids, mut links, is_encoded } = index;
        for link in links.values_mut().filter(|link| link.target.is_err()) {
            match ids.get(&(&*link.attribute.namespace == WCF, link.id)).map(Vec::as_slice) {
                Some([only]) => link.target = Ok(only),
                Some(_) => link.target = Err("several elements"),
                None => {}
            }
        }
        let mut references = Self {
            links,
            independent: HashSet::new(),
            targets: HashSet::new(),
            is_encoded,
            open: Vec::new(),
            has_cycles: false,
            max_depth,
            room: bytes * MAX_GROWTH + SPARE_BYTES,
        };
        references.find_targets(root.child("Body").map_or(&[], |body| &body.children));
        references
    }

    fn find_targets(&mut self, in_body: &[Element]) {
        let is_in_body = |element| in_body.as_ptr_range().contains(&ptr::from_ref(element));
        for link in self.links.values() {
            let Some(target) = link.target.ok().filter(|_| self.is_meant(link, Schema::Unknown)) else {
                continue;
            };
            if !self.targets.insert(target) {
                continue;
            }
            // Delphi puts its objects among the answer's members, each named after its type.
            let kind = target.attribute("type", |it| !it.is_empty()).map(|name| target.resolve(name));
            let is_apart = is_in_body(target)
                || target.attribute("root", |it| it == ENCODING) == Some("0")
                || (self.is_encoded && kind.is_some_and(|it| it.abridged() == target.name.abridged()));
            self.independent.extend(is_apart.then_some(ptr::from_ref(target)));
        }
        // The answer itself may be the target of a cycle.
        if let [first, ..] = in_body
            && in_body.iter().all(|it| self.independent.contains(&ptr::from_ref(it)))
        {
            self.independent.remove(&ptr::from_ref(first));
        }
    }

    /// Outside the SOAP encoding, an attribute named `href` or `ref` may be ordinary data.
    fn is_meant(&self, link: &Link<'_>, schema: Schema) -> bool {
        let is_known = self.is_encoded || (schema == Schema::Lacks && link.is_bare);
        match (&*link.attribute.namespace, &*link.attribute.local) {
            ("", "href") => is_known || (schema == Schema::Unknown && link.is_bare && link.target.is_ok()),
            ("", _) => is_known && link.target.is_ok(),
            _ => true,
        }
    }

    /// Opens `element`, or the element that it refers to. `schema` judges an attribute by its name.
    pub fn follow(
        &mut self,
        mut element: &'a Element,
        schema: impl Fn(&str) -> Schema,
    ) -> Result<Followed<'a>, String> {
        for _ in self.open.len()..self.max_depth {
            let attributes = element.attributes.iter().map(|(name, value)| name.local.len() + value.len());
            let own = element.name.local.len() + element.text.len() + element.children.len();
            self.spend(own + attributes.sum::<usize>())?;
            let link = self.links.get(&ptr::from_ref(element)).copied();
            let Some(link) = link.filter(|it| self.is_meant(it, schema(&it.attribute.local))) else {
                self.open.push((element, None));
                return Ok(Followed::Open(element));
            };
            element = link.target.map_err(|found| {
                let (name, id) = (excerpt(&element.name.local, 80), excerpt(link.id, 80));
                format!("its <{name}> refers to the id {id:?}, and it has {found} with that id")
            })?;
            if let Some((_, id)) = self.open.iter_mut().find(|(open, _)| ptr::eq(*open, element)) {
                (*id, self.has_cycles) = (Some(link.id), true);
                return Ok(Followed::Cycle(format!(
                    r#"{{"@href":{}}}"#,
                    json::string(&format!("#{}", link.id))
                )));
            }
            self.targets.insert(element);
        }
        Err(format!("its values nest more than {} deep", self.max_depth))
    }

    /// The id of the innermost open element, if something within that element has referred to it.
    pub fn cyclic_id(&self) -> Option<&'a str> {
        self.open.last()?.1
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    /// Whether `element` is to be read only where something refers to it.
    pub fn is_independent(&self, element: &Element) -> bool {
        self.independent.contains(&ptr::from_ref(element))
    }

    /// Whether this attribute of `element` only serves the references.
    pub fn is_bookkeeping(&self, element: &Element, attribute: &Name) -> bool {
        &*attribute.namespace == WCF || (is_id(attribute) && self.targets.contains(&ptr::from_ref(element)))
    }

    /// Counts JSON that is made beside the elements' own names and text.
    pub fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let room = self.room.checked_sub(bytes);
        self.room = room.ok_or_else(|| format!("it expands to more than {MAX_GROWTH} times its size"))?;
        Ok(())
    }

    /// What the model must know to understand the values that were read.
    pub fn notice(&self) -> Option<&'static str> {
        self.has_cycles.then_some(CYCLES)
    }
}

fn is_id(attribute: &Name) -> bool {
    matches!((&*attribute.namespace, &*attribute.local), ("" | ENCODING | ENCODING_1_2, "id") | (WCF, "Id"))
}

fn is_reference(attribute: &Name, value: &str) -> bool {
    match (&*attribute.namespace, &*attribute.local) {
        ("", "href") => value.starts_with('#'),
        ("" | ENCODING | ENCODING_1_2, "ref") | (WCF, "Ref") => true,
        _ => false,
    }
}
