//! Serves a notification stream: a legacy session's standalone stream, or a modern `subscriptions/listen`.
//!
//! Such a stream is long-lived, so its credential is checked again whenever the configuration changes.
//! Revoking a key or grant stops its notifications at once.

use std::{convert::Infallible, time::Duration};

use async_trait::async_trait;
use outrigger_catalog::{
    mcp::{Era, McpRequest},
    relay::{NotificationFilter, screen_notification, screen_question},
};
use outrigger_rest::Cause;
use parking_lot::Mutex;
use rmcp::model::{
    PromptListChangedNotification, ResourceListChangedNotification, ToolListChangedNotification,
};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::Exchange;
use crate::{
    backend::{ListVersions, Output, Peer, SessionState},
    pipeline::{self, Admitted, Transport},
};

/// How often the credential is checked without a reload, to notice an expired token.
const RECHECK: Duration = Duration::from_secs(30);
const REOPEN_AFTER: Duration = Duration::from_secs(1);

struct Listener<'a> {
    exchange: &'a Exchange,
    filter: NotificationFilter,
    state: &'a SessionState,
    known_lists: &'a Mutex<Option<ListVersions>>,
    admitted: watch::Sender<Admitted>,
    /// Signals the backend's first acknowledgement, before which no notification may be sent.
    opened: CancellationToken,
}

pub async fn stream_session(exchange: &Exchange) {
    let Some(session) = &exchange.session else { return };
    let listener =
        Listener::new(exchange, NotificationFilter::of_session(), &session.state, &session.known_lists);
    session.replace_stream().run_until_cancelled(listener.run()).await;
}

pub async fn listen(exchange: &Exchange, request: &McpRequest) -> Output {
    let admitted = &exchange.admitted;
    let (filter, uris) = match NotificationFilter::of_request(request, &admitted.caller) {
        Ok(asked) => asked,
        Err(why) => return Output::invalid_params(why),
    };
    let state = SessionState::default();
    // URIs that are denied or over the limit are skipped. The acknowledgement lists the accepted ones.
    for uri in uris.into_iter().take(SessionState::MAX_SUBSCRIPTIONS) {
        if pipeline::may_read(admitted, uri).await
            && let Err(too_long) = state.subscribe(uri)
        {
            return Output::Error(too_long);
        }
    }
    let known_lists = Mutex::new(Some(admitted.list_versions().await));
    let listener = Listener::new(exchange, filter, &state, &known_lists);
    let call = exchange.server.cancellations.register(exchange.scope(), request.id().unwrap_or(&Value::Null));
    let failure = tokio::select! {
        failure = listener.run() => failure,
        () = call.cancelled() => None,
    };
    match failure {
        Some(why) => Output::failure(Cause::Broken, why),
        None => Output::Relayed(listener.filter.closing_response()),
    }
}

pub async fn may_hear(admitted: &Admitted, notification: &Value) -> bool {
    let uri = notification["params"]["uri"].as_str().unwrap_or_default();
    notification["method"] != NotificationFilter::UPDATED || pipeline::may_read(admitted, uri).await
}

impl<'a> Listener<'a> {
    fn new(
        exchange: &'a Exchange,
        filter: NotificationFilter,
        state: &'a SessionState,
        known_lists: &'a Mutex<Option<ListVersions>>,
    ) -> Self {
        let (admitted, opened) = (watch::Sender::new(exchange.admitted.clone()), CancellationToken::new());
        Self { exchange, filter, state, known_lists, admitted, opened }
    }

    /// Runs until shutdown or until the caller loses access. Returns the reason if the stream cannot start.
    async fn run(&self) -> Option<String> {
        tokio::select! {
            biased;
            () = self.exchange.server.draining.cancelled() => None,
            _ = self.follow_configuration() => None,
            why = self.follow_backend() => Some(why),
        }
    }

