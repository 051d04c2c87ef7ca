//! Holds the tools of an MCP upstream to a lock.

use std::sync::Arc;

use outrigger_lock::{Admission, Entry};
use serde_json::{Map, Value};

use super::listing::{self, Tool};

/// A listed tool's name, and what a lock records of it. Its hints stand in for an HTTP method.
pub fn entry(tool: &Value) -> Option<(&str, Entry)> {
    let mut definition = tool.as_object()?.clone();
    definition.shift_remove("name");
    let mut request = Map::from_iter([("effect".into(), listing::effect(tool).as_str().into())]);
    request.extend(listing::is_marked_public(tool).then(|| ("public".into(), true.into())));
    Some((tool["name"].as_str()?, Entry { request, definition, answer: None }))
}

/// Makes `tool` what clients are shown, by the verdict of `judge`. Returns false if it is withheld.
pub fn admit(tool: &mut Value, judge: impl FnOnce(&str, &Entry) -> Admission) -> bool {
    let Some((name, entry)) = entry(tool) else { return false };
    match judge(name, &entry) {
        Admission::AsOffered => true,
        Admission::AsLocked(definition) => {
            *tool =
                [("name".into(), name.into())].into_iter().chain(definition).collect::<Map<_, _>>().into();
            true
        }
        Admission::Withheld => false,
    }
}

/// Reads the tool as a lock has it served, by the verdict of `judge`.
pub fn read(offered: &Value, judge: impl FnOnce(&str, &Entry) -> Admission) -> Option<(String, Arc<Tool>)> {
    let mut served = offered.clone();
    let is_withheld = !admit(&mut served, judge);
    Some((offered["name"].as_str()?.to_owned(), Arc::new(Tool::locked(offered, &served, is_withheld))))
}
