//! Compares one tool with its entry in a lock, and decides whether and how it is served.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::{Entry, Lock, contract, difference, shape::FieldChange};

#[derive(Debug, PartialEq)]
pub enum Admission {
    AsOffered,
    /// The tool does what it did, and is served with this definition in place of the new one.
    AsLocked(Map<String, Value>),
    Withheld,
}

/// How a tool differs from the lock.
#[derive(Debug, Default)]
pub struct Drift {
    pub is_new: bool,
    /// Whether its method, path or arguments have changed.
    pub has_new_contract: bool,
    /// Whether anything that the model reads has changed, other than the fields of its answer.
    pub is_reworded: bool,
    /// The changes to its request and its definition, each as a line for a person.
    pub differences: Vec<String>,
    pub answer: Vec<FieldChange>,
    /// The arguments that have gone, and the fields within arguments.
    gone_arguments: Vec<FieldChange>,
}

/// The part of a call that a field belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Arguments,
    Answer,
}

impl Lock {
    /// How `offered`, the upstream's current tool `name`, is served, and how it has drifted, if at all.
    pub fn judge(&self, name: &str, offered: &Entry) -> (Admission, Option<Drift>) {
        let Some(locked) = self.entry(name) else {
            return (Admission::Withheld, Some(Drift { is_new: true, ..Drift::default() }));
        };
        match Drift::between(&locked, offered) {
            Some(drift) if drift.withholds() => (Admission::Withheld, Some(drift)),
            Some(drift) if !drift.differences.is_empty() => {
                (Admission::AsLocked(served(locked, offered)), Some(drift))
            }
            drift => (Admission::AsOffered, drift),
        }
    }
}

/// The locked definition, but without an `outputSchema` by which clients would now reject every result.
fn served(mut locked: Entry, offered: &Entry) -> Map<String, Value> {
    if contract::of(locked.schema("outputSchema")) != contract::of(offered.schema("outputSchema")) {
        locked.definition.shift_remove("outputSchema");
    }
    locked.definition
}

impl Drift {
    fn between(locked: &Entry, now: &Entry) -> Option<Self> {
        if locked == now {
            return None;
        }
        let mut differences = difference::between(&locked.request, &now.request);
        // An argument that came or went is reported once, from the schema.
        let of_definition = difference::between(&locked.canonical(), &now.canonical());
        let subject = |line: &str| line.split_once(" is new: ").map_or(line, |it| it.0).to_owned();
        let reported = BTreeSet::from_iter(of_definition.iter().map(|line| subject(line)));
        differences.retain(|line| !reported.contains(&subject(line)));
        differences.extend(of_definition);

        let mut gone_arguments = locked.arguments().changes(&now.arguments());
        gone_arguments.retain(FieldChange::is_gone);
        let answer = locked.answer().changes(&now.answer());
        let has_new_contract = locked.contract() != now.contract();
        let has_drifted = !differences.is_empty() || !answer.is_empty();
        let is_reworded =
            differences.iter().any(|line| answer.is_empty() || !line.starts_with("outputSchema"));
        has_drifted.then_some(Self {
            is_new: false,
            has_new_contract,
            is_reworded,
            differences,
            answer,
            gone_arguments,
        })
    }

    pub fn withholds(&self) -> bool {
        self.is_new || self.has_new_contract
    }

    /// A line for each field that the manifest names, and that has gone or has another type. `readers` finds the
    /// manifest's fields that name a field.
    pub fn losses(&self, readers: impl Fn(Side, &str) -> Vec<String>) -> Vec<String> {
        let sides = [
            (Side::Arguments, "argument", &self.gone_arguments),
            (Side::Answer, "answer field", &self.answer),
        ];
        let mut lines = Vec::new();
        for (side, kind, changes) in sides {
            for (path, fate) in changes.iter().flat_map(FieldChange::lost) {
                let readers = path.name().map(|name| readers(side, &name)).unwrap_or_default();
                if !readers.is_empty() {
                    lines.push(format!("{kind} {fate}, but is named by {}", readers.join(" and ")));
                }
            }
        }
        lines
    }
}
