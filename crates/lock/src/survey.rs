//! Goes through all that an upstream offers now, and sums up how it differs from the lock.

use std::{collections::BTreeMap, sync::Arc};

use outrigger_crds::report::Fingerprints;
use outrigger_formats::{excerpt, printable};

use crate::{Admission, Drift, Entry, Lock, Side, fingerprints};

/// Names are spread over lines of about this size, since the operator cuts a warning at 1,000 bytes.
const LINE_BYTES: usize = 600;

/// Finds the manifest's fields that name a field, given the tool, the side and the field's name.
pub type Readers<'a> = &'a dyn Fn(&str, Side, &str) -> Vec<String>;

#[derive(Debug, Default)]
pub struct Survey {
    lock: Option<Arc<Lock>>,
    fingerprints: Fingerprints,
    drifts: BTreeMap<String, Drift>,
}

impl Survey {
    /// Without a lock, every tool is admitted, and the survey only takes fingerprints.
    pub fn new(lock: Option<Arc<Lock>>) -> Self {
        Self { lock, ..Self::default() }
    }

    pub fn admit(&mut self, name: &str, offered: &Entry) -> Admission {
        self.fingerprints.insert(name.into(), fingerprints::of(offered));
        let Some(lock) = &self.lock else { return Admission::AsOffered };
        let (admission, drift) = lock.judge(name, offered);
        // An upstream may list a name twice, and a harmless second entry must not clear the first.
        if self.drifts.get(name).is_some_and(Drift::withholds) {
            return Admission::Withheld;
        }
        self.drifts.extend(drift.map(|drift| (name.into(), drift)));
        admission
    }

    pub fn fingerprints(&self) -> &Fingerprints {
        &self.fingerprints
    }

    pub(crate) fn drifts(&self) -> impl Iterator<Item = (&str, &Drift)> {
        self.drifts.iter().map(|(name, drift)| (name.as_str(), drift))
    }

    /// The locked tools that were not offered.
    pub(crate) fn gone(&self) -> impl Iterator<Item = &str> {
        self.lock.iter().flat_map(|lock| lock.names()).filter(|name| !self.fingerprints.contains_key(*name))
    }

    /// The status warnings, which name every tool that differs from the lock.
    pub fn warnings(&self, readers: Readers<'_>) -> Vec<String> {
        // An empty lock stands in for one that cannot be read, and the status already says so.
        if self.lock.as_ref().is_some_and(|lock| lock.is_empty()) {
            return Vec::new();
        }
        let those = |test: fn(&Drift) -> bool| {
            Vec::from_iter(self.drifts().filter(|(_, drift)| test(drift)).map(|(name, _)| name))
        };
        let groups = [
            ("withheld, since its method, path or arguments have changed", those(|it| it.has_new_contract)),
            ("withheld, since it is new", those(|it| it.is_new)),
            (
                "served as it was locked, since its description has changed",
                those(|it| !it.withholds() && it.is_reworded),
            ),
            (
                "served, but its answer's fields have changed",
                those(|it| !it.withholds() && !it.answer.is_empty()),
            ),
            ("no longer offered by the upstream", self.gone().collect()),
        ];
        let named = groups
            .into_iter()
            .flat_map(|(what, names)| lines(&names).into_iter().map(move |names| format!("{names}: {what}")));
        let losses = self.drifts().flat_map(|(name, drift)| {
            let losses = drift.losses(|side, field| readers(name, side, field));
            losses.into_iter().map(move |loss| format!("{name}: {loss}"))
        });
        named.chain(losses).map(|line| format!("spec.lockRef: {}", printable(&line))).collect()
    }
}

fn lines(names: &[&str]) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for name in names.iter().map(|name| excerpt(name, 128)) {
        match lines.last_mut().filter(|line| line.len() < LINE_BYTES) {
            Some(line) => line.extend([", ", &name]),
            None => lines.push(name.into()),
        }
    }
    lines
}
