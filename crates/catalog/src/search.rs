//! Implements `discovery: search`: four meta-tools that find, describe and call many unlisted tools.
//!
//! The meta-tools grant no access of their own. A call through them resolves to the tool that it names, and
//! is then authorized, validated, confirmed and audited as if that tool had been called directly.
//!
//! A search scores the granted tools by their words (`rank`), and then boosts the tools that look up the ids
//! which the best matches need (`related`).

mod entry;
mod fronts;
mod index;
mod links;
mod query;
mod rank;
mod related;
mod searchable;
#[cfg(test)]
mod tests;
mod things;
mod words;

use std::{hash::Hash, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use outrigger_crds::{Effect, UnknownArguments};
use outrigger_formats::excerpt;
use outrigger_policy::{Caller, Kind};
use outrigger_rest::{Cause, Outcome, Tool};
use serde_json::{Map, Value, json};

pub use self::{entry::Entry, searchable::Searchable};
use self::{
    index::{Index, IndexBuilder},
    links::{Links, LinksBuilder},
    query::Query,
};
use crate::mcp::{Era, remove, structured};

const SEARCH: &str = "search_tools";
pub const DESCRIBE: &str = "describe_tool";
const CALL_READ: &str = "call_read_tool";
const CALL_WRITE: &str = "call_write_tool";
pub const NAMES: [&str; 4] = [SEARCH, DESCRIBE, CALL_READ, CALL_WRITE];

const SUMMARY_CHARS: usize = 160;
const MAX_DESCRIBED: usize = 8;
const NAMED_FINDERS: usize = 2;

pub struct Search<T = Arc<Tool>> {
    /// The four meta-tools, which are listed to clients.
    pub fronts: Vec<Arc<Tool>>,
    tools: IndexMap<Box<str>, T>,
    index: Index,
    links: Links,
    /// Whether answers say nothing twice. With `query`, they are most of what a model reads.
    is_terse: bool,
}

/// What a call of a meta-tool resolves to.
pub enum Resolved<'c, T = Arc<Tool>> {
    Call(&'c T),
    /// The call is answered locally, with no request to the upstream.
    Answer(Outcome),
    /// The call names this tool, which the caller is not granted.
    Denied(String),
}

/// Whether the meta-tool `name` takes another tool's name in its `name` argument.
pub fn takes_a_name(name: &str) -> bool {
    [DESCRIBE, CALL_READ, CALL_WRITE].contains(&name)
}

impl Search {
    /// Indexes the tools of one connection.
    pub(crate) fn of_tools(tools: &IndexMap<String, Arc<Tool>>, unknown: UnknownArguments) -> Self {
        Self::new(tools.values().map(|tool| ((), tool.clone(), Entry::of_tool(tool))), unknown)
    }
}

impl<T: Searchable> Search<T> {
    /// Indexes tools, each with its group, which is its service: ids are looked up only within a group. Of
    /// two tools with the same name, the first is kept. `unknown` applies to the meta-tools' arguments.
    pub fn new<G: Hash + Eq>(
        all: impl IntoIterator<Item = (G, T, Entry)>,
        unknown: UnknownArguments,
    ) -> Self {
        let (mut tools, mut groups) = (IndexMap::<Box<str>, T>::new(), IndexSet::new());
        let (mut index, mut links) = (IndexBuilder::default(), LinksBuilder::default());
        for (group, tool, entry) in all {
            if !tools.contains_key(tool.name()) {
                let entry = entry.bounded();
                index.add(tool.name(), &entry);
                links.add(groups.insert_full(group).0, &entry, tool.effect() == Effect::Read);
                tools.insert(tool.name().into(), tool);
            }
        }
        let deletes = tools.values().any(|tool| tool.effect() == Effect::Destructive);
        let fronts = fronts::compile(deletes, tools.values().any(T::overwrites), unknown);
        let fronts = fronts.expect("fronts.yaml holds valid tools");
        Self { fronts, tools, index: index.finish(), links: links.finish(), is_terse: false }
    }

    pub fn terse(self, is_terse: bool) -> Self {
        Self { is_terse, ..self }
    }

    pub fn front(&self, name: &str) -> Option<&Arc<Tool>> {
        self.fronts.iter().find(|front| front.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.tools.get(name)
    }

    /// Whether `caller` may use any indexed tool. The meta-tools need no grant of their own.
    pub fn is_granted(&self, caller: &Caller) -> bool {
        self.tools.keys().any(|name| caller.may(Kind::Tool, name))
    }

    /// Whether the meta-tool `front` gives access to an unlisted tool that `caller` may use.
    pub fn is_useful(&self, front: &Tool, caller: &Caller) -> bool {
        let leads_to =
            |tool: &T| matches!(&*front.name, SEARCH | DESCRIBE) || front.name == front_that_calls(tool);
        let mut hidden = self.tools.values().filter(|tool| !tool.is_listed());
        hidden.any(|tool| leads_to(tool) && caller.may(Kind::Tool, tool.name()))
    }

    /// Resolves a call of a meta-tool by a client of `era`. If the result is a call, `given` is replaced with its arguments.
    pub fn resolve(
        &self,
        caller: &Caller,
        era: Era,
        front: &Tool,
        given: &mut Map<String, Value>,
    ) -> Resolved<'_, T> {
        let named = given.get("name").and_then(Value::as_str).filter(|_| takes_a_name(&front.name));
        let names = match named {
            Some(text) if front.name == DESCRIBE => {
                text.split(',').map(str::trim).take(MAX_DESCRIBED + 1).collect()
            }
            one => Vec::from_iter(one),
        };
        // An anonymous caller does not learn what exists beyond what is public.
        let is_closed = |name: &str| self.tools.contains_key(name) || caller.is_anonymous();
        if let Some(name) = names.iter().find(|name| !caller.may(Kind::Tool, name) && is_closed(name)) {
            return Resolved::Denied(name.to_string());
        }
        let answer = |value: Value| Resolved::Answer(Outcome::text(value.to_string(), "application/json"));
        let refuse = |why: String| Resolved::Answer(Outcome::error(Cause::InvalidArguments, why));
        let arguments = match front.operation.input.validate(given.clone()) {
            Ok(arguments) => arguments,
            Err(invalid) => return refuse(invalid.to_string()),
        };
        let may = |tool: &T| caller.may(Kind::Tool, tool.name());
        let Some(&name) = names.first() else { return answer(self.find(&arguments, may)) };
        if let Some(unknown) = names.iter().find(|name| !self.tools.contains_key(**name)) {
            return refuse(format!("No tool is named {:?}. Use {SEARCH} to find one.", excerpt(unknown, 80)));
        }
        if front.name == DESCRIBE {
            return match names.len() {
                1 => answer(self.describe(name, era, may)),
                ..=MAX_DESCRIBED => answer(names.iter().map(|name| self.describe(name, era, may)).collect()),
                _ => refuse(format!("Name at most {MAX_DESCRIBED} tools.")),
            };
        }
        let tool = &self.tools[name];
        if front.name != front_that_calls(tool) {
            return refuse(format!("Call {name} with {}. Nothing was sent.", front_that_calls(tool)));
        }
        *given = arguments.get("arguments").and_then(Value::as_object).cloned().unwrap_or_default();
        Resolved::Call(tool)
    }

    fn describe(&self, name: &str, era: Era, may: impl Fn(&T) -> bool) -> Value {
        let Some((position, _, tool)) = self.tools.get_full(name) else { return Value::Null };
        let mut definition = tool.definition();
        if era == Era::Legacy {
            structured::fit_definition(&mut definition);
        }
        if self.is_terse {
            // They are for a client. The description and `callWith` tell a model the same.
            remove(&mut definition, "annotations");
        }
        if let Some(fields) = Some(tool.answer()).filter(|fields| !fields.is_empty()) {
            definition["answer"] = fields.into();
        }
        self.with_directions(definition, position, |other| may(&self.tools[other]))
    }

    fn find(&self, arguments: &Map<String, Value>, may: impl Fn(&T) -> bool) -> Value {
        let count = |name| arguments.get(name).and_then(Value::as_f64).unwrap_or_default() as usize;
        let query = arguments.get("query").and_then(Value::as_str).unwrap_or_default();
        let granted = Vec::from_iter(self.tools.values().map(may));
        let found = self.ranked(query, &granted);
        let brief = |&position: &usize| {
            let tool = &self.tools[position];
            let text = Vec::from_iter(tool.description().split_whitespace().take(SUMMARY_CHARS)).join(" ");
            let brief = json!({"name": tool.name(), "description": excerpt(&text, SUMMARY_CHARS)});
            if self.is_terse { brief } else { self.with_directions(brief, position, |other| granted[other]) }
        };
        let page: Value = found.iter().skip(count("offset")).take(count("limit")).map(brief).collect();
        json!({"total": found.len(), "tools": page})
    }

    /// The indexes of the tools that match `text`, best first. An empty query lists all granted tools.
    fn ranked(&self, text: &str, granted: &[bool]) -> Vec<usize> {
        let query = Query::parse(text);
        let mut found = if query.words.is_empty() {
            (0..granted.len()).filter(|&tool| granted[tool]).collect()
        } else {
            let matches = rank::matches(&self.index, &query, granted);
            rank::best_first(&related::raised(&self.links, &matches, granted))
        };
        found.sort_by_key(|&tool| !self.tools[tool].name().eq_ignore_ascii_case(text.trim()));
        found
    }

    /// Adds `callWith`, the meta-tool to use, and `findWith`, the granted tools that find the needed ids.
    fn with_directions(&self, about: Value, position: usize, is_granted: impl Fn(usize) -> bool) -> Value {
        let Value::Object(mut about) = about else { return about };
        about.insert("callWith".into(), front_that_calls(&self.tools[position]).into());
        let mut by_argument = Map::new();
        for need in &self.links.tools[position].needs {
            let finders = self.links.finders_for(position, need, &is_granted, |_| 1.0);
            let Some(best) = finders.first() else { continue };
            let good = finders.iter().take(NAMED_FINDERS).filter(|finder| finder.fit * 2.0 > best.fit);
            by_argument
                .insert(need.argument.to_string(), good.map(|it| self.tools[it.tool].name()).collect());
        }
        if !by_argument.is_empty() {
            about.insert("findWith".into(), by_argument.into());
        }
        about.into()
    }
}

/// The meta-tool that calls `tool`. Reads have their own, so that a client can auto-approve them.
fn front_that_calls(tool: &impl Searchable) -> &'static str {
    if tool.effect() == Effect::Read { CALL_READ } else { CALL_WRITE }
}
