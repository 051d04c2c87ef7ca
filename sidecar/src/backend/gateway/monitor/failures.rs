//! Which of a member's lists fail, since when, and when each is asked for again.

use std::{collections::BTreeMap, time::Duration};

use outrigger_catalog::mcp::List;
use tokio::time::Instant;

use super::status::GRACE;

/// A list rests this many times as long as it took to fail, so one that hangs or never ends costs little.
const REST_FACTOR: u32 = 3;

#[derive(Default)]
pub struct Failures(BTreeMap<List, Failure>);

struct Failure {
    why: String,
    /// Not even the start of the list could be had.
    is_lost: bool,
    since: Instant,
    retry_at: Instant,
}

impl Failures {
    /// Records that `list` failed after `took`.
    pub fn add(&mut self, list: List, why: String, is_lost: bool, took: Duration, now: Instant) {
        let since = self.0.get(&list).map_or(now, |known| known.since);
        self.0.insert(list, Failure { why, is_lost, since, retry_at: now + took * REST_FACTOR });
    }

    pub fn remove(&mut self, list: List) {
        self.0.remove(&list);
    }

    pub fn has(&self, list: List) -> bool {
        self.0.contains_key(&list)
    }

    pub fn is_lost(&self, list: List) -> bool {
        self.0.get(&list).is_some_and(|failure| failure.is_lost)
    }

    /// Whether to fetch `list` now. One that works is fetched only if it `is_stale`.
    pub fn is_due(&self, list: List, is_stale: bool, now: Instant) -> bool {
        self.0.get(&list).map_or(is_stale, |failure| failure.retry_at <= now)
    }

    /// Whether some list began to fail less than `period` ago.
    pub fn any_within(&self, period: Duration) -> bool {
        self.0.values().any(|failure| failure.since.elapsed() < period)
    }

    /// Whether `list` has failed for so long that its last items are no longer offered.
    pub fn has_expired(&self, list: List, now: Instant) -> bool {
        self.0.get(&list).is_some_and(|failure| now - failure.since >= GRACE)
    }

    pub fn message(&self) -> Option<String> {
        let each =
            self.0.iter().map(|(list, failure)| format!("its {} fails: {}", list.method(), failure.why));
        (!self.0.is_empty()).then(|| Vec::from_iter(each).join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_failure_rests_and_a_long_one_expires() {
        let (mut failures, began, took) = (Failures::default(), Instant::now(), Duration::from_secs(10));
        failures.add(List::Prompts, "it hangs".into(), true, took, began);
        assert!(!failures.is_due(List::Prompts, true, began + took));
        assert!(failures.is_due(List::Prompts, false, began + 3 * took));
        assert!(failures.is_due(List::Tools, true, began) && !failures.is_due(List::Tools, false, began));

        failures.add(List::Prompts, "it hangs".into(), true, took, began + GRACE - took);
        assert!(!failures.has_expired(List::Prompts, began + GRACE - took));
        assert!(failures.has_expired(List::Prompts, began + GRACE));
        failures.remove(List::Prompts);
        assert_eq!(failures.message(), None);
    }
}
