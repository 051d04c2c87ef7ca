//! The relay to an upstream that speaks MCP itself.
//!
//! It passes JSON-RPC messages on one at a time, so that unknown fields survive and no stream is
//! buffered. Each request becomes an [`exchange`], which authorizes it and sends it down a
//! [`channel`]: the conversation with the upstream on behalf of one client, in whichever era the
//! upstream speaks. The [`directory`] remembers what the upstream lists, and an [`outlet`] carries
//! what comes back to the client, as JSON or as a stream.

mod asking;
mod call;
mod channel;
mod confirm;
mod directory;
mod exchange;
mod grants;
mod line;
mod listen;
mod listener;
mod outlet;
mod reply;
mod session;

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header, request::Parts};
use outrigger_catalog::{
    relay::{self, Request, code, era::Era},
    tree,
};

pub use self::directory::Directory;
use self::{channel::Channel, exchange::Exchange, line::Line, session::Session};
use crate::{
    admission::{Admitted, Refusal},
    offer::digest,
    server::{Cancellations, Response, Sessions, Slot, takes_streams},
    state::Sidecar,
    upstream,
};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const SWEEP_EVERY: Duration = Duration::from_secs(60);

/// A session keeps its `initialize`, to say it again to an upstream that has restarted.
const MAX_HELLO_BYTES: usize = 32 << 10;
const MAX_HELLO_VALUES: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Upstream(#[from] upstream::Error),
    #[error("it answered {0} to the connection's own credential; see upstream.auth")]
    Denied(StatusCode),
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it answered {}, and asks to wait {} s", .0, .1.as_secs())]
    Busy(StatusCode, Duration),
    #[error("it refused {0}: {1}")]
    Refused(&'static str, String),
    #[error("its answer is not MCP: {0}")]
    Garbled(&'static str),
    #[error("its answer is too large: {0}")]
    TooLarge(String),
    #[error("its stream ended before the answer")]
    Unanswered,
}

pub struct Relay {
    sidecar: Arc<Sidecar>,
    sessions: Sessions<Arc<Session>>,
    /// For callers that keep no session, in front of an upstream that demands one.
    kept: Sessions<Arc<Channel>>,
    cancellations: Cancellations,
}

impl Relay {
    pub fn new(sidecar: Arc<Sidecar>) -> Arc<Self> {
        let (sessions, kept, cancellations) = Default::default();
        let relay = Arc::new(Self { sidecar, sessions, kept, cancellations });
        let sweeper = relay.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                sweeper.sessions.expire().iter().for_each(|session| session.close());
                sweeper.kept.expire();
            }
        });
        relay
    }

    pub async fn serve(
        self: &Arc<Self>,
        admitted: Admitted,
        head: &Parts,
        body: &[u8],
        slot: Slot,
    ) -> Result<Response, Refusal> {
        let id = head.headers.get(SESSION_ID);
        let session = || id.map(|id| self.sessions.enter(id, &admitted.caller)).transpose();
        if head.method == Method::POST {
            let request = Request::read(body).map_err(Refusal::Invalid)?;
            let era = match Era::of(&request, &head.headers) {
                Ok(era) => era,
                Err(error) => return Ok(outlet::json(StatusCode::BAD_REQUEST, error, request.id())),
            };
            if request.method() == "initialize"
                && (body.len() > MAX_HELLO_BYTES || tree::Size::of(body).values > MAX_HELLO_VALUES)
            {
                let limits =
                    format!("initialize may have {MAX_HELLO_BYTES} bytes and {MAX_HELLO_VALUES} values");
                return Err(Refusal::TooLarge(limits));
            }
            // A client may start afresh and still name the session that it lost.
            let is_apart = era == Era::Modern || request.method() == "initialize";
            let session = if is_apart { None } else { session()? };
            return self.post(admitted, &head.headers, request, era, session, slot).await;
        }
        match (&head.method, session()?) {
            (&Method::GET, Some(session)) => {
                let mut exchange = Exchange::new(self, admitted, &head.headers, Era::Legacy, Some(session));
                let feed = exchange.outlet.open(true);
                feed.respond(slot, Era::Legacy, None, async move { exchange.stream_session().await }).await
            }
            (&Method::DELETE, Some(session)) => {
                self.sessions.closed(&session.id);
                session.close();
                Ok(outlet::empty(StatusCode::OK))
            }
            _ => {
                let error = relay::error(code::INVALID_REQUEST, "without a session, only POST is allowed");
                let mut response = outlet::json(StatusCode::METHOD_NOT_ALLOWED, error, None);
                response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
                Ok(response)
            }
        }
    }

    async fn post(
        self: &Arc<Self>,
        admitted: Admitted,
        headers: &HeaderMap,
        request: Request,
        era: Era,
        session: Option<Arc<Session>>,
        slot: Slot,
    ) -> Result<Response, Refusal> {
        let mut exchange = Exchange::new(self, admitted, headers, era, session);
        let Some(id) = request.id().filter(|_| !request.method().is_empty()).cloned() else {
            exchange.tell(&request).await?;
            return Ok(outlet::empty(StatusCode::ACCEPTED));
        };
        if era == Era::Legacy && request.method() == "initialize" {
            return Ok(exchange.initialize(&request).await);
        }
        let streams = takes_streams(headers) || request.method() == "subscriptions/listen";
        let feed = exchange.outlet.open(streams);
        feed.respond(slot, era, Some(id), async move { exchange.answer(request).await }).await
    }

    /// The channel for a client with no session. Nothing that holds state upstream is shared between
    /// callers, and anonymous ones cannot be told apart, so each of their requests has its own.
    fn channel_for(&self, admitted: &Admitted, line: &Line) -> Arc<Channel> {
        let fresh = || self.sidecar.directory.private_channel();
        if admitted.caller.is_anonymous() || self.sidecar.directory.is_sessionless() {
            return Arc::new(fresh());
        }
        let key = HeaderValue::from(digest([(admitted.caller.id(), Vec::from_iter(&line.headers))]));
        self.kept.enter(&key, &admitted.caller).unwrap_or_else(|_| {
            let channel = Arc::new(fresh());
            self.kept.opened(key, admitted.caller.clone(), channel.clone());
            channel
        })
    }
}

impl Error {
    /// How it counts for the circuit breaker and for retries.
    fn as_attempt(&self) -> Result<StatusCode, &upstream::Error> {
        match self {
            Self::Upstream(error) => Err(error),
            Self::Denied(status) | Self::Status(status) | Self::Busy(status, _) => Ok(*status),
            Self::Unanswered => Ok(StatusCode::BAD_GATEWAY),
            Self::Refused(..) | Self::Garbled(_) | Self::TooLarge(_) => Ok(StatusCode::OK),
        }
    }

    fn may_have_arrived(&self) -> bool {
        match self {
            Self::Upstream(error) => error.may_have_arrived(),
            Self::Status(status) | Self::Busy(status, _) => status.is_server_error(),
            Self::Denied(_) | Self::Refused(..) => false,
            Self::Garbled(_) | Self::TooLarge(_) | Self::Unanswered => true,
        }
    }
}
