//! `discovery: search`: four tools that stand in front of the imported ones.
//!
//! They hold no authority of their own. A call through one of them resolves to the tool that it names,
//! and is then granted, checked, confirmed and recorded as if that tool had been called directly.

mod rank;

use std::sync::Arc;

use indexmap::IndexMap;
use outrigger_crds::{self as crds, Effect, Method};
use serde_json::{Map, Value, json};

use self::rank::{Index, Weighted};
use crate::{
    access::{Caller, Kind},
    document, excerpt,
    problem::checked,
    response::Outcome,
    tool::{Source, Tool},
    upstream::Upstream,
};

const SEARCH: &str = "search_tools";
const DESCRIBE: &str = "describe_tool";
const CALL_READ: &str = "call_read_tool";
const CALL_WRITE: &str = "call_write_tool";
pub(crate) const NAMES: [&str; 4] = [SEARCH, DESCRIBE, CALL_READ, CALL_WRITE];

const SUMMARY_CHARS: usize = 160;
const INDEXED_CHARS: usize = 1000;

pub(crate) struct Search {
    pub fronts: Vec<Arc<Tool>>,
    tools: IndexMap<String, Arc<Tool>>,
    index: Index,
}

/// What a call comes down to.
pub enum Resolved<'c> {
    Call(&'c Arc<Tool>),
    /// It is answered with no request to the upstream.
    Answer(Outcome),
    /// It names this tool, which the caller is not granted.
    Denied(String),
}

impl Search {
    pub fn new(tools: &IndexMap<String, Arc<Tool>>, upstream: &Upstream) -> Self {
        let destroys = tools.values().any(|tool| tool.effect == Effect::Destructive);
        Self {
            fronts: fronts(if destroys { Effect::Destructive } else { Effect::Write }, upstream),
            tools: tools.clone(),
            index: Index::new(&tools.values().map(|tool| texts(tool)).collect::<Vec<_>>()),
        }
    }

    pub fn front(&self, name: &str) -> Option<&Arc<Tool>> {
        self.fronts.iter().find(|front| front.name == name)
    }

    /// Whether a call of `name` is about the tool that its `name` argument gives.
    pub fn takes_a_name(name: &str) -> bool {
        [DESCRIBE, CALL_READ, CALL_WRITE].contains(&name)
    }

    /// Whether `front` leads to a tool that `caller` may use and does not see listed.
    pub fn is_useful(&self, front: &Tool, caller: &Caller) -> bool {
        let leads_to =
            |tool: &Tool| matches!(&*front.name, SEARCH | DESCRIBE) || front.name == caller_of(tool);
        let mut hidden = self.tools.values().filter(|tool| tool.source == Source::Imported);
        hidden.any(|tool| leads_to(tool) && caller.may(Kind::Tool, &tool.name))
    }

    /// When it resolves to a call, `given` becomes that call's arguments.
    pub fn resolve(&self, caller: &Caller, front: &Tool, given: &mut Map<String, Value>) -> Resolved<'_> {
        let named = given.get("name").and_then(Value::as_str).filter(|_| Self::takes_a_name(&front.name));
        // An anonymous caller does not learn what exists beyond what is public.
        let is_closed = |name: &&str| self.tools.contains_key(*name) || caller.is_anonymous();
        if let Some(name) = named.filter(|name| !caller.may(Kind::Tool, name)).filter(is_closed) {
            return Resolved::Denied(name.into());
        }
        let refuse = |why: String| Resolved::Answer(Outcome::error(why));
        let arguments = match front.operation.input.validate(given.clone()) {
            Ok(arguments) => arguments,
            Err(invalid) => return refuse(invalid.to_string()),
        };
        let Some(name) = named else { return answer(&self.find(caller, &arguments)) };
        let Some(tool) = self.tools.get(name) else {
            return refuse(format!("No tool is named {:?}. Use {SEARCH} to find one.", excerpt(name, 80)));
        };
        if front.name == DESCRIBE {
            let mut definition = tool.definition();
            definition["callWith"] = caller_of(tool).into();
            return answer(&definition);
        }
        if front.name != caller_of(tool) {
            return refuse(format!("Call {name} with {}. Nothing was sent.", caller_of(tool)));
        }
        *given = arguments.get("arguments").and_then(Value::as_object).cloned().unwrap_or_default();
        Resolved::Call(tool)
    }

    fn find(&self, caller: &Caller, arguments: &Map<String, Value>) -> Value {
        let count = |name| arguments.get(name).and_then(Value::as_f64).unwrap_or_default() as usize;
        let query = arguments.get("query").and_then(Value::as_str).unwrap_or_default();
        let ranked = self.index.ranked(query).into_iter().map(|entry| &self.tools[entry]);
        let mut found: Vec<_> = ranked.filter(|tool| caller.may(Kind::Tool, &tool.name)).collect();
        found.sort_by_key(|tool| !tool.name.eq_ignore_ascii_case(query.trim()));
        let brief = |tool: &&Arc<Tool>| {
            let text =
                excerpt(&tool.description, INDEXED_CHARS).split_whitespace().collect::<Vec<_>>().join(" ");
            json!({"name": tool.name, "description": excerpt(&text, SUMMARY_CHARS), "callWith": caller_of(tool)})
        };
        let page: Value = found.iter().skip(count("offset")).take(count("limit")).map(brief).collect();
        json!({"total": found.len(), "tools": page})
    }
}

/// What a tool is found by.
fn texts(tool: &Tool) -> [Weighted; 5] {
    let request = &tool.operation.request;
    let path = request.literal_path();
    let verb = if request.method() == Method::Get && path.ends_with('s') {
        "get list"
    } else {
        request.method().as_str()
    };
    let object = path.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
    let action = format!("{verb} {object}");
    let text = tool.description.trim_start_matches("MODIFIES: ").trim_start_matches("IRREVERSIBLE: ");
    let (summary, details) = text.split_at(text.find(['\n', '.']).unwrap_or(text.len()));
    let prose = |text| excerpt(text, INDEXED_CHARS).into_owned();
    [(tool.name.clone(), 1.0), (prose(summary), 1.0), (action, 1.0), (path, 0.5), (prose(details), 0.2)]
}

fn answer(value: &Value) -> Resolved<'static> {
    Resolved::Answer(Outcome::text(value.to_string(), "application/json"))
}

/// Reads and writes go through separate tools, so that a client can let the former run unasked.
fn caller_of(tool: &Tool) -> &'static str {
    if tool.effect == Effect::Read { CALL_READ } else { CALL_WRITE }
}

fn fronts(of_writes: Effect, upstream: &Upstream) -> Vec<Arc<Tool>> {
    let compile = |spec: Value| {
        let mut spec: crds::Tool = serde_json::from_value(spec).ok()?;
        spec.effect = (spec.name == CALL_WRITE).then_some(of_writes);
        spec.arguments.iter_mut().for_each(|argument| argument.location = Some(crds::Location::None));
        checked("", |at| Tool::compile(&spec, Source::Manifest, upstream, at)).ok().map(Arc::new)
    };
    let specs = document::parse(include_bytes!("search/fronts.yaml")).ok();
    specs.and_then(|specs| specs.into_iter().map(compile).collect()).expect("fronts.yaml holds valid tools")
}
