//! One worker, and the queue for it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use tokio::sync::{Mutex, MutexGuard, OwnedMutexGuard};

use super::{
    Limits,
    process::{Failure, Process},
};
use crate::decide::{CheckedSpec, Validation};

/// A namespace has one place in the queue however many specs it has, and tokio's locks are first come,
/// first served. So a spec waits for at most one spec of each other namespace.
pub struct Lane {
    limits: Limits,
    places: parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>,
    worker: Mutex<Option<Process>>,
}

pub struct Turn<'a> {
    limits: Limits,
    worker: MutexGuard<'a, Option<Process>>,
    _place: OwnedMutexGuard<()>,
}

impl Lane {
    pub fn new(limits: Limits) -> Self {
        Self { limits, places: Default::default(), worker: Mutex::default() }
    }

    pub async fn turn(&self, namespace: &str) -> Turn<'_> {
        let place = self.place(namespace).lock_owned().await;
        Turn { limits: self.limits, worker: self.worker.lock().await, _place: place }
    }

    fn place(&self, namespace: &str) -> Arc<Mutex<()>> {
        let mut places = self.places.lock();
        places.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            places.retain(|_, place| place.strong_count() > 0);
            let place = Arc::default();
            places.insert(namespace.into(), Arc::downgrade(&place));
            place
        })
    }
}

impl Turn<'_> {
    /// The worker is put back only after a whole answer. A failure or a cancellation kills it.
    pub async fn examine(&mut self, document: &str, validation: Validation) -> Result<CheckedSpec, Failure> {
        let mut process = self.worker.take().map_or_else(|| Process::start(self.limits), Ok)?;
        let spec = process.examine(document, validation).await?;
        *self.worker = Some(process);
        Ok(spec)
    }

    pub fn end_worker(&mut self) {
        *self.worker = None;
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn namespaces_take_turns() {
        let (lane, order) = (Lane::new(crate::judge::QUICK), parking_lot::Mutex::new(String::new()));
        let queue = ["a", "a", "a", "a", "b", "b", "c"].map(async |namespace| {
            let _turn = lane.turn(namespace).await;
            order.lock().push_str(namespace);
            tokio::task::yield_now().await;
        });
        join_all(queue).await;
        assert_eq!(*order.lock(), "abcabaa");
    }
}
