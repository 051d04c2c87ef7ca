//! Holds the tools of an MCP upstream to a lock.

use outrigger_lock::{Admission, Entry};
use serde_json::{Map, Value};

use super::listing;

/// A listed tool's name, and what a lock records of it. Its hints stand in for an HTTP method.
pub fn entry(tool: &Value) -> Option<(&str, Entry)> {
    let mut definition = tool.as_object()?.clone();
    definition.shift_remove("name");
    let mut request = Map::from_iter([("effect".into(), listing::effect(tool).as_str().into())]);
    request.extend(listing::is_marked_public(tool).then(|| ("public".into(), true.into())));
    Some((tool["name"].as_str()?, Entry { request, definition, answer: None }))
}

/// Makes `tool` what clients are shown, by the verdict of `admit`. Returns false if it is withheld.
pub fn admit(tool: &mut Value, admit: impl FnOnce(&str, &Entry) -> Admission) -> bool {
    let Some((name, entry)) = entry(tool) else { return false };
    match admit(name, &entry) {
        Admission::AsOffered => true,
        Admission::AsLocked(definition) => {
            *tool =
                [("name".into(), name.into())].into_iter().chain(definition).collect::<Map<_, _>>().into();
            true
        }
        Admission::Withheld => false,
    }
}
