//! The pool of idle connections to one origin, and the rules for which of them a request may reuse.
//!
//! A server may close a connection just as a request is sent on it. A read can then be retried, but a write
//! cannot. So a write reuses a connection only if the server has been seen to keep similar ones open.
//! hyper-util's pool cannot choose by request, and has one idle timeout for all servers.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

const MAX_IDLE: usize = 128;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// A connection that stays open this long proves that the server does not close after each response.
const PROOF: Duration = Duration::from_millis(1500);

/// The least margin that a write keeps below the longest idle time seen, since timers fire late.
const MARGIN: Duration = Duration::from_millis(500);

/// How long writes avoid pooled connections after the server has closed one without warning.
const DISTRUST_FOR: Duration = Duration::from_secs(300);

/// A server that handles one connection at a time cannot answer a new one while an old one is open. So idle
/// connections are closed once a new one has waited `MAKE_WAY_AFTER`. After `TAKE_TURNS_AFTER`, busy
/// connections are closed too, when their response ends.
const MAKE_WAY_AFTER: Duration = Duration::from_millis(50);
const TAKE_TURNS_AFTER: Duration = Duration::from_secs(1);

pub trait Open: Send + 'static {
    fn is_open(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
}

pub struct Connection<S> {
    pub sender: S,
    /// Whether its previous request was a read or a write, if it came from the pool.
    last_use: Option<Use>,
    /// Held from the first response on. The reference count is used to count such open connections.
    answered: Option<Arc<()>>,
}

struct Idle<S> {
    connection: Connection<S>,
    last_use: Use,
    since: Instant,
    lifetime: Duration,
}

pub struct Pool<S> {
    state: Mutex<State<S>>,
    /// Held by the longest-waiting new connection, which runs `make_way` on behalf of all of them.
    lookout: tokio::sync::Mutex<()>,
}

struct State<S> {
    /// Oldest first.
    idle: VecDeque<Idle<S>>,
    habits: Habits,
    answered: Arc<()>,
    must_make_way: bool,
    has_sweeper: bool,
}

/// The keep-alive behaviour that has been observed from the server.
#[derive(Default)]
struct Habits {
    /// Whether the server keeps a connection open after a read, and after a write. Indexed by `Use`.
    keeps_after: [bool; 2],
    longest_idle: Duration,
    distrusted_until: Option<Instant>,
    serves_many: bool,
}

impl<S> Connection<S> {
    pub fn new(sender: S) -> Self {
        Self { sender, last_use: None, answered: None }
    }
}

impl<S> Default for Pool<S> {
    fn default() -> Self {
        let (idle, habits, answered) = Default::default();
        let state = State { idle, habits, answered, must_make_way: false, has_sweeper: false };
        Self { state: Mutex::new(state), lookout: Default::default() }
    }
}

impl<S: Open> Pool<S> {
    pub fn take(&self, purpose: Use) -> Option<Connection<S>> {
        let (state, now) = (&mut *self.state.lock(), Instant::now());
        let State { idle, habits, .. } = state;
        if !idle.back().is_some_and(|newest| habits.check(newest, now) && habits.allow(purpose, newest, now))
        {
            idle.retain(|it| habits.check(it, now));
        }
        if let Some(place) = idle.iter().rposition(|it| habits.allow(purpose, it, now)) {
            return idle.remove(place).map(|it| Connection { last_use: Some(it.last_use), ..it.connection });
        }
        // The new connection replaces an idle one. The oldest is kept, to measure the server's idle timeout.
        let newest = idle.pop_back()?;
        if !habits.is_distrusted(now) && idle.iter().all(|older| older.last_use != newest.last_use) {
            idle.push_back(newest);
        }
        None
    }

    pub fn answered(&self, connection: &mut Connection<S>, stays_open: bool) {
        let mut state = self.state.lock();
        if let Some(last_use) = connection.last_use {
            state.habits.keeps_after[last_use as usize] = true;
        }
        connection.answered = None;
        state.habits.serves_many |= Arc::strong_count(&state.answered) > 1;
        connection.answered = stays_open.then(|| state.answered.clone());
    }

    pub fn put(self: &Arc<Self>, connection: Connection<S>, last_use: Use, lifetime: Duration) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.must_make_way) || state.idle.len() >= MAX_IDLE {
            return;
        }
        state.idle.push_back(Idle { connection, last_use, since: Instant::now(), lifetime });
        if !std::mem::replace(&mut state.has_sweeper, true) {
            tokio::spawn(Self::sweep(Arc::downgrade(self)));
        }
    }

    /// Records that a pooled connection failed, so that writes avoid the pool for a while.
    pub fn distrust(&self) {
        self.state.lock().habits.distrust(Instant::now());
    }

    /// Closes connections that may block a new one. Poll it while the new one waits for its response.
    pub async fn close_blocking_connections(&self) -> Infallible {
        let (began, _lookout) = (Instant::now(), self.lookout.lock().await);
        while self.make_way(began.elapsed()) {
            tokio::time::sleep(MAKE_WAY_AFTER).await;
        }
        std::future::pending().await
    }

    /// Closes the connections that may block a new one, which has `waited` for its response. Returns false
    /// once the server is known to serve several connections at once.
    fn make_way(&self, waited: Duration) -> bool {
        let mut state = self.state.lock();
        if state.habits.serves_many {
            return false;
        }
        state.idle.retain(|idle| idle.since.elapsed().min(waited) < MAKE_WAY_AFTER);
        state.must_make_way |= waited >= TAKE_TURNS_AFTER && Arc::strong_count(&state.answered) > 1;
        true
    }

    /// Closes connections as they expire, for as long as any are idle.
    async fn sweep(pool: Weak<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let Some(pool) = pool.upgrade() else { return };
            let State { idle, habits, has_sweeper, .. } = &mut *pool.state.lock();
            idle.retain(|it| habits.check(it, Instant::now()));
            *has_sweeper = !idle.is_empty();
            if idle.is_empty() {
                return;
            }
        }
    }
}

impl Habits {
    /// Returns whether `idle` is still usable, and records what its state shows about the server.
    fn check<S: Open>(&mut self, idle: &Idle<S>, now: Instant) -> bool {
        let (age, is_open) = (now - idle.since, idle.connection.sender.is_open());
        if is_open {
            self.longest_idle = self.longest_idle.max(age);
            self.keeps_after[idle.last_use as usize] |= age >= PROOF;
        } else if age < PROOF.min(idle.lifetime) {
            self.distrust(now);
        }
        is_open && age < idle.lifetime
    }

    fn allow<S>(&self, purpose: Use, idle: &Idle<S>, now: Instant) -> bool {
        let is_kept = self.keeps_after[idle.last_use as usize];
        match purpose {
            Use::Read => is_kept || !self.is_distrusted(now),
            Use::Write => {
                let age = now - idle.since;
                is_kept && !self.is_distrusted(now) && age + age.max(MARGIN) <= self.longest_idle
            }
        }
    }

    fn distrust(&mut self, now: Instant) {
        (self.distrusted_until, self.longest_idle) = (Some(now + DISTRUST_FOR), Duration::ZERO);
    }

    fn is_distrusted(&self, now: Instant) -> bool {
        self.distrusted_until.is_some_and(|until| now < until)
    }
}

#[cfg(test)]
mod tests;