    async fn follow_configuration(&self) -> Option<Infallible> {
        let Exchange { server, admitted, .. } = self.exchange;
        let mut snapshots = server.registry.subscribe();
        loop {
            snapshots.mark_unchanged();
            let now = server.readmit(&admitted.inbound).await.ok().filter(|_| self.owns_session())?;
            self.admitted.send_replace(now.clone());
            let is_open = self.opened.is_cancelled();
            if is_open {
                self.announce(now.list_versions().await).await;
            }
            tokio::select! {
                _ = timeout(RECHECK, snapshots.changed()) => {}
                () = self.opened.cancelled(), if !is_open => {}
            }
        }
    }

    async fn follow_backend(&self) -> String {
        let mut newest = self.admitted.subscribe();
        loop {
            let admitted = newest.borrow_and_update().clone();
            let (backend, context) =
                (&admitted.service.backend, admitted.context(self.exchange.era, Some(self.state), self));
            let source = |it: &Admitted| (it.service.backend.source(), it.upstream.variant);
            let replaced = async { newest.wait_for(|it| source(it) != source(&admitted)).await.is_ok() };
            let failure = tokio::select! {
                biased;
                _ = replaced => continue,
                why = backend.watch(&self.filter, context) => why,
            };
            if !self.opened.is_cancelled() {
                return failure;
            }
            sleep(REOPEN_AFTER).await;
        }
    }

    async fn announce(&self, now: ListVersions) {
        let Some(known) = self.known_lists.lock().replace(now.clone()) else { return };
        let changes = [
            (known.tools != now.tools, json!(ToolListChangedNotification::default())),
            (known.prompts != now.prompts, json!(PromptListChangedNotification::default())),
            (known.resources != now.resources, json!(ResourceListChangedNotification::default())),
        ];
        for (has_changed, notification) in changes {
            if has_changed || known.caller != now.caller {
                self.notify(notification).await;
            }
        }
    }

    /// Whether this caller still owns the session. An anonymous session passes to whoever logs in on it.
    fn owns_session(&self) -> bool {
        let Exchange { server, admitted, session, .. } = self.exchange;
        admitted.inbound.transport == Transport::Stdio
            || session.as_ref().is_none_or(|session| server.sessions.enter(&session.id, admitted).is_ok())
    }

    /// Some servers broadcast every update. URIs match by prefix, since an update may be for a sub-resource.
    fn is_unasked_for(&self, notification: &Value) -> bool {
        let updated = notification["params"]["uri"].as_str().unwrap_or_default();
        notification["method"] == NotificationFilter::UPDATED
            && self.exchange.era == Era::Modern
            && !self.state.subscriptions().borrow().iter().any(|uri| updated.starts_with(uri))
    }
}

#[async_trait]
impl Peer for Listener<'_> {
    async fn notify(&self, mut notification: Value) {
        let admitted = self.admitted.borrow().clone();
        let caller = &admitted.caller;
        let is_acknowledgement = notification["method"] == NotificationFilter::ACKNOWLEDGED;
        if is_acknowledgement && (self.opened.is_cancelled() || self.filter.is_session()) {
            self.begin().await;
        } else if !self.is_unasked_for(&notification)
            && may_hear(&admitted, &notification).await
            && self.owns_session()
            && caller.all_rules().screen().is_none_or(|it| screen_notification(&mut notification, &it))
            && self.filter.tag_for_subscriber(&mut notification, caller)
        {
            self.exchange.send(notification).await;
        }
        if is_acknowledgement {
            self.opened.cancel();
        }
    }

    async fn begin(&self) {
        self.exchange.begin().await;
    }

    fn can_be_asked(&self) -> bool {
        self.exchange.can_be_asked() && self.owns_session()
    }

    async fn forward(&self, mut question: Value) {
        let caller = self.admitted.borrow().caller.clone();
        caller.all_rules().screen().inspect(|screen| screen_question(&mut question, screen));
        self.exchange.forward(question).await;
    }
}
