//! Compares the shapes of real answers, whose data differs even when the service has not changed.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{FieldChange, Kinds, Path, Shape};

/// The shape of some values, and how often each field was present.
#[derive(Debug, Default)]
pub struct Sample {
    shape: Shape,
    counts: BTreeMap<Path, Counts>,
}

#[derive(Debug, Default)]
struct Counts {
    values: usize,
    objects: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// The changes that other data cannot explain.
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

impl Sample {
    pub fn add(&mut self, value: &Value) {
        self.add_at(Path::root(), value, false);
    }

    /// Adds a value that was read from XML with no schema. There, one element cannot be told from a list of one,
    /// or an empty element from an empty text.
    pub fn add_untyped(&mut self, value: &Value) {
        self.add_at(Path::root(), value, true);
    }

    fn add_at(&mut self, path: Path, value: &Value, is_untyped: bool) {
        let kind = match value {
            Value::Array(items) if is_untyped => {
                return items.iter().for_each(|item| self.add_at(path.clone(), item, true));
            }
            Value::Null => Kinds::default(),
            Value::String(text) if is_untyped && text.trim().is_empty() => Kinds::default(),
            Value::String(_) => Kinds::STRING,
            Value::Number(_) => Kinds::NUMBER,
            Value::Bool(_) => Kinds::BOOLEAN,
            Value::Array(items) => {
                self.shape.0.entry(path.items()).or_default();
                items.iter().for_each(|item| self.add_at(path.items(), item, false));
                Kinds::ARRAY
            }
            Value::Object(members) => {
                members.iter().for_each(|(name, value)| self.add_at(path.field(name), value, is_untyped));
                Kinds::OBJECT
            }
        };
        *self.shape.0.entry(path.clone()).or_default() |= kind;
        let counts = self.counts.entry(path).or_default();
        counts.values += 1;
        counts.objects += usize::from(kind == Kinds::OBJECT);
    }

    /// How `live` differs from this recorded sample.
    pub fn compare(&self, live: &Self) -> Findings {
        let mut findings = Findings::default();
        for change in self.shape.changes(&live.shape) {
            match &change {
                FieldChange::Gone(path, _) if self.always_has(path) => {
                    findings.faults.push(change.to_string())
                }
                FieldChange::Gone(path, _) => {
                    findings.notes.push(format!("{path} is absent, as it was from some recorded records"));
                }
                FieldChange::New(_) => findings.notes.push(change.to_string()),
                FieldChange::Retyped(_, before, now) if !before.is_known() || before.overlaps(*now) => {}
                FieldChange::Retyped(path, _, now) if !now.is_known() => {
                    findings.notes.push(format!("{path} has no value now, so it could not be compared"));
                }
                FieldChange::Retyped(..) => findings.faults.push(change.to_string()),
            }
        }
        findings
    }

    /// Whether every object at the parent of `path` had this field.
    fn always_has(&self, path: &Path) -> bool {
        let own = self.counts.get(path).filter(|_| !path.is_items());
        let parent = path.parent().and_then(|parent| self.counts.get(&parent));
        own.zip(parent).is_some_and(|(own, parent)| own.values >= parent.objects)
    }
}
