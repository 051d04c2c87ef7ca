//! Feeds a stream that belongs to no call.
//!
//! Such a stream outlives the request that began it. It is admitted anew whenever the configuration
//! changes, and the upstream's side of it is opened again whenever that breaks.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use outrigger_catalog::relay::{Interests, era::Era};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Error,
    channel::Channel,
    exchange::Exchange,
    grants::view,
    line::Line,
    reply::{Said, declined, result_of},
};
use crate::{admission::Admitted, mcp::RECHECK, upstream::Terms};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(10);
const HEAD_PATIENCE: Duration = Duration::from_secs(2);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Listener<'a> {
    exchange: &'a Exchange,
    channel: Arc<Channel>,
    pub interests: Interests,
    admitted: watch::Sender<Admitted>,
}

/// How the upstream's side of the stream has fared.
#[derive(PartialEq)]
enum Stage {
    New,
    Open,
    Broken,
}

impl<'a> Listener<'a> {
    pub fn new(exchange: &'a Exchange, channel: Arc<Channel>, interests: Interests) -> Self {
        Self { exchange, channel, interests, admitted: watch::Sender::new(exchange.admitted.clone()) }
    }

    /// Runs until the caller may no longer listen, or gives the reason why it could not start.
    pub async fn run(&self) -> Option<Error> {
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
        let (mut backoff, mut stage) = (FIRST_BACKOFF, Stage::New);
        loop {
            let (mut admitted, began) = (self.admitted.subscribe(), Instant::now());
            let line = Line::new(&admitted.borrow().offer, &self.exchange.headers);
            let replaced = async {
                admitted.wait_for(|it| !Arc::ptr_eq(&it.offer.upstream, &line.upstream)).await.map(drop).ok()
            };
            let pumped = tokio::select! {
                pumped = self.pump(&line, &mut stage) => pumped,
                _ = replaced => {
                    stage = if stage == Stage::New { Stage::New } else { Stage::Broken };
                    continue;
                }
            };
            match pumped {
                Ok(()) => continue,
                Err(error) if stage == Stage::New && self.exchange.era == Era::Modern => return error,
                // Many servers end an idle stream now and then.
                Err(Error::Unanswered) => {}
                Err(_) => stage = Stage::Broken,
            }
            self.exchange.outlet.begin().await;
            backoff =
                if began.elapsed() > MAX_BACKOFF { FIRST_BACKOFF } else { MAX_BACKOFF.min(2 * backoff) };
            sleep(backoff.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
    }

    /// Passes on what one stream of the upstream's says. It ends well when the client wants another.
    async fn pump(&self, line: &Line, stage: &mut Stage) -> Result<(), Error> {
        let terms = Terms::starting_now(true, line.max_bytes, OPEN_TIMEOUT);
        let agreement = terms.bound(self.channel.ready(line)).await??;
        if agreement.era == Era::Modern {
            return self.pump_subscription(line, terms, stage).await;
        }
        // Some servers send a stream's head only with its first event.
        let mut opening = pin!(self.channel.stream(line, &agreement));
        let opened = timeout(HEAD_PATIENCE, &mut opening).await.ok().transpose()?;
        let capabilities = &agreement.description["capabilities"];
        let acknowledgement =
            self.interests.acknowledgement(&self.channel.wishes.borrow().uris, capabilities);
        self.begin(acknowledgement, stage).await;
        let messages = match opened {
            Some(messages) => messages,
            None => opening.await?,
        };
        // The relay may still have news of its own.
        let Some(mut messages) = messages else { return std::future::pending().await };
        loop {
            match Said::of(messages.next().await?.ok_or(Error::Unanswered)?) {
                Said::Notification(notification) => self.pass_on(notification).await,
                Said::Question(question) if self.exchange.can_be_asked() && self.owns_session() => {
                    self.exchange.relay_question(&question).await
                }
                Said::Question(question) => agreement.tell(line, declined(&question)).await?,
                Said::Answer(_) => {}
            }
        }
    }

    async fn pump_subscription(&self, line: &Line, terms: Terms, stage: &mut Stage) -> Result<(), Error> {
        let mut wishes = self.channel.wishes.subscribe();
        let uris = wishes.borrow_and_update().uris.clone();
        let mut reply = terms.bound(self.channel.send(line, &self.interests.request(&uris))).await??;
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
                    self.exchange.session.as_ref().map(|session| session.watched.send_replace(uris.clone()));
                    self.begin(it, stage).await;
                }
                Said::Notification(notification) => self.pass_on(notification).await,
                Said::Question(question) => reply.decline(&question).await?,
            }
        }
    }

    async fn begin(&self, acknowledgement: Value, stage: &mut Stage) {
        match (std::mem::replace(stage, Stage::Open), self.exchange.era) {
            (Stage::New, Era::Modern) => self.pass_on(acknowledgement).await,
            (Stage::New, Era::Legacy) => self.exchange.outlet.begin().await,
            // Anything may have changed while the upstream was away.
            (Stage::Broken, _) => self.announce_changes(false).await,
            (Stage::Open, _) => {}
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
        // Some servers tell every session of every update. One may also be of a part of what was subscribed to.
        let is_unwanted =
            message["method"] == "notifications/resources/updated" && self.exchange.era == Era::Modern && {
                let updated = message["params"]["uri"].as_str().unwrap_or_default();
                !self.channel.wishes.borrow().uris.iter().any(|uri| updated.starts_with(uri))
            };
        if !is_unwanted
            && self.exchange.may_hear(&admitted, &message).await
            && self.owns_session()
            && self.interests.adopt(&mut message, &admitted.caller)
        {
            self.exchange.outlet.send(&message).await;
        }
    }
}
