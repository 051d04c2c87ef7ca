//! Sessions, for clients from before 2026-07-28 that must be asked or told something. Each belongs
//! to the caller who opened it.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use http::HeaderValue;
use outrigger_catalog::access::Caller;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

use crate::admission::Refusal;

const MAX_SESSIONS: usize = 512;
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);

/// How long a finished call's answer is kept for a client that lost its stream.
const RESUME_WINDOW: Duration = Duration::from_secs(5);

/// The open sessions, with a `T` for each.
pub struct Sessions<T> {
    open: Mutex<HashMap<HeaderValue, Session<T>>>,
}

struct Session<T> {
    owner: Arc<Caller>,
    used_at: Instant,
    state: T,
}

/// Keeps `rmcp`'s side of a REST connection's sessions.
pub fn manager() -> Arc<LocalSessionManager> {
    let mut manager = LocalSessionManager::default();
    manager.session_config.keep_alive = Some(MAX_IDLE);
    manager.session_config.completed_cache_ttl = RESUME_WINDOW;
    manager.session_config.sse_retry = None;
    Arc::new(manager)
}

impl<T> Default for Sessions<T> {
    fn default() -> Self {
        Self { open: Mutex::default() }
    }
}

impl<T: Clone> Sessions<T> {
    /// Another caller's session looks like none at all.
    pub fn enter(&self, id: &HeaderValue, caller: &Arc<Caller>) -> Result<T, Refusal> {
        let mut open = self.open.lock();
        // A client may open a session to look at the public tools, and log in afterwards.
        let session = open.get_mut(id).filter(|it| it.owner.id() == caller.id() || it.owner.is_anonymous());
        let session = session.ok_or(Refusal::NoSuchSession)?;
        (session.owner, session.used_at) = (caller.clone(), Instant::now());
        Ok(session.state.clone())
    }

    /// Many clients never close a session, so a new one makes room instead of being refused. This gives
    /// the one that it evicted.
    pub fn opened(&self, id: HeaderValue, owner: Arc<Caller>, state: T) -> Option<(HeaderValue, T)> {
        let mut open = self.open.lock();
        let evicted = if open.len() < MAX_SESSIONS { None } else { stalest_of_the_greediest(&open) };
        let evicted = evicted.and_then(|id| open.remove_entry(&id));
        open.insert(id, Session { owner, used_at: Instant::now(), state });
        evicted.map(|(id, session)| (id, session.state))
    }

    /// Takes out the sessions that have been idle for too long.
    pub fn expire(&self) -> Vec<T> {
        let mut open = self.open.lock();
        open.extract_if(|_, session| session.used_at.elapsed() > MAX_IDLE).map(|(_, it)| it.state).collect()
    }

    pub fn closed(&self, id: &HeaderValue) {
        self.open.lock().remove(id);
    }
}

fn stalest_of_the_greediest<T>(open: &HashMap<HeaderValue, Session<T>>) -> Option<HeaderValue> {
    let mut held = HashMap::<&str, usize>::new();
    open.values().for_each(|session| *held.entry(session.owner.id()).or_default() += 1);
    let rank = |session: &Session<T>| {
        (session.used_at.elapsed() > MAX_IDLE, held[session.owner.id()], session.used_at.elapsed())
    };
    open.iter().max_by_key(|(_, session)| rank(session)).map(|(id, _)| id.clone())
}
