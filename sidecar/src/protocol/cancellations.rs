//! Routes `notifications/cancelled` to the call that it cancels.
//!
//! Request ids are unique only per client, and clients may share a credential. So outside a session a call is
//! keyed by its caller, address and id, and is not cancelled if several calls have that key.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::pipeline::Admitted;

#[derive(Default)]
pub struct Cancellations {
    calls: Mutex<HashMap<u64, Arc<Notify>>>,
    hasher: RandomState,
}

/// The scope within which a request id is unique.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Caller(&'a Admitted),
    Session(&'a str),
}

pub struct Registered<'a> {
    all: &'a Cancellations,
    key: u64,
    cancel: Option<Arc<Notify>>,
}

/// The reference count when exactly one call has a key: the map's reference plus the call's.
const SOLE: usize = 2;

impl Cancellations {
    pub fn register(&self, scope: Scope<'_>, id: &Value) -> Registered<'_> {
        let key = self.key(scope, id);
        Registered { all: self, key, cancel: Some(self.calls.lock().entry(key).or_default().clone()) }
    }

    pub fn cancel(&self, scope: Scope<'_>, id: &Value) {
        let is_anyone = matches!(scope, Scope::Caller(admitted) if admitted.caller.is_anonymous());
        let calls = self.calls.lock();
        let call = calls.get(&self.key(scope, id)).filter(|_| !is_anyone);
        call.filter(|call| Arc::strong_count(call) == SOLE).inspect(|call| call.notify_one());
    }

    fn key(&self, scope: Scope<'_>, id: &Value) -> u64 {
        match scope {
            Scope::Caller(Admitted { inbound, caller, .. }) => {
                self.hasher.hash_one((&inbound.pipeline.id, caller.id(), inbound.address(), id))
            }
            Scope::Session(session) => self.hasher.hash_one((session, id)),
        }
    }
}

impl Registered<'_> {
    pub async fn cancelled(&self) {
        if let Some(cancel) = &self.cancel {
            cancel.notified().await;
        }
    }
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        // The reference count only changes under the lock.
        let mut calls = self.all.calls.lock();
        if self.cancel.take().is_some_and(|cancel| Arc::strong_count(&cancel) == SOLE) {
            calls.remove(&self.key);
        }
    }
}
