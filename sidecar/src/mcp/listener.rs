//! Tells one client when its lists or its subscribed resources change.
//!
//! A listener outlives the request that began it, so it is admitted anew before each notification.
//! A revoked key or grant silences it at once.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use http::{HeaderMap, header};
use outrigger_catalog::access::Caller;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ResourceListChangedNotification, ResourceUpdatedNotification, ResourceUpdatedNotificationParam,
        ServerNotification, ToolListChangedNotification,
    },
    service::{Peer, SubscriptionSink},
};
use tokio::sync::watch;

use super::polls::{Feed, Polls};
use crate::{
    admission::{Admitted, Visit},
    offer::ListDigests,
    state::Sidecar,
};

pub const MAX_SUBSCRIPTIONS: usize = 64;
const MAX_URI_BYTES: usize = 2048;

/// How soon an expired token is noticed when nothing else happens.
pub const RECHECK: Duration = Duration::from_secs(30);

/// What a client wants to hear, as its requests have left it.
#[derive(Clone, Default)]
pub struct Interest(watch::Sender<Wanted>);

#[derive(Clone, Default)]
struct Wanted {
    /// The newest `Authorization`, since tokens are renewed within a session.
    credential: HeaderMap,
    uris: BTreeSet<String>,
    /// How many streams are open, once there has been one.
    streams: Option<usize>,
}

/// Stands for an open stream.
pub struct Connected(Interest);

impl Interest {
    pub fn renew(&self, headers: &HeaderMap) {
        let credential =
            headers.get(header::AUTHORIZATION).map(|value| (header::AUTHORIZATION, value.clone()));
        let credential = HeaderMap::from_iter(credential);
        self.0.send_if_modified(|wanted| {
            std::mem::replace(&mut wanted.credential, credential) != wanted.credential
        });
    }

    pub fn connect(&self) -> Connected {
        self.0.send_modify(|wanted| *wanted.streams.get_or_insert(0) += 1);
        Connected(self.clone())
    }

    pub(super) fn subscribe(&self, uri: &str) -> Result<(), ErrorData> {
        let mut fits = Ok(());
        self.0.send_if_modified(|wanted| {
            fits = check_subscription(&wanted.uris, uri);
            fits.is_ok() && wanted.uris.insert(uri.to_owned())
        });
        fits.map_err(|limit| ErrorData::invalid_params(limit, None))
    }

    pub(super) fn unsubscribe(&self, uri: &str) {
        self.0.send_if_modified(|wanted| wanted.uris.remove(uri));
    }
}

/// Whether a client that is subscribed to `held` may add `uri`.
pub fn check_subscription(held: &BTreeSet<String>, uri: &str) -> Result<(), String> {
    let fits = uri.len() <= MAX_URI_BYTES && (held.len() < MAX_SUBSCRIPTIONS || held.contains(uri));
    let limit =
        || format!("a client may subscribe to {MAX_SUBSCRIPTIONS} URIs of up to {MAX_URI_BYTES} bytes");
    fits.then_some(()).ok_or_else(limit)
}

impl Drop for Connected {
    fn drop(&mut self) {
        self.0.0.send_modify(|wanted| wanted.streams = wanted.streams.map(|streams| streams - 1));
    }
}

pub enum Sink {
    Session(Peer<RoleServer>),
    /// It passes on only the kinds of notification that the client asked for.
    Subscription(SubscriptionSink),
}

pub struct Listener {
    sidecar: Arc<Sidecar>,
    local: Option<Arc<Caller>>,
    interest: Interest,
    sink: Sink,
    feeds: HashMap<String, Feed>,
    /// What the client is taken to know. It is kept while a session has no stream.
    known_lists: Option<ListDigests>,
    known_content: HashMap<String, u64>,
}

impl Listener {
    pub fn new(sidecar: Arc<Sidecar>, local: Option<Arc<Caller>>, interest: Interest, sink: Sink) -> Self {
        Self {
            sidecar,
            local,
            interest,
            sink,
            feeds: HashMap::new(),
            known_lists: None,
            known_content: HashMap::new(),
        }
    }

    pub async fn run(mut self) {
        let (mut states, mut wants) = (self.sidecar.states.subscribe(), self.interest.0.subscribe());
        loop {
            let wanted = wants.borrow_and_update().clone();
            let mut visit = Visit::new(states.borrow_and_update().clone(), &wanted.credential, None);
            let admitted = match self.local.clone() {
                Some(caller) => visit.admit_as(caller),
                None => visit.admit(&wanted.credential).await,
            };
            match admitted {
                Ok(admitted) if wanted.streams != Some(0) => {
                    for notification in self.news(&admitted, &wanted.uris) {
                        self.send(notification).await;
                    }
                }
                Err(_) if matches!(self.sink, Sink::Subscription(_)) => return,
                // A session may come back, with a new stream or a new token.
                _ => self.feeds.clear(),
            }
            let mut changes: FuturesUnordered<_> = self.feeds.values_mut().map(Feed::changed).collect();
            tokio::select! {
                _ = states.changed() => {}
                _ = wants.changed() => {}
                Some(_) = changes.next() => {}
                () = tokio::time::sleep(RECHECK) => {}
            }
        }
    }

    fn news(&mut self, admitted: &Admitted, uris: &BTreeSet<String>) -> Vec<ServerNotification> {
        let mut news = Vec::new();
        let lists = admitted.offer.list_digests(&admitted.caller);
        let known = self.known_lists.replace(lists).unwrap_or(lists);
        news.extend((known.tools != lists.tools).then(|| ToolListChangedNotification::default().into()));
        news.extend(
            (known.resources != lists.resources).then(|| ResourceListChangedNotification::default().into()),
        );

        let polled = uris
            .iter()
            .filter(|uri| admitted.resource(uri).is_ok_and(|(resource, _)| resource.poll.is_some()));
        self.feeds =
            polled.filter_map(|uri| Some((uri.clone(), Polls::follow(&self.sidecar, uri)?))).collect();
        self.known_content.retain(|uri, _| uris.contains(uri));
        for (uri, feed) in &mut self.feeds {
            let Some(content) = *feed.borrow_and_update() else { continue };
            if self.known_content.insert(uri.clone(), content).is_some_and(|known| known != content) {
                news.push(
                    ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into(),
                );
            }
        }
        news
    }

    /// A client that has gone is noticed by whoever runs this listener.
    async fn send(&self, notification: ServerNotification) {
        match &self.sink {
            Sink::Session(peer) => drop(peer.send_notification(notification).await),
            Sink::Subscription(sink) => drop(sink.send(notification).await),
        }
    }
}
