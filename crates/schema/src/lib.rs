//! The JSON Schema validator for arguments, results and an MCP upstream's tools.
//!
//! It is written here because a library's validator cannot be interrupted. This one counts its steps,
//! including pattern matching, and gives up when a call's [`Budget`] is spent. The ignored test in
//! `tests/official_suite.rs` holds it to the official JSON Schema test suite.

mod budget;
mod choice;
mod compile;
mod convert;
mod decimal;
mod draft;
mod expansion;
mod explain;
mod format;
mod keyword;
mod members;
pub mod pattern;
pub mod portable;
mod references;
mod run;
mod scalar;
mod validate;

use std::{collections::HashSet, sync::OnceLock};

use serde_json::Value;

pub use self::{
    budget::Budget,
    references::{SCHEMA_MAP_KEYWORDS, SUBSCHEMA_KEYWORDS},
};
use self::{
    budget::{Metered, OverBudget},
    draft::Draft,
    explain::Report,
    keyword::{Id, Keyword, Node, ROOT},
    pattern::Dialect,
    run::Run,
};

/// The most validation errors that are reported to the model for one value.
const MAX_FAULTS: usize = 5;
const MAX_BYTES: usize = 2 << 20;

/// A schema, kept as text and compiled on first use, since a large API has tens of thousands and uses few.
#[derive(Debug)]
pub struct Schema {
    text: Box<str>,
    asserts_formats: bool,
    dialect: Dialect,
    nodes: OnceLock<Result<Box<[Node]>, Box<str>>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    /// A JSON pointer into the value.
    pub place: String,
    pub text: String,
}

impl Fault {
    fn whole(text: impl Into<String>) -> Vec<Self> {
        vec![Self { place: String::new(), text: text.into() }]
    }

    fn too_costly() -> Vec<Self> {
        Self::whole("the value takes too much work to check against its schema; use a smaller or simpler one")
    }

    /// Formats the error for the value called `name`, as in `name/pointer: text`.
    pub fn of(&self, name: &str) -> String {
        format!("{name}{}: {}", self.place, self.text)
    }
}

impl Schema {
    /// A schema written `by_hand` has its formats enforced and its patterns read as ECMA-262. An imported
    /// schema has patterns in the service's own regex dialect, and formats that the service may not follow.
    pub fn new(schema: &Value, by_hand: bool) -> Self {
        let dialect = if by_hand { Dialect::Ecma } else { Dialect::Any };
        Self { text: schema.to_string().into(), asserts_formats: by_hand, dialect, nodes: OnceLock::new() }
    }

    /// The schema of a result. Its formats are enforced only before draft 2019-09, as the drafts specify.
    pub fn of_results(schema: &Value) -> Self {
        Self { asserts_formats: Draft::of(schema) < Draft::V2019, ..Self::new(schema, true) }
    }

    pub fn to_value(&self) -> Value {
        outrigger_formats::json::parse(&*self.text).unwrap_or_default()
    }

    /// The schema, rewritten so that every client can load it.
    pub fn to_portable(&self) -> Value {
        let mut schema = self.to_value();
        portable::rewrite(&mut schema, self.dialect);
        schema
    }

    /// The length of its JSON text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// Checks that the schema compiles. The result is not cached, so checking many takes no extra memory.
    pub fn check(&self) -> Result<(), String> {
        self.compile().map(drop)
    }

    /// Like [`check`](Self::check), but caches the result, for a schema that is about to be used.
    pub fn is_usable(&self) -> bool {
        self.nodes().is_ok()
    }

    /// The properties that it declares for an object, in any of its alternatives.
    pub fn property_names(&self) -> Vec<String> {
        let nodes = self.compile().unwrap_or_default();
        let keywords = nodes_for_same_value(&nodes, ROOT, true).into_iter().flat_map(|id| &nodes[id]);
        let named = keywords.filter_map(|keyword| match keyword {
            Keyword::Properties(properties) => Some(properties.named.keys().cloned()),
            _ => None,
        });
        named.flatten().collect()
    }

    /// The validation errors of `value`, with no type coercion.
    pub fn faults(&self, value: &Value) -> Vec<Fault> {
        match self.nodes() {
            Ok(nodes) => {
                faults(nodes, value, &mut Budget::default()).unwrap_or_else(|OverBudget| Fault::too_costly())
            }
            Err(faults) => faults,
        }
    }

