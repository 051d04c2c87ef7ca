//! The streams that belong to no call: a legacy session's GET, and a modern `subscriptions/listen`.
//!
//! Such a stream outlives the request that began it. It is admitted anew whenever the configuration
//! changes, and the upstream's side of it is opened again whenever that breaks.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http::StatusCode;
use outrigger_catalog::{
    access::Kind,
    relay::{self, Interests, Request, code, era::Era},
};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Error,
    channel::Channel,
    exchange::{Exchange, view},
    line::Line,
    outlet::Ending,
    reply::{Said, declined, result_of},
    session::Session,
};
use crate::{
    admission::{Admitted, Refusal, Visit},
    mcp::{RECHECK, check_subscription},
    state::State,
};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a subscription waits to reach a modern upstream, which it does only with an open stream.
const SUBSCRIBE_PATIENCE: Duration = Duration::from_secs(1);

struct Listener<'a> {
    exchange: &'a Exchange,
    channel: Arc<Channel>,
    interests: Interests,
    admitted: watch::Sender<Admitted>,
}

impl Exchange {
    pub async fn stream_session(&self) -> Ending {
        let Some(session) = &self.session else { return Ok(None) };
        let listener = self.listener(session.channel.clone(), Interests::of_session());
        session.replace_stream().run_until_cancelled(listener.run()).await;
        Ok(None)
    }

    pub async fn listen(&self, request: &Request) -> Ending {
        let (interests, uris) = match Interests::of_request(request, &self.admitted.caller) {
            Ok(asked) => asked,
            Err(why) => return Ok(Some(relay::error(code::INVALID_PARAMS, why))),
        };
        let channel = self.relay.sidecar.directory.private_channel();
        for uri in uris {
            if let Err(why) = check_subscription(&channel.wishes.borrow().uris, uri) {
                return Ok(Some(relay::error(code::INVALID_PARAMS, why)));
            }
            // The acknowledgement tells the client which of them it got.
            if self.authorize(&self.admitted, Kind::Resource, uri).await.is_ok() {
                channel.wishes.send_if_modified(|wishes| wishes.uris.insert(uri.into()));
            }
        }
        let listener = self.listener(channel.into(), interests);
        Ok(Some(match listener.run().await {
            Some(error) => self.failed(&error),
            None => listener.interests.farewell(),
        }))
    }

    fn listener(&self, channel: Arc<Channel>, interests: Interests) -> Listener<'_> {
        Listener { exchange: self, channel, interests, admitted: watch::Sender::new(self.admitted.clone()) }
    }

    /// Answers a method that only a legacy session has, and remembers what it asks for.
    pub async fn wish(&self, session: &Session, request: &Request) -> Result<Value, Error> {
        let (channel, terms, uri) = (&session.channel, self.terms(true), request.name().unwrap_or_default());
        let subscribes = request.method() == "resources/subscribe";
        if subscribes && let Err(why) = check_subscription(&channel.wishes.borrow().uris, uri) {
            return Ok(relay::error(code::INVALID_PARAMS, why));
        }
        let level = relay::era::log_level(&request.params()["level"]);
        let era = self.attempt(terms, || channel.agree(&self.line)).await?.era;
        let answer = match era {
            Era::Legacy => self.ask(&self.line, request, terms).await?,
            Era::Modern if request.method() == "logging/setLevel" && level.is_none() => {
                relay::error(code::INVALID_PARAMS, "params.level is not a log level")
            }
            Era::Modern => relay::result(json!({})),
        };
        channel.wishes.send_if_modified(|wishes| match request.method() {
            _ if !answer["result"].is_object() => false,
            "resources/subscribe" => {
                check_subscription(&wishes.uris, uri).is_ok() && wishes.uris.insert(uri.into())
            }
            "resources/unsubscribe" => wishes.uris.remove(uri),
            "logging/setLevel" => {
                wishes.log_level = level.map(String::from);
                false
            }
            _ => false,
        });
        if subscribes && era == Era::Modern {
            timeout(SUBSCRIBE_PATIENCE, session.watched.subscribe().wait_for(|it| it.contains(uri)))
                .await
                .ok();
        }
        Ok(answer)
    }

    pub async fn may_hear(&self, admitted: &Admitted, notification: &Value) -> bool {
        self.relay.sidecar.directory.overhear(notification);
        let uri = notification["params"]["uri"].as_str().unwrap_or_default();
        notification["method"] != "notifications/resources/updated"
            || view(admitted).may_read(uri, None)
            || Box::pin(self.authorize(admitted, Kind::Resource, uri)).await.is_ok()
    }

    /// Waits until the response is a stream and its caller would no longer be let in.
    pub async fn revoked(&self) -> Refusal {
        self.outlet.streaming.cancelled().await;
        let mut states = self.relay.sidecar.states.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            if !Arc::ptr_eq(&state, &self.admitted.visit.state)
                && let Err(refusal) = Box::pin(self.readmit(state)).await
            {
                return refusal;
            }
            states.changed().await.ok();
        }
    }

    async fn readmit(&self, state: Arc<State>) -> Result<Admitted, Refusal> {
        Visit::new(state, &self.headers, self.admitted.visit.address).admit(&self.headers).await
    }
}

