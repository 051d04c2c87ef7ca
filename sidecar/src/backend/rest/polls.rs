//! Polls each subscribed resource once for all its listeners.
//!
//! There is no background task: whichever listener is due does the read. So polling stops once the listeners'
//! streams have closed, even if their sessions remain.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::join_all;
use outrigger_catalog::relay::NotificationFilter;
use parking_lot::Mutex;
use rmcp::model::{ErrorData, ResourceUpdatedNotification, ResourceUpdatedNotificationParam};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Rest, call::SharingKey, resources::ResourceRead};
use crate::backend::{Context, SessionState, Target};

/// A template matches unlimited URIs, and each polled URI adds load on the upstream.
const MAX_POLLED: usize = 256;

/// How long a subscription waits for the baseline content, against which changes are detected.
const PRIME_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Polls(Mutex<HashMap<(String, SharingKey), Arc<Poll>>>);

#[derive(Default)]
struct Poll(tokio::sync::Mutex<Option<Reading>>);

#[derive(Clone, Copy)]
struct Reading {
    /// A digest of the last content that could be read.
    content: Option<u64>,
    next_at: Instant,
}

/// A digest of the content that a client is assumed to know, by URI. It survives between a session's streams.
#[derive(Default)]
struct Known(Mutex<HashMap<String, u64>>);

impl Polls {
    fn join(&self, key: (String, SharingKey)) -> Result<Arc<Poll>, String> {
        let mut polls = self.0.lock();
        if polls.len() >= MAX_POLLED {
            polls.retain(|_, poll| Arc::strong_count(poll) > 1);
        }
        if polls.len() >= MAX_POLLED && !polls.contains_key(&key) {
            return Err(format!("at most {MAX_POLLED} URIs are polled at once"));
        }
        Ok(polls.entry(key).or_default().clone())
    }
}

impl Poll {
    /// The latest reading. If it is older than `every`, calls `read` with the previous digest for a new one.
    async fn newest<F>(&self, every: Duration, read: impl FnOnce(Option<u64>) -> F) -> Reading
    where
        F: Future<Output = Option<u64>>,
    {
        let mut last = self.0.lock().await;
        if let Some(fresh) = last.filter(|last| Instant::now() < last.next_at) {
            return fresh;
        }
        let before = last.and_then(|last| last.content);
        let content = read(before).await.or(before);
        *last.insert(Reading { content, next_at: Instant::now() + every })
    }
}

impl Rest {
    pub(super) async fn follow_subscriptions(
        &self,
        filter: &NotificationFilter,
        context: Context<'_>,
    ) -> String {
        let Some(session) = context.session else { return "there is no session".into() };
        let mut subscriptions = session.subscriptions();
        let uris = subscriptions.borrow().clone();
        let mut polled = uris.iter().filter_map(|uri| self.polled(uri, context));
        let full = polled.find_map(|(read, _)| self.polls.join(read.poll_key(context)).err());
        if let Some(full) = full.filter(|_| !filter.is_session()) {
            return full;
        }
        let capabilities = json!({"tools": {}, "resources": {"subscribe": true}});
        context.peer.notify(filter.acknowledgement(&uris, &capabilities)).await;
        loop {
            let uris = subscriptions.borrow_and_update().clone();
            let polled = uris.iter().filter_map(|uri| self.polled(uri, context));
            let following = join_all(polled.map(|(read, every)| read.follow(every, session, context)));
            tokio::select! {
                _ = subscriptions.changed() => {}
                _ = following, if uris.iter().any(|uri| self.polled(uri, context).is_some()) => {}
            }
        }
    }

    /// The resource at `uri` with its interval, if it is polled and still granted.
    fn polled(&self, uri: &str, context: Context<'_>) -> Option<(ResourceRead<'_>, Duration)> {
        let mut read = ResourceRead::find(self, uri).filter(|read| read.is_granted(context.caller))?;
        read.check_variables().ok()?;
        read.resource.poll.map(|every| (read, every))
    }
}

impl ResourceRead<'_> {
    /// Subscribes, and reads the baseline content before returning so that later changes are noticed.
    pub(super) async fn subscribe(&self, context: Context<'_>) -> Result<(), ErrorData> {
        let no_session =
            "subscriptions need a session, which a connection opens only if a resource has `poll`";
        let session = context.session.ok_or_else(|| ErrorData::invalid_request(no_session, None))?;
        session.check_room(&self.uri)?;
        let mut content = None;
        if let Some(every) = self.resource.poll {
            let joined = self.rest.polls.join(self.poll_key(context));
            let poll = joined.map_err(|full| ErrorData::internal_error(full, None))?;
            let reading = timeout(PRIME_TIMEOUT, self.reading(&poll, every, context)).await;
            content = reading.ok().and_then(|reading| reading.content);
        }
        let known = session.extension(Known::default);
        let mut known = known.0.lock();
        known.retain(|uri, _| session.subscriptions().borrow().contains(uri));
        if let Some(content) = content {
            known.entry(self.uri.clone()).or_insert(content);
        }
        session.subscribe(&self.uri)
    }

    async fn follow(self, every: Duration, session: &SessionState, context: Context<'_>) {
        let known = session.extension(Known::default);
        let poll = loop {
            match self.rest.polls.join(self.poll_key(context)) {
                Ok(poll) => break poll,
                Err(_) => sleep(every).await,
            }
        };
        loop {
            let Reading { content, next_at } = self.reading(&poll, every, context).await;
            let before = known.0.lock().get(&self.uri).copied();
            if before.zip(content).is_some_and(|(before, now)| before != now) {
                let update =
                    ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(&self.uri));
                context.peer.notify(json!(update)).await;
            }
            known.0.lock().extend(content.map(|content| (self.uri.clone(), content)));
            sleep_until(next_at).await;
        }
    }

    async fn reading(&self, poll: &Poll, every: Duration, context: Context<'_>) -> Reading {
        let read = |before| async move {
            let content = Box::pin(self.poll(context)).await;
            if content.is_some() && content != before {
                // Clear the cache, so that a notified listener does not read the old content.
                self.rest.cache.clear();
            }
            content
        };
        poll.newest(every, read).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn listeners_share_one_read_in_each_interval_and_a_failure_changes_nothing() {
        let (poll, every) = (Poll::default(), Duration::from_secs(10));
        let newest = |content| poll.newest(every, move |_| async move { content });
        assert_eq!(newest(Some(1)).await.content, Some(1));
        sleep(every / 2).await;
        assert_eq!(newest(Some(2)).await.content, Some(1));
        sleep(every / 2).await;
        assert_eq!(newest(None).await.content, Some(1));
        sleep(every).await;
        assert_eq!(newest(Some(3)).await.content, Some(3));
    }

    #[test]
    fn only_uris_with_a_listener_count_against_the_limit() {
        let polls = Polls::default();
        let join = |uri: &str| polls.join((uri.into(), SharingKey::default()));
        let mut held: Vec<_> = (0..MAX_POLLED).map(|n| join(&n.to_string()).unwrap()).collect();
        assert!(join("new").is_err() && join("7").is_ok());
        held.pop();
        assert!(join("new").is_ok());
    }
}
