//! The result of the handshake with the upstream: its protocol era, capabilities and session, if any.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use http::{HeaderMap, Method};
use outrigger_catalog::mcp::{Era, SESSION_ID};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use url::Url;

use super::{Endpoint, Error};
use crate::upstream::Upstream;

/// The timeout for fire-and-forget messages, such as a cancellation or a session's DELETE.
pub const PARTING_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Handshake {
    pub era: Era,
    /// The result of `initialize` or of `server/discover`.
    pub description: Value,
    /// The protocol version header, and the session id header if the upstream issued one.
    pub headers: HeaderMap,
    /// Set once a legacy upstream has been sent `initialized` and the client's subscriptions.
    pub completed: OnceCell<()>,
    url: Url,
    /// The client and headers for ending the session. It is weak, so a replaced credential is never sent.
    parting: Mutex<(Weak<Upstream>, HeaderMap)>,
}

impl Handshake {
    pub fn new(endpoint: &Endpoint, era: Era, description: Value, headers: HeaderMap) -> Self {
        let parting = Mutex::new((Arc::downgrade(&endpoint.upstream), endpoint.headers.clone()));
        let url = endpoint.upstream.settings.url.clone();
        Self { era, description, headers, completed: OnceCell::new(), url, parting }
    }

    /// Whether the handshake is valid for `endpoint`: it survives a new credential, but not a new URL.
    pub fn carries_over_to(&self, endpoint: &Endpoint) -> bool {
        let holds = self.url == endpoint.upstream.settings.url;
        if holds && self.has_session() {
            self.parting.lock().0 = Arc::downgrade(&endpoint.upstream);
        }
        holds
    }

    pub fn has_session(&self) -> bool {
        self.headers.contains_key(SESSION_ID)
    }

    /// Sends a notification, or an answer to something that the upstream asked.
    pub async fn tell(&self, endpoint: &Endpoint, message: Value) -> Result<(), Error> {
        endpoint.send(Method::POST, self.headers.clone(), Some(message), false).await.map(drop)
    }

    /// The request that ends the upstream's session, or `None` if there is none or it was already ended.
    pub fn end(&self) -> Option<impl Future<Output = ()> + use<>> {
        let (upstream, headers) = self.has_session().then(|| std::mem::take(&mut *self.parting.lock()))?;
        let (endpoint, own) =
            (Endpoint { upstream: upstream.upgrade()?, headers, max_bytes: 0 }, self.headers.clone());
        Some(async move {
            timeout(PARTING_TIMEOUT, endpoint.send(Method::DELETE, own, None, false)).await.ok();
        })
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        if let (Some(end), Ok(runtime)) = (self.end(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(end);
        }
    }
}
