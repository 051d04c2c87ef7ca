//! Relays the messages that the upstream sends outside any call, and reconnects whenever its stream breaks.

use std::{collections::BTreeSet, pin::pin, time::Duration};

use outrigger_catalog::{mcp::Era, relay::NotificationFilter};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Error, Mcp,
    cached::Freshness,
    forward::Forward,
    responses::{Incoming, declined, result_of},
};
use crate::backend::{Context, SessionState};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
const COMPARE_EVERY: Duration = Duration::from_secs(8);
const HEAD_PATIENCE: Duration = Duration::from_secs(2);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

/// The URIs that a modern upstream has agreed to watch, while a stream to it is open.
#[derive(Default)]
pub struct Watched(watch::Sender<Option<BTreeSet<String>>>);

impl Watched {
    /// Waits until the upstream watches `uri`, or no stream is open.
    pub async fn includes(&self, uri: &str) {
        self.0.subscribe().wait_for(|uris| uris.as_ref().is_none_or(|uris| uris.contains(uri))).await.ok();
    }
}

pub struct Watch<'a> {
    mcp: &'a Mcp,
    filter: &'a NotificationFilter,
    context: Context<'a>,
    forward: Forward<'a>,
    stage: Stage,
    /// Cancelled once the client has its acknowledgement, which must come first.
    opened: CancellationToken,
}

/// The state of the stream from the upstream.
#[derive(PartialEq)]
enum Stage {
    New,
    Open,
    Broken,
}

impl<'a> Watch<'a> {
    pub fn new(mcp: &'a Mcp, filter: &'a NotificationFilter, context: Context<'a>) -> Self {
        let (forward, opened) = (Forward::new(mcp, context), CancellationToken::new());
        Self { mcp, filter, context, forward, stage: Stage::New, opened }
    }

    pub async fn run(self) -> String {
        let (list_cache, peer, opened) = (&self.mcp.list_cache, self.context.peer, self.opened.clone());
        // A server that is replaced by another version announces nothing, so its list is compared too.
        let compare = async {
            let mut changes = list_cache.surveyor.changes();
            opened.cancelled().await;
            loop {
                match timeout(COMPARE_EVERY, changes.changed()).await {
                    Ok(_) => peer.notify(json!({"method": "notifications/tools/list_changed"})).await,
                    Err(_) => drop(list_cache.tools(Freshness::Recent).await),
                }
            }
        };
        tokio::select! {
            why = self.pass_on_streams() => why,
            never = compare => never,
        }
    }

    async fn pass_on_streams(mut self) -> String {
        let Some(session) = self.context.session else { return "there is no session".into() };
        let mut backoff = FIRST_BACKOFF;
        loop {
            let began = Instant::now();
            match self.pass_on_one_stream(session).await {
                Ok(()) => continue,
                Err(error) if self.stage == Stage::New && !self.filter.is_session() => {
                    let redactor = self.forward.endpoint.upstream.redactor();
                    return redactor.display(format!("the upstream failed: {error}"));
                }
                // Many servers end an idle stream now and then.
                Err(Error::Unanswered) => {}
                Err(_) => self.stage = Stage::Broken,
            }
            self.context.peer.begin().await;
            backoff =
                if began.elapsed() > MAX_BACKOFF { FIRST_BACKOFF } else { MAX_BACKOFF.min(2 * backoff) };
            sleep(backoff.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
    }

    /// Relays one upstream stream. Returns `Ok` when the client's subscriptions change and need a new stream.
    async fn pass_on_one_stream(&mut self, state: &SessionState) -> Result<(), Error> {
        let (endpoint, session) = (self.forward.endpoint.clone(), self.forward.session.clone());
        let handshake =
            self.forward.options(true, Some(OPEN_TIMEOUT)).bound(session.ready(&endpoint)).await??;
        if handshake.era == Era::Modern {
            return self.pass_on_subscription(state).await;
        }
        // Some servers send a stream's response headers only with its first event.
        let mut opening = pin!(session.stream(&endpoint, &handshake));
        let opened = timeout(HEAD_PATIENCE, &mut opening).await.ok().transpose()?;
        self.open(self.filter.acknowledgement(&session.uris(), &handshake.description["capabilities"])).await;
        let messages = match opened {
            Some(messages) => messages,
            None => opening.await?,
        };
        // The upstream has no stream, but the client's stays open for the sidecar's own notifications.
        let Some(mut messages) = messages else { return std::future::pending().await };
        let peer = self.context.peer;
        loop {
            match Incoming::of(messages.next().await?.ok_or(Error::Unanswered)?) {
                Incoming::Notification(notification) => self.pass_on(notification).await,
                Incoming::Question(question) if peer.can_be_asked() => peer.forward(question).await,
                Incoming::Question(question) => handshake.tell(&endpoint, declined(&question)).await?,
                Incoming::Answer(_) => {}
            }
        }
    }

    async fn pass_on_subscription(&mut self, state: &SessionState) -> Result<(), Error> {
        let (mut subscriptions, watched) = (state.subscriptions(), state.extension(Watched::default));
        let uris = subscriptions.borrow_and_update().clone();
        let (options, request) = (self.forward.options(true, Some(OPEN_TIMEOUT)), self.filter.request(&uris));
        let mut responses =
            options.bound(self.forward.session.send(&self.forward.endpoint, &request)).await??;
        loop {
            let incoming = tokio::select! {
                incoming = responses.next() => incoming?,
                _ = subscriptions.changed() => return Ok(()),
            };
            match incoming {
                Incoming::Answer(answer) => {
                    return result_of(answer, "subscriptions/listen").and(Err(Error::Unanswered));
                }
                Incoming::Notification(it) if it["method"] == NotificationFilter::ACKNOWLEDGED => {
                    watched.0.send_replace(Some(uris.clone()));
                    self.open(it).await;
                }
                Incoming::Notification(notification) => self.pass_on(notification).await,
                Incoming::Question(question) => responses.decline(&question).await?,
            }
        }
    }

    async fn open(&mut self, acknowledgement: Value) {
        self.context.peer.notify(acknowledgement).await;
        self.opened.cancel();
        let was_broken = std::mem::replace(&mut self.stage, Stage::Open) == Stage::Broken;
        // Any list may have changed while the stream was broken.
        let Some(handshake) = self.forward.session.last_handshake().filter(|_| was_broken) else { return };
        for list in ["tools", "prompts", "resources"] {
            if handshake.description["capabilities"].get(list).is_some() {
                self.pass_on(json!({"method": format!("notifications/{list}/list_changed")})).await;
            }
        }
    }

    async fn pass_on(&self, notification: Value) {
        self.mcp.list_cache.note(&notification);
        self.context.peer.notify(notification).await;
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.context.session.map(|session| session.extension(Watched::default).0.send_replace(None));
    }
}
