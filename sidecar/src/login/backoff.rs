//! Spaces out logins, so that a wrong password does not get the account locked.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use outrigger_rest::Outgoing;
use tokio::time::Instant;

/// Four tries in the first half hour is below the usual lockout of five.
const WAITS: [Duration; 4] =
    [Duration::from_secs(30), Duration::from_mins(2), Duration::from_mins(8), Duration::from_mins(30)];

#[derive(Default)]
pub struct Backoff {
    failures: usize,
    until: Option<Instant>,
}

impl Backoff {
    /// Starts the next longer wait.
    pub fn fail(&mut self) {
        self.hold(WAITS[self.failures.min(WAITS.len() - 1)]);
        self.failures += 1;
    }

    /// Starts a wait that does not count as a failure.
    pub fn hold(&mut self, wait: Duration) {
        self.until = Some(Instant::now() + wait);
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// The rest of the wait, if one is under way.
    pub fn left(&self) -> Option<Duration> {
        Some(self.until?.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero())
    }
}

/// The backoff after new sessions were refused. One refusal may be of a forbidden record, so the first wait
/// holds only that request.
#[derive(Default)]
pub struct AfterRefusals {
    backoff: Backoff,
    only_request: Option<u64>,
}

impl AfterRefusals {
    pub fn fail(&mut self, request: &Outgoing) {
        self.only_request = (self.backoff.failures == 0).then(|| hash(request));
        self.backoff.fail();
    }

    pub fn holds(&self, request: &Outgoing) -> bool {
        self.backoff.left().is_some() && self.only_request.is_none_or(|only| only == hash(request))
    }
}

fn hash(request: &Outgoing) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&request.method, &request.target, &request.body).hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn sessions_that_never_work_are_opened_four_times_in_half_an_hour_at_most() {
        for (requests, expected) in [(1, [0, 30, 150, 630]), (1000, [0, 1, 121, 601])] {
            let (mut backoff, mut seconds) = (AfterRefusals::default(), Vec::new());
            for second in 0..1800 {
                let request = Outgoing { target: format!("/{}", second % requests), ..Outgoing::default() };
                if !backoff.holds(&request) {
                    seconds.push(second);
                    backoff.fail(&request);
                }
                tokio::time::advance(Duration::from_secs(1)).await;
            }
            assert_eq!(seconds, expected);
        }
    }
}
