//! A bounded, deduplicated list of warnings about what an import left out of its tools.

use indexmap::IndexSet;

/// The limit applies to each kind of warning separately, so that one kind cannot crowd out another.
const MAX_LISTED: usize = 10;

#[derive(Default)]
pub(super) struct BoundedWarnings(IndexSet<String>);

impl BoundedWarnings {
    pub fn add(&mut self, warning: String) {
        if self.0.len() <= MAX_LISTED {
            self.0.insert(warning);
        }
    }

    pub fn list(&self) -> impl Iterator<Item = String> {
        self.0.iter().enumerate().map(|(index, warning)| match index {
            MAX_LISTED => format!("{warning}; further remarks of this kind are not listed"),
            _ => warning.clone(),
        })
    }
}
