//! The state that backends keep for a client's session, or for a `subscriptions/listen` request.

use std::{collections::BTreeSet, sync::Arc};

use http::Extensions;
use parking_lot::Mutex;
use rmcp::model::ErrorData;
use serde_json::Value;
use tokio::sync::watch;

const MAX_URI_BYTES: usize = 2048;

#[derive(Default)]
pub struct SessionState {
    /// The client's `initialize` parameters.
    pub hello: Value,
    uris: watch::Sender<BTreeSet<String>>,
    extensions: Mutex<Extensions>,
}

impl SessionState {
    pub const MAX_SUBSCRIPTIONS: usize = 64;

    pub fn new(hello: Value) -> Self {
        Self { hello, ..Self::default() }
    }

    /// A backend's own state, which lasts as long as the session and so outlives reloads.
    pub fn extension<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        self.extensions.lock().get_or_insert_with(|| Arc::new(make())).clone()
    }

    pub fn subscriptions(&self) -> watch::Receiver<BTreeSet<String>> {
        self.uris.subscribe()
    }

    pub fn check_room(&self, uri: &str) -> Result<(), ErrorData> {
        check_room(&self.uris.borrow(), uri)
    }

    pub fn subscribe(&self, uri: &str) -> Result<(), ErrorData> {
        let mut room = Ok(());
        self.uris.send_if_modified(|uris| {
            room = check_room(uris, uri);
            room.is_ok() && uris.insert(uri.to_owned())
        });
        room
    }

    pub fn unsubscribe(&self, uri: &str) {
        self.uris.send_if_modified(|uris| uris.remove(uri));
    }
}

fn check_room(uris: &BTreeSet<String>, uri: &str) -> Result<(), ErrorData> {
    let most = SessionState::MAX_SUBSCRIPTIONS;
    if uri.len() <= MAX_URI_BYTES && (uris.len() < most || uris.contains(uri)) {
        return Ok(());
    }
    let limit = format!("a client may subscribe to {most} URIs of up to {MAX_URI_BYTES} bytes");
    Err(ErrorData::invalid_params(limit, None))
}
