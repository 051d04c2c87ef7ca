//! Sessions, for clients older than 2026-07-28 that must receive questions or notifications.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::session_id;
use crate::{
    backend::{ListVersions, SessionState, SessionTable, digest},
    memory::BUDGETS,
    pipeline::{Admitted, Refusal},
};

const MAX_OPEN_QUESTIONS: usize = 256;

pub struct Session {
    pub id: String,
    connection: String,
    pub state: SessionState,
    /// The list versions that the client is assumed to know, so a new stream can announce missed changes.
    pub known_lists: Mutex<Option<ListVersions>>,
    pub closed: CancellationToken,
    stream: Mutex<Option<CancellationToken>>,
    /// Unanswered questions by id digest, newest first. An upstream's question has no waiter.
    questions: Mutex<VecDeque<(u64, Option<oneshot::Sender<Value>>)>>,
}

/// Who asked the question that a client has answered.
#[derive(PartialEq)]
pub enum Asker {
    Sidecar,
    Upstream,
    Nobody,
}

impl Session {
    pub fn new(admitted: &Admitted, hello: Value) -> Arc<Self> {
        let id = session_id::new(&admitted.inbound.pipeline.id, &admitted.caller, &hello);
        Self::with_id(id, admitted, hello)
    }

    fn with_id(id: String, admitted: &Admitted, hello: Value) -> Arc<Self> {
        let (connection, state) = (admitted.inbound.pipeline.id.clone(), SessionState::new(hello));
        let (known_lists, closed, stream, questions) = Default::default();
        Arc::new(Self { id, connection, state, known_lists, closed, stream, questions })
    }

    /// Cancels the session's current stream, and returns the cancellation token for its replacement.
    pub fn replace_stream(&self) -> CancellationToken {
        let ended = self.closed.child_token();
        self.stream.lock().replace(ended.clone()).inspect(|before| before.cancel());
        ended
    }

    /// Registers a question that is being sent to the client.
    pub fn expect_answer(&self, id: &Value, waiter: Option<oneshot::Sender<Value>>) {
        let mut questions = self.questions.lock();
        questions.retain(|(_, waiter)| !waiter.as_ref().is_some_and(oneshot::Sender::is_closed));
        questions.truncate(MAX_OPEN_QUESTIONS - 1);
        questions.push_front((digest([id]), waiter));
    }

    /// Matches an answer to a question asked in this session. A sessionless upstream could not itself detect
    /// a client that answers another client's question.
    pub fn take_answer(&self, answer: &Value) -> Asker {
        let (mut questions, id) = (self.questions.lock(), digest([&answer["id"]]));
        let place = questions.iter().position(|(asked, _)| *asked == id);
        match place.and_then(|place| questions.remove(place)) {
            Some((_, Some(waiter))) => waiter.send(answer.clone()).map_or(Asker::Nobody, |()| Asker::Sidecar),
            Some((_, None)) => Asker::Upstream,
            None => Asker::Nobody,
        }
    }
}

/// The sessions of HTTP clients. A closed session leaves a tombstone, so that it cannot be taken over again.
pub struct Sessions(Arc<SessionTable<Entry>>);

type Entry = Option<(Arc<Session>, DropGuard)>;

impl Sessions {
    pub(super) fn new() -> Self {
        Self(SessionTable::new(BUDGETS.sessions))
    }

    pub fn insert(&self, session: &Arc<Session>, admitted: &Admitted) {
        self.0.enter(&session.id, &admitted.caller, || Some(entry(session.clone())), |_| ());
    }

    /// Finds the session. One that another replica opened is taken over, rebuilt from its id alone.
    pub fn enter(&self, id: &str, admitted: &Admitted) -> Result<Arc<Session>, Refusal> {
        let connection = &admitted.inbound.pipeline.id;
        let take_over = || {
            let mut hello = session_id::hello_in(id, connection, &admitted.caller)?;
            let version = admitted.inbound.headers.get(outrigger_catalog::mcp::era::VERSION_HEADER);
            hello["protocolVersion"] = version.and_then(|version| version.to_str().ok()).into();
            Some(entry(Session::with_id(id.into(), admitted, hello)))
        };
        let session = self.0.enter(id, &admitted.caller, take_over, |open| Some(open.as_ref()?.0.clone()));
        session.flatten().filter(|session| session.connection == *connection).ok_or(Refusal::NoSuchSession)
    }

    pub fn close(&self, session: &Session, admitted: &Admitted) {
        self.0.enter(&session.id, &admitted.caller, || None, Option::take);
    }
}

fn entry(session: Arc<Session>) -> Entry {
    let closes = session.closed.clone().drop_guard();
    Some((session, closes))
}
