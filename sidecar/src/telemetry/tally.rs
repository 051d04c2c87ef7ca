//! Counts one call's upstream attempts, and the time spent waiting for them.

use std::time::{Duration, Instant};

use http::StatusCode;
use parking_lot::Mutex;

#[derive(Default)]
pub struct AttemptStats(Mutex<State>);

#[derive(Default)]
struct State {
    totals: Totals,
    in_flight: u32,
    busy_since: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Each step, page and retry counts as one attempt. Following a redirect does not.
    pub attempts: u32,
    /// The status of the attempt that ended last, if it got a response.
    pub status: Option<StatusCode>,
    /// The time with at least one attempt in flight, so it never exceeds the call's duration.
    pub waited: Duration,
}

/// An attempt in progress. It ends on drop, so that an attempt that times out is counted too.
pub struct AttemptGuard<'a> {
    tally: Option<&'a AttemptStats>,
    pub status: Option<StatusCode>,
}

impl AttemptStats {
    pub fn attempt(tally: Option<&Self>) -> AttemptGuard<'_> {
        if let Some(mut state) = tally.map(|it| it.0.lock()) {
            state.totals.attempts += 1;
            state.in_flight += 1;
            state.busy_since.get_or_insert_with(Instant::now);
        }
        AttemptGuard { tally, status: None }
    }

    pub fn status(&self) -> Option<u16> {
        self.totals().status.map(|status| status.as_u16())
    }

    pub fn replace_status(&self, status: Option<u16>) {
        self.0.lock().totals.status = status.and_then(|status| StatusCode::from_u16(status).ok());
    }

    pub(super) fn totals(&self) -> Totals {
        self.0.lock().totals
    }
}

impl Drop for AttemptGuard<'_> {
    fn drop(&mut self) {
        let Some(mut state) = self.tally.map(|it| it.0.lock()) else { return };
        state.totals.status = self.status;
        state.in_flight -= 1;
        if state.in_flight == 0
            && let Some(since) = state.busy_since.take()
        {
            state.totals.waited += since.elapsed();
        }
    }
}
