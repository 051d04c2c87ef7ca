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
use rmcp::transport::streamable_http_server::session::{SessionManager, local::LocalSessionManager};

use crate::{admission::Refusal, mcp::Interest};

const MAX_SESSIONS: usize = 512;
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);

/// How long a finished call's answer is kept for a client that lost its stream.
const RESUME_WINDOW: Duration = Duration::from_secs(5);

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    open: Mutex<HashMap<HeaderValue, Session>>,
}

struct Session {
    owner: Arc<Caller>,
    used_at: Instant,
    interest: Interest,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(MAX_IDLE);
        manager.session_config.completed_cache_ttl = RESUME_WINDOW;
        manager.session_config.sse_retry = None;
        Self { manager: Arc::new(manager), open: Mutex::default() }
    }

    /// Another caller's session looks like none at all.
    pub fn enter(&self, id: &HeaderValue, caller: &Arc<Caller>) -> Result<Interest, Refusal> {
        let mut open = self.open.lock();
        // A client may open a session to look at the public tools, and log in afterwards.
        let session = open.get_mut(id).filter(|it| it.owner.id() == caller.id() || it.owner.is_anonymous());
        let session = session.ok_or(Refusal::NoSuchSession)?;
        (session.owner, session.used_at) = (caller.clone(), Instant::now());
        Ok(session.interest.clone())
    }

    /// Many clients never close a session, so a new one makes room instead of being refused.
    pub async fn opened(&self, id: HeaderValue, owner: Arc<Caller>) {
        let evicted = {
            let mut open = self.open.lock();
            let evicted = if open.len() < MAX_SESSIONS { None } else { stalest_of_the_greediest(&open) };
            evicted.as_ref().map(|id| open.remove(id));
            open.insert(id, Session { owner, used_at: Instant::now(), interest: Interest::default() });
            evicted
        };
        if let Some(id) = evicted.as_ref().and_then(|id| id.to_str().ok()) {
            self.manager.close_session(&id.into()).await.ok();
        }
    }

    pub fn closed(&self, id: &HeaderValue) {
        self.open.lock().remove(id);
    }
}

fn stalest_of_the_greediest(open: &HashMap<HeaderValue, Session>) -> Option<HeaderValue> {
    let mut held = HashMap::<&str, usize>::new();
    open.values().for_each(|session| *held.entry(session.owner.id()).or_default() += 1);
    let rank = |session: &Session| {
        (session.used_at.elapsed() > MAX_IDLE, held[session.owner.id()], session.used_at.elapsed())
    };
    open.iter().max_by_key(|(_, session)| rank(session)).map(|(id, _)| id.clone())
}
