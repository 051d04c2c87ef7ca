//! Remembers which of the upstream's lists fail, for the log and the status.

use std::collections::BTreeMap;

use outrigger_catalog::mcp::List;
use parking_lot::Mutex;

#[derive(Default)]
pub struct ListWarnings(Mutex<BTreeMap<List, String>>);

impl ListWarnings {
    pub fn set(&self, list: List, why: &str) {
        let warning = format!("the upstream's {} fails: {why}", list.method());
        if self.0.lock().insert(list, warning.clone()).is_none() {
            tracing::warn!("{warning}");
        }
    }

    pub fn clear(&self, list: List) {
        self.0.lock().remove(&list);
    }

    pub fn has(&self, list: List) -> bool {
        self.0.lock().contains_key(&list)
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().values().cloned().collect()
    }
}
