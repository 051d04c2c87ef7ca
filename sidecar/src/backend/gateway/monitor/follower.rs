//! Fetches a member's lists, listens for changes to them, and retries while the member is down.

use std::{future::pending, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use outrigger_catalog::{
    gateway::{Items, Offer},
    mcp::{McpRequest, apps},
};
use outrigger_crds::MemberState;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{Link, Status, failures::Failures, reservation::ListReservation};
use crate::{
    backend::{
        List,
        mcp::{Endpoint, Error, Incoming, Responses, UpstreamSession, each_item},
    },
    upstream,
};

const HEARTBEAT: Duration = Duration::from_secs(10);
/// A list that has only just failed is asked for sooner, since its server may be starting.
const EARLY_RETRY: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);
/// The lists are refetched this often, since not every MCP upstream announces its changes.
const RENEW: Duration = Duration::from_secs(5 * 60);
/// The bounds of the retry backoff, which grows with the length of the outage.
const RETRY: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));

pub struct Follower {
    link: Arc<Link>,
    status: watch::Sender<Status>,
    reservation: ListReservation,
    failures: Failures,
}

impl Follower {
    pub fn new(link: Arc<Link>, status: watch::Sender<Status>) -> Self {
        let reservation = ListReservation::of(link.shared.listed_bytes.clone());
        Self { link, status, reservation, failures: Failures::default() }
    }

    pub async fn run(mut self, retry_now: Arc<Notify>) {
        loop {
            let outcome = self.follow().await;
            if let Err(error) = &outcome {
                self.failures = Failures::default();
                self.update(|status| status.fail(error, Instant::now()));
            }
            let down_for = self.status.borrow().down_since.map_or(Duration::ZERO, |since| since.elapsed());
            sleep(RETRY.0).await;
            timeout((down_for / 8).min(RETRY.1), retry_now.notified()).await.ok();
        }
    }

    /// Returns `Ok` after `RENEW`, or when the change stream ends, as when one of the member's pods stops.
    async fn follow(&mut self) -> Result<(), Error> {
        let (endpoint, began) = (self.link.for_itself()?, Instant::now());
        let session = UpstreamSession::modern(&endpoint, &apps::hello());
        // Open the stream before fetching the lists, so that no change in between is missed.
        let mut changes = in_time(listen(&session, &endpoint)).await?;
        let mut is_stale = true;
        while began.elapsed() < RENEW {
            self.refresh(&session, &endpoint, is_stale).await?;
            let pause = if self.failures.any_within(HEARTBEAT) { EARLY_RETRY } else { HEARTBEAT };
            is_stale = match timeout(pause, next_change(changes.as_mut())).await {
                Ok(None) => break,
                Ok(Some(())) => {
                    // Debounce, since one edit often causes a notification for each list.
                    let drain = async { while next_change(changes.as_mut()).await.is_some() {} };
                    timeout(RETRY.0, drain).await.ok();
                    true
                }
                Err(_) => changes.is_none(),
            };
        }
        Ok(())
    }

    /// Checks that the member answers, and fetches the lists that are due, side by side. Each is offered as it
    /// arrives. The member itself fails only if it refuses the gateway, or if none of its lists works.
    async fn refresh(
        &mut self,
        session: &UpstreamSession,
        endpoint: &Endpoint,
        is_stale: bool,
    ) -> Result<(), Error> {
        let discovered = in_time(discover(session, endpoint)).await?;
        let (link, began, mut last_error) = (self.link.clone(), Instant::now(), None);
        let due = List::ALL.into_iter().filter(|list| self.failures.is_due(*list, is_stale, began));
        let mut fetches =
            FuturesUnordered::from_iter(due.map(|list| fetch(session, endpoint, &link.prefix, list)));
        let mut newly_failed = Vec::new();
        while let Some((list, items, ended)) = fetches.next().await {
            if matches!(ended, Err(Error::Denied(_))) {
                return ended;
            }
            let (offer, now, has_items) = (self.offer(&discovered), Instant::now(), !items.is_empty());
            // The last whole list is better than the start of a new one, until it is too old.
            let has_better = offer[list].is_whole && !self.failures.has_expired(list, now);
            let is_wanted = ended.is_ok() || (has_items && !has_better);
            let stored = if is_wanted { self.accept(offer.with(list, items)) } else { Ok(()) };
            let is_lost = !has_items || stored.is_err();
            let Err(error) = stored.and(ended) else {
                self.failures.remove(list);
                continue;
            };
            newly_failed.extend((!self.failures.has(list)).then(|| (list, error.to_string())));
            self.failures.add(list, error.to_string(), is_lost, now - began, now);
            last_error = Some(error);
        }
        if let Some(error) = last_error.filter(|_| List::ALL.into_iter().all(|it| self.failures.is_lost(it)))
        {
            return Err(error);
        }
        for (list, why) in newly_failed {
            tracing::warn!(member = link.member, "the member's {} fails: {why}", list.method());
        }
        let mut offer = self.offer(&discovered);
        for list in List::ALL {
            if self.failures.is_lost(list) && self.failures.has_expired(list, Instant::now()) {
                offer = offer.with(list, Items::default());
            }
        }
        self.accept(offer)?;
        let failure = self.failures.message();
        self.update(|status| (status.state, status.failure) = (MemberState::Ready, failure));
        Ok(())
    }

    fn offer(&self, discovered: &Value) -> Offer {
        Offer::new(discovered, self.status.borrow().offer.as_deref())
    }

    fn accept(&mut self, offer: Offer) -> Result<(), Error> {
        self.reservation.resize(offer.bytes())?;
        self.update(|status| status.succeed(offer));
        Ok(())
    }

    fn update(&mut self, change: impl FnOnce(&mut Status)) {
        let before = self.status.borrow().clone();
        self.status.send_modify(change);
        let (now, member) = (self.status.borrow().clone(), self.link.member.as_str());
        match (now.state != before.state, &now.failure) {
            (true, Some(why)) if now.state != MemberState::Ready => {
                tracing::warn!(member, "the member is {}: {why}", now.state)
            }
            (true, _) => tracing::info!(member, "the member is {}", now.state),
            (false, _) => {}
        }
        if now.offer.is_none() {
            self.reservation.resize(0).ok();
        }
        if now.offer.as_ref().map(Arc::as_ptr) != before.offer.as_ref().map(Arc::as_ptr) {
            (self.link.shared.on_change)();
        }
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(PATIENCE, work).await.map_err(|_| upstream::Error::TimedOut(PATIENCE))?
}

async fn discover(session: &UpstreamSession, endpoint: &Endpoint) -> Result<Value, Error> {
    let request = McpRequest::new("server/discover", json!({}));
    session.send(endpoint, &request).await?.result("server/discover").await
}

/// Reads `list`, and returns it with what was read and how that ended.
async fn fetch(
    session: &UpstreamSession,
    endpoint: &Endpoint,
    prefix: &str,
    list: List,
) -> (List, Items, Result<(), Error>) {
    let mut items = Items::default();
    let ended = each_item(session, endpoint, list, |definition| items.add(list, prefix, definition)).await;
    (list, items.finish(ended.is_ok()), ended)
}

/// Opens the member's stream of list changes, or returns `None` if its MCP upstream has no such stream.
async fn listen(session: &UpstreamSession, endpoint: &Endpoint) -> Result<Option<Responses>, Error> {
    let lists = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
    session.listen(endpoint, lists).await
}

async fn next_change(changes: Option<&mut Responses>) -> Option<()> {
    let Some(changes) = changes else { return pending().await };
    matches!(changes.next().await, Ok(Incoming::Notification(_))).then_some(())
}
