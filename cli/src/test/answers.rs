//! Collects the shapes of the upstream's answers to a call, and compares them with those of another call.

use std::collections::BTreeMap;

use outrigger_formats::json;
use outrigger_lock::shape::{Findings, Sample};
use outrigger_sidecar::workbench::{Decoded, Observer};
use parking_lot::Mutex;
use serde_json::Value;

#[derive(Default)]
pub struct Collector(Mutex<Answers>);

#[derive(Default)]
pub struct Answers {
    /// The answers to each step, pages and all. A tool with one request has one step with no name.
    by_step: BTreeMap<String, Sample>,
    step: String,
    has_untyped: bool,
}

impl Collector {
    pub fn take(&self) -> Answers {
        std::mem::take(&mut *self.0.lock())
    }
}

impl Observer for Collector {
    fn begin_step(&self, name: &str) {
        self.0.lock().step = name.into();
    }

    fn observe(&self, Decoded { json, is_untyped }: Decoded) {
        let Answers { by_step, step, has_untyped } = &mut *self.0.lock();
        let (sample, value) =
            (by_step.entry(step.clone()).or_default(), json::parse(&json).unwrap_or_default());
        if is_untyped {
            sample.add_untyped(&value)
        } else {
            sample.add(&value)
        }
        *has_untyped |= is_untyped;
    }
}

impl Answers {
    /// How the `live` answers and their `result` differ from these recorded ones and the `expected` result.
    pub fn compare(&self, expected: Option<&Value>, live: &Self, result: &Value) -> Findings {
        let mut findings = Findings::default();
        for (step, recorded) in &self.by_step {
            let whose = if step.is_empty() { "the answer".into() } else { format!("the answer to {step}") };
            match live.by_step.get(step) {
                Some(live) => add(&mut findings, &whose, recorded.compare(live)),
                None => findings.notes.push(format!("{whose} has no body now, so it could not be compared")),
            }
        }
        // The result adds what answers alone do not show, such as what was read from a page. From XML with no
        // schema it would only add false alarms.
        if let Some(expected) = expected.filter(|_| findings.faults.is_empty() && !self.has_untyped) {
            let mut found = sample(&without_nulls(expected)).compare(&sample(result));
            found.notes.retain(|_| self.by_step.is_empty());
            add(&mut findings, "the result", found);
        }
        findings
    }

    pub fn is_empty(&self) -> bool {
        self.by_step.is_empty()
    }
}

fn add(findings: &mut Findings, whose: &str, found: Findings) {
    findings.faults.extend(found.faults.iter().map(|line| format!("in {whose}, {line}")));
    findings.notes.extend(found.notes.iter().map(|line| format!("in {whose}, {line}")));
}

fn sample(value: &Value) -> Sample {
    let mut sample = Sample::default();
    sample.add(value);
    sample
}

/// In an expected result, null matches a field that is absent.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        scalar => scalar.clone(),
    }
}
