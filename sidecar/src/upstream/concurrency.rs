//! Enforces `maxConcurrent`, the number of requests that an upstream gets at once.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// The limiter survives reloads, so that calls begun under the old settings count against the new limit.
/// A semaphore could not do that, as it cannot shrink below the permits that are in use.
#[derive(Default)]
pub struct Concurrency {
    state: Mutex<State>,
    /// Calls wait on this lock in FIFO order. Only the holder watches for a free slot.
    queue: tokio::sync::Mutex<()>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    limit: Option<u16>,
    in_flight: usize,
    waiting: usize,
}

/// A permit for one request in flight. Dropping it frees the slot.
pub struct Slot(Arc<Concurrency>);

struct Waiting<'a>(&'a Concurrency);

impl Concurrency {
    pub fn set_limit(&self, limit: Option<u16>) {
        self.state.lock().limit = limit;
        self.changed.notify_one();
    }

    pub async fn acquire(self: &Arc<Self>) -> Slot {
        let _waiting = {
            let mut state = self.state.lock();
            if state.waiting == 0 && state.has_room() {
                return self.admit(&mut state);
            }
            state.waiting += 1;
            Waiting(self)
        };
        let _first = self.queue.lock().await;
        while !self.state.lock().has_room() {
            self.changed.notified().await;
        }
        self.occupy()
    }

    /// Takes a slot regardless of the limit.
    pub fn occupy(self: &Arc<Self>) -> Slot {
        self.admit(&mut self.state.lock())
    }

    fn admit(self: &Arc<Self>, state: &mut State) -> Slot {
        state.in_flight += 1;
        Slot(self.clone())
    }
}

impl State {
    fn has_room(&self) -> bool {
        self.limit.is_none_or(|limit| self.in_flight < limit.into())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.in_flight -= 1;
        if state.waiting > 0 {
            self.0.changed.notify_one();
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().waiting -= 1;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_new_limit_counts_the_calls_in_flight_and_a_call_that_gives_up_leaves_the_queue() {
        let limiter = Arc::<Concurrency>::default();
        let mut slots = Vec::from_iter((0..3).map(|_| limiter.occupy()));
        limiter.set_limit(Some(2));
        for has_room in [false, false, true] {
            let slot = timeout(Duration::from_secs(60), limiter.acquire()).await;
            assert_eq!(slot.is_ok(), has_room);
            slots.pop();
        }
    }
}
