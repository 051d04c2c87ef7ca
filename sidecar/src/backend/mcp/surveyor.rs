//! Holds an upstream's tool lists to the connection's lock, and logs how they change.

use std::sync::Arc;

use outrigger_catalog::{
    Catalog,
    relay::{Filter, listing::Tool, locking},
};
use outrigger_lock::{Admission, Lock, Survey, fingerprints};
use parking_lot::Mutex;
use serde_json::Value;

pub struct Surveyor {
    lock: Option<Arc<Lock>>,
    /// The tools that this hides are never offered, so their changes do not matter.
    filter: Filter,
    last: Mutex<Option<Arc<Survey>>>,
}

impl Surveyor {
    pub fn new(catalog: &Catalog) -> Self {
        Self { lock: catalog.lock.clone(), filter: catalog.filter.clone(), last: Mutex::default() }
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
        let change =
            |before: &Arc<Survey>| fingerprints::describe_change(before.fingerprints(), now.fingerprints());
        let warnings = |survey: &Survey| survey.warnings(&|_, _, _| Vec::new());
        let known = before.as_deref().map(warnings).unwrap_or_default();
        let new = warnings(&now).into_iter().filter(|warning| !known.contains(warning));
        before.as_ref().and_then(change).into_iter().chain(new).for_each(|line| tracing::warn!("{line}"));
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
