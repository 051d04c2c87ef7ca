//! The concurrency limiter, which queues calls so that the upstream is not overloaded.

mod window;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use self::window::{Ticket, Window};
use crate::client::Signals;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Limit {
    Fixed(u16),
    /// Adapts to the latency and order of the upstream's responses.
    #[default]
    Learned,
    None,
}

/// The limiter survives reloads, so that calls begun under the old settings count against the new limit.
#[derive(Default)]
pub struct Concurrency {
    state: Mutex<State>,
    /// Calls wait on this lock in FIFO order. Only the holder watches for a free slot.
    queue: tokio::sync::Mutex<()>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    limit: Limit,
    window: Window,
    in_flight: usize,
    waiting: usize,
}

/// A permit for one request in flight. Dropping it frees the slot.
pub struct Slot {
    of: Arc<Concurrency>,
    ticket: Ticket,
}

struct Waiting<'a>(&'a Concurrency);

impl Concurrency {
    pub fn set_limit(&self, limit: Limit) {
        self.state.lock().limit = limit;
        self.changed.notify_one();
    }

    pub async fn acquire(self: &Arc<Self>, signals: impl Fn() -> Signals) -> Slot {
        let _waiting = {
            let mut state = self.state.lock();
            if state.waiting == 0 && state.has_room() {
                return self.admit(&mut state);
            }
            state.waiting += 1;
            Waiting(self)
        };
        let _first = self.queue.lock().await;
        loop {
            let look_again = {
                let (signals, mut state) = (signals(), self.state.lock());
                let is_learning = state.limit == Limit::Learned && !state.has_room();
                let look_again = is_learning.then(|| state.window.widen_if_silent(signals));
                if state.has_room() {
                    return self.admit(&mut state);
                }
                look_again
            };
            match look_again {
                Some(at) => drop(timeout_at(at, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Takes a slot regardless of the limit, for a request that is already in flight.
    pub fn occupy(self: &Arc<Self>) -> Slot {
        self.admit(&mut self.state.lock())
    }

    fn admit(self: &Arc<Self>, state: &mut State) -> Slot {
        let ticket = state.window.sent(state.in_flight, Instant::now());
        state.in_flight += 1;
        Slot { of: self.clone(), ticket }
    }
}

impl State {
    fn has_room(&self) -> bool {
        match self.limit {
            Limit::Fixed(limit) => self.in_flight < limit.into(),
            Limit::Learned => self.window.has_room(self.in_flight),
            Limit::None => true,
        }
    }
}

impl Slot {
    pub fn answered(self, signals: Signals) {
        let State { window, in_flight, waiting, .. } = &mut *self.of.state.lock();
        window.answered(self.ticket, *in_flight, *waiting > 0, signals);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.of.state.lock();
        state.in_flight -= 1;
        if state.waiting > 0 {
            self.of.changed.notify_one();
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().waiting -= 1;
    }
}

#[cfg(test)]
mod tests;
