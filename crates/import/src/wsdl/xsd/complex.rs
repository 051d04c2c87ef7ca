//! Flattens an XML Schema complex type into a list of fields, inherited fields first.

use std::{collections::VecDeque, sync::Arc};

use outrigger_formats::xml::{
    layout::NodeKind,
    tree::{Name, XML},
};
use outrigger_rest::soap::types::{ANY, Complex, Content, Field, Presence, is_built_in};

use super::{Compiler, Source, built_in};

#[derive(Default)]
struct Found {
    fields: Vec<Field>,
    is_open: bool,
}

/// The properties that an element inherits from its enclosing sequences, choices and groups.
#[derive(Clone, Copy, Default)]
struct GroupContext {
    is_optional: bool,
    repeats: bool,
    choice: Option<usize>,
    round: Option<usize>,
}

impl<'d> Compiler<'d> {
    pub(super) fn complex(&mut self, source: &Source<'d>, depth: usize) -> Result<Content, String> {
        let content = source.node.child("complexContent").or(source.node.child("simpleContent"));
        let derivation = content.and_then(|it| it.child("extension").or(it.child("restriction")));
        let body = source.at(derivation.unwrap_or(source.node));
        let mut found = Found::default();
        if let Some(name) = body.reference("base") {
            let base = self.named(&name);
            match self.content(base, depth) {
                Content::Missing(why) => return Err(why.to_string()),
                Content::Array(item) => return self.array(&body, item, depth),
                Content::Simple(..) => found.fields.push(text(base)),
                Content::Complex(base) => {
                    self.spend(base.fields.len())?;
                    // A restriction redeclares its elements, and inherits only attributes and text.
                    let extends = body.node.is("extension");
                    let inherited = base.fields.iter().filter(|it| extends || it.place != NodeKind::Element);
                    found.fields.extend(inherited.cloned());
                    found.is_open = extends && base.is_open;
                }
                Content::Any => found.is_open = body.node.is("extension"),
            }
        }
        if source.is_set("mixed") || content.is_some_and(|it| source.at(it).is_set("mixed")) {
            found.fields.push(text(ANY));
        }
        self.members(&body, GroupContext::default(), &mut found, depth)?;
        Ok(match &found.fields[..] {
            [only] if only.place == NodeKind::Text && only.kind != ANY => self.content(only.kind, depth),
            _ => Content::Complex(Arc::new(Complex::new(found.fields, found.is_open))),
        })
    }

    fn array(&mut self, body: &Source<'d>, inherited: Arc<Field>, depth: usize) -> Result<Content, String> {
        let is_wsdl = |namespace: &str| !namespace.is_empty();
        let declared =
            body.node.all("attribute").find_map(|it| Some((it, it.attribute("arrayType", is_wsdl)?)));
        if let Some((node, text)) = declared {
            let mut ranks = text.split('[');
            let mut kind = self.named(&body.at(node).resolve(ranks.next().unwrap_or_default()));
            if text.contains(',') {
                return Err("it has an array of several dimensions, which is not supported".into());
            }
            for _ in ranks.skip(1).take(super::MAX_DEPTH) {
                kind = self.add(None, Content::Array(built_in::item(Field { kind, ..Field::default() })));
            }
            return Ok(Content::Array(built_in::item(Field { kind, ..Field::default() })));
        }
        let mut found = Found::default();
        self.members(body, GroupContext::default(), &mut found, depth)?;
        let item = found.fields.into_iter().find(|field| field.place == NodeKind::Element);
        Ok(Content::Array(item.map_or(inherited, built_in::item)))
    }

