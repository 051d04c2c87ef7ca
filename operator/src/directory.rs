//! Keeps the [`Directory`] in sync with every scope's watches, and requeues the resources a change affects.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    connection::{Id, ResourceKind, Stored},
    decide::Directory,
};

/// How long members wait for the initial list of gateways, which never arrives if that CRD is missing.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct SharedDirectory {
    directory: Mutex<Directory>,
    /// The (scope index, kind) pairs whose initial list has not completed.
    unlisted: Mutex<HashSet<(usize, ResourceKind)>>,
    /// One requeue channel per scope. Each scope ignores the ids that are not its own.
    wakers: Mutex<Vec<UnboundedSender<Id>>>,
    began: Instant,
}

impl SharedDirectory {
    pub fn new(scopes: usize) -> Self {
        let unlisted = (0..scopes).flat_map(|scope| ResourceKind::ALL.map(|kind| (scope, kind))).collect();
        Self {
            directory: Mutex::default(),
            unlisted: Mutex::new(unlisted),
            wakers: Mutex::default(),
            began: Instant::now(),
        }
    }

    pub fn wake_through(&self, waker: UnboundedSender<Id>) {
        self.wakers.lock().push(waker);
    }

    pub fn set(&self, id: &Id, stored: Option<&Stored>) {
        let concerned = self.directory.lock().set(id, stored);
        for waker in self.wakers.lock().iter() {
            concerned.iter().for_each(|id| drop(waker.send(id.clone())));
        }
    }

    /// Marks a scope's list of `kind` as complete, and removes the entries for which `is_gone` is true.
    pub fn listed(&self, scope: usize, kind: ResourceKind, is_gone: impl Fn(&Id) -> bool) {
        let known = self.directory.lock().ids();
        known.iter().filter(|id| id.kind == kind && is_gone(id)).for_each(|id| self.set(id, None));
        self.unlisted.lock().remove(&(scope, kind));
    }

    /// `None` until the lists that `reader` needs have synced, or a new leader would drop members or keys.
    pub fn read(&self, reader: &Id) -> Option<MutexGuard<'_, Directory>> {
        let lacks_others = self.unlisted.lock().iter().any(|(_, kind)| *kind != reader.kind);
        let directory = self.directory.lock();
        let needs_others = !reader.kind.is_connection()
            || (directory.names_a_gateway(reader) && self.began.elapsed() < PATIENCE);
        (!(lacks_others && needs_others)).then_some(directory)
    }
}
