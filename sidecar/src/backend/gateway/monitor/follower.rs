//! Fetches a member's lists, listens for changes to them, and retries while the member is down.

use std::{future::pending, sync::Arc, time::Duration};

use outrigger_catalog::{gateway::Offer, mcp::McpRequest};
use outrigger_crds::MemberState;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{Link, Status, reservation::ListReservation};
use crate::{
    backend::{
        List,
        mcp::{Endpoint, Error, Incoming, Responses, UpstreamSession, each_item},
    },
    upstream,
};

const HEARTBEAT: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(10);
/// The lists are refetched this often, since not every MCP upstream announces its changes.
const RENEW: Duration = Duration::from_secs(5 * 60);
/// The bounds of the retry backoff, which grows with the length of the outage.
const RETRY: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));

pub struct Follower {
    link: Arc<Link>,
    status: watch::Sender<Status>,
    reservation: ListReservation,
}

impl Follower {
    pub fn new(link: Arc<Link>, status: watch::Sender<Status>) -> Self {
        Self { reservation: ListReservation::of(link.shared.listed_bytes.clone()), link, status }
    }

    pub async fn run(mut self, retry_now: Arc<Notify>) {
        loop {
            let outcome = self.follow().await;
            if let Err(error) = &outcome {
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
        let session = UpstreamSession::modern(&endpoint, &json!({}));
        // Open the stream before fetching the lists, so that no change in between is missed.
        let mut changes = in_time(listen(&session, &endpoint)).await?;
        let mut is_stale = true;
        while began.elapsed() < RENEW {
            if is_stale {
                let offer = in_time(self.list(&session, &endpoint)).await?;
                self.accept(offer)?;
            } else {
                in_time(discover(&session, &endpoint)).await?;
            }
            is_stale = match timeout(HEARTBEAT, next_change(changes.as_mut())).await {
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

    async fn list(&self, session: &UpstreamSession, endpoint: &Endpoint) -> Result<Offer, Error> {
        let (mut offer, prefix) = (Offer::new(&discover(session, endpoint).await?), &self.link.prefix);
        each_item(session, endpoint, List::Tools, |tool| offer.add_tool(prefix, tool)).await?;
        each_item(session, endpoint, List::Prompts, |prompt| offer.add_prompt(prefix, prompt)).await?;
        for list in [List::Resources, List::Templates] {
            each_item(session, endpoint, list, |resource| offer.add_resource(prefix, resource)).await?;
        }
        Ok(offer)
    }

    fn accept(&mut self, offer: Offer) -> Result<(), Error> {
        self.reservation.resize(offer.bytes)?;
        self.update(|status| {
            let same = status.offer.take().filter(|known| known.digest == offer.digest);
            let offer = Some(same.unwrap_or_else(|| offer.into()));
            *status = Status { state: MemberState::Ready, offer, ..Status::default() };
        });
        Ok(())
    }

    fn update(&mut self, change: impl FnOnce(&mut Status)) {
        let before = self.status.borrow().clone();
        self.status.send_modify(change);
        let (now, member) = (self.status.borrow().clone(), self.link.member.as_str());
        match (now.state != before.state, &now.failure) {
            (true, Some(why)) => tracing::warn!(member, "the member is {}: {why}", now.state),
            (true, None) => tracing::info!(member, "the member is {}", now.state),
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

/// Opens the member's stream of list changes, or returns `None` if its MCP upstream has no such stream.
async fn listen(session: &UpstreamSession, endpoint: &Endpoint) -> Result<Option<Responses>, Error> {
    let lists = json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true});
    session.listen(endpoint, lists).await
}

async fn next_change(changes: Option<&mut Responses>) -> Option<()> {
    let Some(changes) = changes else { return pending().await };
    matches!(changes.next().await, Ok(Incoming::Notification(_))).then_some(())
}