    fn members(
        &mut self,
        parent: &Source<'d>,
        group: GroupContext,
        found: &mut Found,
        depth: usize,
    ) -> Result<(), String> {
        for node in parent.node.children.iter().filter(|node| node.get("maxOccurs") != Some("0")) {
            self.check(depth)?;
            let source = parent.at(node);
            let repeats = node.get("maxOccurs").is_some_and(|it| it != "1");
            let is_optional = group.is_optional || node.get("minOccurs") == Some("0");
            let mut inner = GroupContext { is_optional, repeats: group.repeats || repeats, ..group };
            // The work counter only grows, so it serves as a unique id for this group.
            let id = Some(self.work);
            match (&*node.name.local, source.reference("ref")) {
                ("element", _) => {
                    inner.round = group.round.filter(|_| !repeats);
                    self.local_element(&source, inner, found)?;
                }
                ("attribute", _) => found.fields.extend(self.attribute(&source)?),
                ("any", _) => found.is_open = true,
                ("choice", _) => {
                    if node.children.iter().filter(|it| !it.is("annotation")).count() > 1 {
                        (inner.is_optional, inner.choice) = (true, group.choice.or(id));
                    }
                    self.members(&source, inner, found, depth + 1)?;
                }
                ("sequence" | "all", _) => {
                    inner.round = group.round.or(id.filter(|_| inner.repeats));
                    self.members(&source, inner, found, depth + 1)?;
                }
                ("group" | "attributeGroup", Some(name)) if !is_standard(&name) => {
                    self.members(&self.global(&node.name.local, &name)?, inner, found, depth + 1)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn local_element(
        &mut self,
        source: &Source<'d>,
        mut group: GroupContext,
        found: &mut Found,
    ) -> Result<(), String> {
        let fields = match source.reference("ref") {
            // .NET refers to a built-in element to embed a DataSet's own schema, so allow any content.
            Some(name) if is_standard(&name) => {
                found.is_open = true;
                Vec::new()
            }
            Some(name) => self.with_substitutes(name)?,
            None => vec![self.declared(source, local_name(source, "elementFormDefault"))],
        };
        if fields.len() > 1 {
            (group.is_optional, group.choice) = (true, group.choice.or(Some(self.work)));
        }
        let GroupContext { is_optional, repeats, choice, round } = group;
        found.fields.extend(fields.into_iter().map(|field| {
            let presence = match (is_optional, field.fixed.is_some() || (field.is_nillable && !repeats)) {
                (true, _) => Presence::Optional,
                (false, true) => Presence::Filled,
                (false, false) => Presence::Required,
            };
            Field { presence, repeats, choice, round, ..field }
        }));
        Ok(())
    }

    pub fn with_substitutes(&mut self, head: Name) -> Result<Vec<Field>, String> {
        let (mut fields, mut names) = (Vec::new(), VecDeque::from([head.clone()]));
        while let Some(name) = names.pop_front() {
            self.spend(1)?;
            names
                .extend(self.substitutes.get(&name).into_iter().flatten().filter(|it| **it != head).cloned());
            if !self.global("element", &name)?.is_set("abstract") {
                fields.push(self.element(&name)?);
            }
        }
        Ok(fields)
    }

    fn attribute(&mut self, source: &Source<'d>) -> Result<Option<Field>, String> {
        let usage = source.node.get("use");
        let field = match source.reference("ref") {
            _ if usage == Some("prohibited") => return Ok(None),
            Some(name) => match self.global("attribute", &name) {
                Ok(global) => self.declared(&global, name),
                // An attribute is always text, so a missing declaration is not an error.
                Err(_) => Field { name, ..Field::default() },
            },
            None => self.declared(source, local_name(source, "attributeFormDefault")),
        };
        let fixed = source.node.get("fixed").map(Into::into).or(field.fixed.clone());
        let presence = match (usage, &fixed) {
            (Some("required"), Some(_)) => Presence::Filled,
            (Some("required"), None) => Presence::Required,
            _ => Presence::Optional,
        };
        Ok(Some(Field { place: NodeKind::Attribute, presence, fixed, ..field }))
    }
}

fn text(kind: usize) -> Field {
    Field { place: NodeKind::Text, kind, ..Field::default() }
}

fn is_standard(name: &Name) -> bool {
    is_built_in(&name.namespace) || &*name.namespace == XML
}

fn local_name(source: &Source<'_>, default: &str) -> Name {
    let is_qualified = source.node.get("form").or(source.schema.get(default)) == Some("qualified");
    if is_qualified { source.own_name() } else { Name { namespace: Arc::default(), ..source.own_name() } }
}
