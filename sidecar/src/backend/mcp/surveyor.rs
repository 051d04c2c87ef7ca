//! Holds an upstream's tool lists to the connection's lock, and logs how they change.

use std::sync::Arc;

use outrigger_catalog::{
    Catalog,
    relay::{Filter, listing::Tool, locking},
};
use outrigger_lock::{Admission, Lock, Readers, Survey, fingerprints};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

const NEW_INSTRUCTIONS: &str = "the upstream's instructions have changed";

pub struct Surveyor {
    lock: Option<Arc<Lock>>,
    /// The tools that this hides are never offered, so their changes do not matter.
    filter: Filter,
    last: Mutex<Option<Arc<Survey>>>,
    /// The upstream's instructions, once a client has asked for them.
    instructions: Mutex<Option<Option<String>>>,
    changed: watch::Sender<()>,
}

impl Surveyor {
    pub fn new(catalog: &Catalog) -> Self {
        let (last, instructions, changed) = Default::default();
        Self { lock: catalog.lock.clone(), filter: catalog.filter.clone(), last, instructions, changed }
    }

    pub fn is_of(&self, catalog: &Catalog) -> bool {
        self.lock == catalog.lock && self.filter.patterns().eq(catalog.filter.patterns())
    }

    pub fn begin(&self) -> Survey {
        Survey::new(self.lock.clone())
    }

    /// Reads one listed tool as it is served, and adds it to `survey`.
    pub fn read(&self, item: &Value, survey: &mut Survey) -> Option<(String, Arc<Tool>)> {
        locking::read(item, |name, entry| match self.filter.shows(name) {
            true => survey.admit(name, entry),
            false => Admission::AsOffered,
        })
    }

    /// Keeps the survey of a whole list, and logs what is new in it.
    pub fn end(&self, survey: Survey) {
        let now = Arc::new(survey);
        let before = self.last.lock().replace(now.clone());
        let change = before
            .as_ref()
            .and_then(|it| fingerprints::describe_change(it.fingerprints(), now.fingerprints()));
        if change.is_some() {
            self.changed.send_replace(());
        }
        let warnings = |survey: &Survey| survey.warnings(&|_, _, _| Vec::new());
        let known = before.as_deref().map(warnings).unwrap_or_default();
        let new = warnings(&now).into_iter().filter(|warning| !known.contains(warning));
        change.into_iter().chain(new).for_each(|line| tracing::warn!("{line}"));
    }

    /// Wakes when a list differs from the one before it.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Logs it if the upstream's instructions differ from the last ones, or at first from the lock's.
    pub fn read_instructions(&self, now: Option<&str>) {
        let before = self.instructions.lock().replace(now.map(String::from));
        if before
            .or_else(|| Some(self.lock.as_ref()?.instructions.clone()))
            .is_some_and(|it| it.as_deref() != now)
        {
            tracing::warn!("{NEW_INSTRUCTIONS}");
        }
    }

    /// The status warnings, which name all that differs from the lock.
    pub fn warnings(&self, readers: Readers<'_>) -> Vec<String> {
        let mut warnings = self.last().map(|survey| survey.warnings(readers)).unwrap_or_default();
        if let (Some(lock), Some(now)) = (&self.lock, &*self.instructions.lock())
            && !lock.is_empty()
            && lock.instructions != *now
        {
            warnings.push(format!("spec.lockRef: {NEW_INSTRUCTIONS}, and are served as they were locked"));
        }
        warnings
    }

    pub fn last(&self) -> Option<Arc<Survey>> {
        self.last.lock().clone()
    }

    /// Applies the lock to a page of `tools/list` that is on its way to a client.
    pub fn admit_page(&self, page: &mut Value) {
        if let (Some(lock), Some(Value::Array(tools))) = (&self.lock, page.get_mut("tools")) {
            tools.retain_mut(|tool| locking::admit(tool, |name, entry| lock.judge(name, entry).0));
        }
    }
}
