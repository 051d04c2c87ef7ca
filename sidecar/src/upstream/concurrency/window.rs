//! An adaptive concurrency limit: learns how many requests an upstream can work on at once.
//!
//! A service that queues requests answers in order, with rising latency. A service that works on them in
//! parallel answers with steady latency, or out of order. Limiting calls to a queueing service adds no delay,
//! since they would otherwise wait in its queue.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::Signals;

/// The window's initial and minimum width. Python's `http.server` can queue five connections.
const FLOOR: usize = 4;

/// The window may grow to this multiple of a load that the upstream handled without slowing down.
const GROWTH: usize = 8;

/// After this long with no response, the window doubles every `STEP`, since calls may just be slow.
const SILENCE: Duration = Duration::from_millis(250);
const MAX_SILENCE: Duration = Duration::from_secs(30);
const STEP: Duration = Duration::from_millis(40);

/// The queueing delay that is tolerated when the server keeps connections alive.
const HARMLESS_WAIT: Duration = Duration::from_millis(50);

/// Answers this close together may have been read in any order.
const JITTER: Duration = Duration::from_millis(10);

/// The window shrinks after this many consecutive responses that show queueing.
const STREAK: usize = 3;

/// How long the baseline latency is trusted at the minimum width, before it is measured again.
const FASTEST_FOR: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Ticket {
    number: usize,
    sent_at: Instant,
    /// How many requests were already in flight when this request was sent.
    ahead: usize,
}

pub struct Window {
    width: usize,
    sent: usize,
    /// The baseline: the shortest latency since `idle_at`, when the upstream was last idle.
    fastest: Option<Duration>,
    idle_at: Instant,
    /// The highest ticket number that has been answered, and when that response came.
    newest_answered: Option<(usize, Instant)>,
    queued_in_a_row: usize,
    /// New requests are held until the upstream is idle, to measure the baseline latency again.
    is_draining: bool,
    patience: Duration,
    widen_at: Instant,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            width: FLOOR,
            sent: 0,
            fastest: None,
            idle_at: Instant::now(),
            newest_answered: None,
            queued_in_a_row: 0,
            is_draining: false,
            patience: SILENCE,
            widen_at: Instant::now(),
        }
    }
}

impl Window {
    pub fn has_room(&self, in_flight: usize) -> bool {
        in_flight < if self.is_draining { 1 } else { self.width }
    }

    pub fn sent(&mut self, ahead: usize, now: Instant) -> Ticket {
        if ahead == 0 {
            (self.fastest, self.idle_at, self.is_draining) = (None, now, false);
            self.widen_at = now + self.patience;
        }
        self.sent += 1;
        Ticket { number: self.sent, sent_at: now, ahead }
    }

    /// Adjusts the window after a response. `in_flight` includes the request that was answered.
    pub fn answered(&mut self, ticket: Ticket, in_flight: usize, are_calls_waiting: bool, signals: Signals) {
        let now = Instant::now();
        let latency = now - ticket.sent_at;
        let was_overtaken = self
            .newest_answered
            .is_some_and(|(number, at)| number >= ticket.number + FLOOR && now - at >= JITTER);
        if self.newest_answered.is_none_or(|(number, _)| number < ticket.number) {
            self.newest_answered = Some((ticket.number, now));
        }
        let fastest = self.fastest.replace(self.fastest.map_or(latency, |fastest| fastest.min(latency)));
        let takes_one_connection = signals.keeps_alive && !signals.serves_many;
        if let Some(fastest) = fastest.filter(|_| ticket.ahead >= 2 && !takes_one_connection) {
            let harmless = if signals.keeps_alive { HARMLESS_WAIT } else { Duration::ZERO };
            if was_overtaken || latency <= fastest * 3 / 2 {
                self.widen(are_calls_waiting.then_some((ticket.ahead + 1) * GROWTH));
            } else if latency <= fastest + fastest.max(harmless) {
                self.widen(are_calls_waiting.then_some(ticket.ahead + 2));
            } else {
                self.narrow(in_flight, latency, now);
            }
        }
        self.widen_at = now + self.patience;
    }

    /// Call this while calls wait: it doubles the window if no response comes. Returns when to call again.
    pub fn widen_if_silent(&mut self, signals: Signals) -> Instant {
        let now = Instant::now();
        if self.widen_at <= now {
            self.widen_at = now + STEP;
            if !signals.is_queue_full && !std::mem::take(&mut self.is_draining) {
                self.width = self.width.saturating_mul(2);
            }
        }
        self.widen_at
    }

    fn widen(&mut self, to: Option<usize>) {
        self.width = self.width.max(to.unwrap_or_default());
        (self.queued_in_a_row, self.patience) = (0, SILENCE);
    }

    fn narrow(&mut self, in_flight: usize, latency: Duration, now: Instant) {
        self.queued_in_a_row += 1;
        self.patience = latency.clamp(SILENCE, MAX_SILENCE);
        if self.queued_in_a_row >= STREAK {
            self.width = FLOOR.max(self.width.min(in_flight) - 1);
            self.is_draining = self.width == FLOOR && now - self.idle_at >= FASTEST_FOR;
        }
    }
}
