//! Polls each subscribed resource once for all its listeners, and only while it has any.

use std::{collections::HashMap, sync::Arc, time::Duration};

use outrigger_catalog::response::Content;
use parking_lot::Mutex;
use rmcp::{ErrorData, model::ErrorCode};
use tokio::{sync::watch, time};

use super::resources::Read;
use crate::{offer::digest, state::Sidecar};

/// Templates have endless URIs, and each one polled is load on the upstream.
const MAX_POLLED: usize = 256;

/// How long a subscription waits for the content against which changes are measured.
const PRIME_TIMEOUT: Duration = Duration::from_secs(2);

/// A digest of a resource's content, once it has been read. Only the newest is kept, so a slow
/// listener costs nothing.
pub type Feed = watch::Receiver<Option<u64>>;

#[derive(Default)]
pub struct Polls(Mutex<HashMap<String, watch::Sender<Option<u64>>>>);

impl Polls {
    pub(super) fn follow(sidecar: &Arc<Sidecar>, uri: &str) -> Option<Feed> {
        let mut polls = sidecar.polls.0.lock();
        if let Some(running) = polls.get(uri) {
            return Some(running.subscribe());
        }
        (polls.len() < MAX_POLLED).then(|| {
            let (sender, feed) = watch::channel(None);
            polls.insert(uri.to_owned(), sender.clone());
            tokio::spawn(poll(sidecar.clone(), uri.to_owned(), sender));
            feed
        })
    }

    pub(super) fn check_room(&self, uri: &str) -> Result<(), ErrorData> {
        let polls = self.0.lock();
        if polls.len() < MAX_POLLED || polls.contains_key(uri) { Ok(()) } else { Err(full()) }
    }

    /// Waits until any later change of `uri` will be noticed.
    pub(super) async fn primed(sidecar: &Arc<Sidecar>, uri: &str) -> Result<(), ErrorData> {
        let mut feed = Self::follow(sidecar, uri).ok_or_else(full)?;
        time::timeout(PRIME_TIMEOUT, feed.wait_for(Option::is_some)).await.ok();
        Ok(())
    }
}

fn full() -> ErrorData {
    ErrorData::internal_error(format!("at most {MAX_POLLED} URIs are polled at once"), None)
}

async fn poll(sidecar: Arc<Sidecar>, uri: String, sender: watch::Sender<Option<u64>>) {
    loop {
        tokio::select! {
            () = sender.closed() => {}
            () = async { loop { time::sleep(look(&sidecar, &uri, &sender).await).await } } => {}
        }
        // Someone may have joined since the last listener left.
        let mut polls = sidecar.polls.0.lock();
        if sender.is_closed() {
            polls.remove(&uri);
            return;
        }
    }
}

/// Reads `uri` once, and gives the time until the next read.
async fn look(sidecar: &Sidecar, uri: &str, sender: &watch::Sender<Option<u64>>) -> Duration {
    let state = sidecar.state();
    let found = state.offer.as_deref().and_then(|offer| Some((offer, offer.catalog.resource(uri)?)));
    let Some((offer, (resource, variables))) = found else { return PRIME_TIMEOUT };
    let content = match (Read { offer, sandbox: &sidecar.sandbox, resource, uri, variables }).run(None).await
    {
        Ok(outcome) => Some(match outcome.content {
            Content::Text { text, .. } => digest([text]),
            Content::Binary { bytes, .. } => digest([bytes]),
        }),
        // Being gone is a change. A failure to look is not.
        Err(error) => (error.code == ErrorCode::RESOURCE_NOT_FOUND).then_some(0),
    };
    if content.is_some() && *sender.borrow() != content {
        // A listener's next read must not find what came before.
        sidecar.state().offer.as_ref().inspect(|offer| offer.cache.clear());
        sender.send_replace(content);
    }
    resource.poll.unwrap_or(PRIME_TIMEOUT)
}