    /// Validates a value from the schema itself, such as a default. The budget follows the schema's size, so
    /// that a spec's many defaults cannot add up to a stall. A value that exceeds the budget passes.
    pub fn faults_of_default(&self, default: &Value) -> Vec<Fault> {
        let nodes = self.compile().ok();
        let mut budget = Budget::of(2000 + 20 * self.size());
        nodes.and_then(|nodes| faults(&nodes, default, &mut budget).ok()).unwrap_or_default()
    }

    /// Validates `value`. Returns `None` if it is valid as it is, or the coerced value if coercion fixes it.
    pub fn accept(&self, value: &Value, budget: &mut Budget) -> Result<Option<Value>, Vec<Fault>> {
        let nodes = self.nodes()?;
        let mut run = Run::new(nodes, budget);
        if run.is_valid(ROOT, value).map_err(|OverBudget| Fault::too_costly())? {
            return Ok(None);
        }
        match run.convert(ROOT, value) {
            Ok(Some(converted)) => match faults(nodes, &converted, budget) {
                Ok(faults) if faults.is_empty() => Ok(Some(converted)),
                faults => Err(faults.unwrap_or_else(|OverBudget| Fault::too_costly())),
            },
            Ok(None) | Err(OverBudget) => Err(explain(run, value)),
        }
    }

    /// Whether `value` is certainly invalid, with no coercion. False if the budget runs out.
    pub fn refuses(&self, value: &Value, budget: &mut Budget) -> bool {
        self.nodes().is_ok_and(|nodes| Run::new(nodes, budget).is_valid(ROOT, value) == Ok(false))
    }

    /// `object` without the top-level properties that the schema forbids, or `None` if it has none of those.
    pub fn without_unknown(&self, object: &Value, budget: &mut Budget) -> Option<Value> {
        Run::new(self.nodes().ok()?, budget).without_unknown(object).ok()?
    }

    fn compile(&self) -> Result<Box<[Node]>, String> {
        if self.size() > MAX_BYTES {
            return Err(format!("schema: is larger than {} MiB", MAX_BYTES >> 20));
        }
        let schema =
            outrigger_formats::json::parse(&*self.text).map_err(|error| format!("schema: {error}"))?;
        compile::compile(&schema, self.asserts_formats, self.dialect)
    }

    fn nodes(&self) -> Result<&[Node], Vec<Fault>> {
        let nodes = self.nodes.get_or_init(|| self.compile().map_err(Into::into)).as_deref();
        nodes.map_err(|why| Fault::whole(format!("cannot be checked, because its schema is invalid: {why}")))
    }
}

fn faults(nodes: &[Node], value: &Value, budget: &mut Budget) -> Metered<Vec<Fault>> {
    let mut run = Run::new(nodes, budget);
    Ok(if run.is_valid(ROOT, value)? { Vec::new() } else { explain(run, value) })
}

/// The errors of an invalid value. There is always at least one.
fn explain(mut run: Run<'_>, value: &Value) -> Vec<Fault> {
    let mut report = Report::default();
    run.budget.switch();
    // The errors found before the budget ran out are still correct.
    let _ = run.explain(ROOT, value, &mut report);
    run.budget.switch();
    if report.faults.is_empty() { Fault::whole("the value does not match its schema") } else { report.faults }
}

/// The node `id` and the nodes that apply to the same value through `$ref` and `allOf`. With `alternatives`,
/// the branches of `anyOf` and `oneOf` are included.
fn nodes_for_same_value(nodes: &[Node], id: Id, alternatives: bool) -> HashSet<Id> {
    let (mut found, mut open) = (HashSet::new(), vec![id]);
    while let Some(id) = open.pop() {
        for keyword in nodes.get(id).filter(|_| found.insert(id)).into_iter().flatten() {
            match keyword {
                Keyword::Ref(target) => open.push(*target),
                Keyword::AllOf(parts) => open.extend(parts),
                Keyword::Choice { branches, .. } if alternatives => open.extend(branches),
                _ => {}
            }
        }
    }
    found
}

#[cfg(test)]
mod tests;
