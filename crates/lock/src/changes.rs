//! Lists every difference between two locks, for a person to review.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{Drift, Lock, Readers, Survey, difference};

/// A line for each tool that differs, followed by indented lines that say how.
pub fn changes(locked: Arc<Lock>, now: &Lock, readers: Readers<'_>) -> Vec<String> {
    let instructions = |lock: &Lock| {
        Map::from_iter(lock.instructions.as_deref().map(|text| ("instructions".into(), Value::from(text))))
    };
    let mut lines = difference::between(&instructions(&locked), &instructions(now));
    let mut survey = Survey::new(Some(locked));
    now.entries().for_each(|(name, entry)| drop(survey.admit(name, &entry)));
    for (name, drift) in survey.drifts() {
        lines.push(headline(name, drift));
        let whole = drift.is_new.then(|| now.entry(name)).flatten().into_iter().flat_map(|entry| {
            entry.request.into_iter().chain(entry.definition).map(|(key, value)| format!("{key}: {value}"))
        });
        let answer = drift.answer.iter().map(|change| format!("answer field {change}"));
        let losses = drift.losses(|side, field| readers(name, side, field));
        let details = whole.chain(drift.differences.iter().cloned()).chain(answer).chain(losses);
        lines.extend(details.map(|line| format!("    {line}")));
    }
    lines.extend(survey.gone().map(|name| format!("- {name} has gone")));
    lines
}

fn headline(name: &str, drift: &Drift) -> String {
    if drift.is_new {
        format!("+ {name} is new, so the lock withholds it")
    } else if drift.withholds() {
        format!("~ {name} has another method, path or arguments, so the lock withholds it")
    } else if !drift.is_reworded {
        format!("~ {name} answers with other fields")
    } else {
        format!("~ {name} is described differently, so it is served as it was locked")
    }
}
