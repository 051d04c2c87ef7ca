//! Lets `notifications/cancelled` find a call that belongs to no session.
//!
//! Request ids are unique only within one client, and several may share a credential. So a call is
//! known by its caller, address and id, and is left alone if that describes more than one.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::Notify;

use crate::admission::Admitted;

#[derive(Default)]
pub struct Cancellations {
    calls: Mutex<HashMap<u64, Arc<Notify>>>,
    hasher: RandomState,
}

pub struct Registered<'a> {
    all: &'a Cancellations,
    key: u64,
    cancel: Option<Arc<Notify>>,
}

/// The map's reference and one call's.
const SOLE: usize = 2;

impl Cancellations {
    pub fn register(&self, admitted: &Admitted, id: &RawValue) -> Registered<'_> {
        let key = self.key(admitted, id);
        Registered { all: self, key, cancel: Some(self.calls.lock().entry(key).or_default().clone()) }
    }

    pub fn cancel(&self, admitted: &Admitted, id: &RawValue) {
        let calls = self.calls.lock();
        let call = calls.get(&self.key(admitted, id)).filter(|_| !admitted.caller.is_anonymous());
        call.filter(|call| Arc::strong_count(call) == SOLE).inspect(|call| call.notify_one());
    }

    fn key(&self, admitted: &Admitted, id: &RawValue) -> u64 {
        self.hasher.hash_one((admitted.caller.id(), admitted.visit.address, id.get()))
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
        // The count is only ever changed under the lock.
        let mut calls = self.all.calls.lock();
        if self.cancel.take().is_some_and(|cancel| Arc::strong_count(&cancel) == SOLE) {
            calls.remove(&self.key);
        }
    }
}