impl Listener<'_> {
    /// Runs until the caller may no longer listen, or gives the reason why it could not start.
    async fn run(&self) -> Option<Error> {
        tokio::select! {
            biased;
            () = self.exchange.relay.sidecar.draining.cancelled() => None,
            _ = self.follow_configuration() => None,
            error = self.follow_upstream() => Some(error),
        }
    }

    async fn follow_configuration(&self) -> Option<Infallible> {
        let mut states = self.exchange.relay.sidecar.states.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            let now = self.exchange.readmit(state).await.ok()?;
            (now.offer.catalog.is_relayed() && self.owns_session()).then_some(())?;
            let before = self.admitted.send_replace(now.clone());
            if view(&before) != view(&now) {
                self.announce_changes(before.caller == now.caller).await;
            }
            timeout(RECHECK, states.changed()).await.ok();
        }
    }

    /// A session that was opened anonymously belongs to whoever then logs in on it.
    fn owns_session(&self) -> bool {
        let Exchange { relay, admitted, session, .. } = self.exchange;
        session.as_ref().is_none_or(|session| relay.sessions.enter(&session.id, &admitted.caller).is_ok())
    }

    async fn follow_upstream(&self) -> Error {
        let (mut backoff, mut has_begun) = (FIRST_BACKOFF, false);
        loop {
            let (mut admitted, began) = (self.admitted.subscribe(), Instant::now());
            let line = Line::new(&admitted.borrow().offer, &self.exchange.headers);
            let replaced = async {
                admitted.wait_for(|it| !Arc::ptr_eq(&it.offer.upstream, &line.upstream)).await.map(drop).ok()
            };
            let is_resumed = backoff > FIRST_BACKOFF;
            let pumped = tokio::select! {
                pumped = self.pump(&line, &mut has_begun, is_resumed) => pumped,
                _ = replaced => Err(Error::Unanswered),
            };
            match pumped {
                Ok(()) => backoff = FIRST_BACKOFF,
                Err(error) if !has_begun && self.exchange.era == Era::Modern => return error,
                Err(_) => {
                    self.exchange.outlet.begin().await;
                    backoff = 2 * if began.elapsed() > MAX_BACKOFF { FIRST_BACKOFF } else { backoff };
                    backoff = backoff.min(MAX_BACKOFF);
                    sleep(backoff.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
                }
            }
        }
    }

    /// Passes on what one stream of the upstream's says. It ends well when the client wants another.
    async fn pump(&self, line: &Line, has_begun: &mut bool, is_resumed: bool) -> Result<(), Error> {
        let (channel, session) = (&self.channel, &self.exchange.session);
        let terms = crate::upstream::Terms::starting_now(true, line.max_bytes, OPEN_TIMEOUT);
        let agreement = terms.bound(channel.ready(line)).await??;
        let mut wishes = channel.wishes.subscribe();
        let uris = wishes.borrow_and_update().uris.clone();
        if agreement.era == Era::Modern {
            let mut reply = terms.bound(channel.send(line, &self.interests.request(&uris))).await??;
            loop {
                let said = tokio::select! {
                    said = reply.next() => said?,
                    _ = wishes.changed() => return Ok(()),
                };
                match said {
                    Said::Answer(answer) => {
                        return result_of(answer, "subscriptions/listen").and(Err(Error::Unanswered));
                    }
                    Said::Notification(it) if it["method"] == Interests::ACKNOWLEDGED => {
                        session.as_ref().map(|session| session.watched.send_replace(uris.clone()));
                        self.begin(it, has_begun, is_resumed).await;
                    }
                    Said::Notification(notification) => self.pass_on(notification).await,
                    Said::Question(question) => reply.decline(&question).await?,
                }
            }
        }
        let acknowledgement = self.interests.acknowledgement(&uris, &agreement.description["capabilities"]);
        let mut messages = match terms.bound(channel.stream(line, &agreement)).await? {
            // It has no such stream, but the relay may have news of its own.
            Err(Error::Status(StatusCode::METHOD_NOT_ALLOWED)) => {
                self.begin(acknowledgement, has_begun, false).await;
                return std::future::pending().await;
            }
            opened => opened?,
        };
        self.begin(acknowledgement, has_begun, is_resumed && messages.body().is_empty()).await;
        loop {
            match Said::of(messages.next().await?.ok_or(Error::Unanswered)?) {
                Said::Notification(notification) => self.pass_on(notification).await,
                Said::Question(question) if session.is_some() => self.pass_on(question).await,
                Said::Question(question) => agreement.tell(line, &declined(&question)).await?,
                Said::Answer(_) => {}
            }
        }
    }

    async fn begin(&self, acknowledgement: Value, has_begun: &mut bool, is_resumed: bool) {
        match (std::mem::replace(has_begun, true), self.exchange.era) {
            (false, Era::Modern) => self.pass_on(acknowledgement).await,
            (false, Era::Legacy) => self.exchange.outlet.begin().await,
            // Anything may have changed while the upstream was away.
            (true, _) if is_resumed => self.announce_changes(false).await,
            (true, _) => {}
        }
    }

    async fn announce_changes(&self, only_tools: bool) {
        let Some(agreement) = self.channel.agreement() else { return };
        for list in ["tools", "prompts", "resources"].into_iter().take(if only_tools { 1 } else { 3 }) {
            if agreement.description["capabilities"].get(list).is_some() {
                let method = format!("notifications/{list}/list_changed");
                self.pass_on(json!({"jsonrpc": "2.0", "method": method})).await;
            }
        }
    }

    async fn pass_on(&self, mut message: Value) {
        let admitted = self.admitted.borrow().clone();
        if self.exchange.may_hear(&admitted, &message).await
            && self.owns_session()
            && self.interests.adopt(&mut message, &admitted.caller)
        {
            self.exchange.outlet.send(&message).await;
        }
    }
}
