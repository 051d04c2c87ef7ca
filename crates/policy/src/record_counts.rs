//! Counts what `keep` did to a response.

use std::ops::Add;

/// How many of a response's records `keep` kept and dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordCounts {
    pub kept: usize,
    pub dropped: usize,
    /// Whether `keep` also removed something outside the rule's `at` path.
    pub has_gaps: bool,
}

impl Add for RecordCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (kept, dropped) = (self.kept + other.kept, self.dropped + other.dropped);
        Self { kept, dropped, has_gaps: self.has_gaps || other.has_gaps }
    }
}
