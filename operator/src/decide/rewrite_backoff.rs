//! Backs off when another controller keeps reverting a pod template, since every rewrite restarts the pods.

use std::time::{Duration, Instant};

/// The writes allowed before backoff begins: the first injection and three repairs.
const FREE_WRITES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(5 * 60);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);
/// The backoff resets once the sidecar has stayed intact this long, as no controller is reverting it.
const PEACE: Duration = Duration::from_secs(10 * 60);

/// Counts the writes to one workload for one generation of a connection.
#[derive(Debug, Default)]
pub struct RewriteBackoff {
    writes: u32,
    last: Option<Instant>,
}

impl RewriteBackoff {
    pub fn record(&mut self, now: Instant) {
        *self = Self { writes: self.writes + 1, last: Some(now) };
    }

    pub fn saw_intact(&mut self, now: Instant) {
        if self.last.is_some_and(|last| now >= last + PEACE) {
            *self = Self::default();
        }
    }

    /// The full length of the current backoff, or `None` if a write is allowed now.
    pub fn pause(&self, now: Instant) -> Option<Duration> {
        let doublings = self.writes.checked_sub(FREE_WRITES)?;
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_WAIT);
        (now < self.last? + wait).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn waits_ever_longer_for_a_controller_that_always_undoes_the_sidecar() {
        let (start, mut backoff) = (Instant::now(), RewriteBackoff::default());
        let mut minutes = Vec::new();
        for minute in 0..100 {
            let now = start + MINUTE * minute;
            while backoff.pause(now).is_none() {
                backoff.record(now);
                backoff.saw_intact(now);
                minutes.push(minute);
            }
        }
        assert_eq!(minutes, [0, 0, 0, 0, 5, 15, 35, 75]);
    }

    #[test]
    fn never_pauses_for_an_owner_who_replaces_the_workload_now_and_then() {
        let (start, mut backoff) = (Instant::now(), RewriteBackoff::default());
        for round in 0..20 {
            let now = start + PEACE * round;
            backoff.saw_intact(now);
            backoff.record(now);
            assert_eq!(backoff.pause(now), None);
        }
    }
}
