//! One worker, with a queue that is fair among namespaces.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use outrigger_worker::{Lease, Pool};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Limits;

/// A namespace has one spec in the worker's queue however many are waiting, and the queue is first come, first
/// served. So a spec waits for at most one spec of each other namespace.
pub struct Lane {
    namespaces: parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>,
    pool: Pool,
}

impl Lane {
    pub fn new(limits: Limits) -> Self {
        Self { namespaces: Default::default(), pool: Pool::new(1, limits.program()) }
    }

    /// Waits for the worker. The guard keeps the namespace's other specs out of the queue.
    pub async fn lease(&self, namespace: &str) -> (Lease<'_>, OwnedMutexGuard<()>) {
        let guard = self.lock_of(namespace).lock_owned().await;
        (self.pool.lease().await, guard)
    }

    fn lock_of(&self, namespace: &str) -> Arc<Mutex<()>> {
        let mut namespaces = self.namespaces.lock();
        namespaces.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            namespaces.retain(|_, lock| lock.strong_count() > 0);
            let lock = Arc::default();
            namespaces.insert(namespace.into(), Arc::downgrade(&lock));
            lock
        })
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
            let _lease = lane.lease(namespace).await;
            order.lock().push_str(namespace);
            tokio::task::yield_now().await;
        });
        join_all(queue).await;
        assert_eq!(*order.lock(), "abcabaa");
    }
}
