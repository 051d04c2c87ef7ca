//! What outlives a reconcile.

use std::{collections::HashMap, sync::Arc, time::Instant};

use kube::Client;
use outrigger_crds::TargetRef;
use parking_lot::Mutex;

use crate::{
    cluster::{Issuer, Objects, Pods, Prober},
    connection::{Id, Stored},
    decide::{Mark, Pacer, Release, Repairs, Rollout, Spec},
    metrics::Metrics,
};

/// What every scope has in common.
pub struct Shared {
    pub release: Release,
    pub pacer: Mutex<Pacer>,
    pub issuer: Issuer,
    pub prober: Prober,
    pub identity: String,
    pub metrics: Arc<Metrics>,
}

/// What is remembered of one connection.
pub(super) struct Memory {
    pub latest: Option<Arc<Spec>>,
    pub last_valid: Option<Arc<Spec>>,
    /// The workload last written to, in case the status that would record it was never written.
    pub workload: Option<TargetRef>,
    /// The uid and generation that the last write left, and the sidecar that it asked for. If a webhook
    /// rewrote that sidecar, the same write again would change nothing.
    pub written: Option<(Option<String>, Option<i64>, Mark)>,
    pub repairs: Repairs,
    /// When the status last changed.
    pub changed: Instant,
    pub warned_of_refusal: bool,
}

type SharedMemory = Arc<tokio::sync::Mutex<Memory>>;

pub struct Context {
    pub client: Client,
    pub objects: Objects,
    pub pods: Pods,
    pub shared: Arc<Shared>,
    /// With the uid of the connection that each is about.
    memories: Mutex<HashMap<Id, (Option<String>, SharedMemory)>>,
}

impl Context {
    pub fn new(client: Client, shared: Arc<Shared>) -> Self {
        let objects = Objects::new(client.clone(), shared.metrics.clone());
        Self { client, objects, pods: Pods::default(), shared, memories: Mutex::default() }
    }

    pub(super) fn memory(&self, connection: &Stored) -> SharedMemory {
        let (id, uid) = (connection.id(), &connection.metadata.uid);
        let mut memories = self.memories.lock();
        if let Some((_, memory)) = memories.get(&id).filter(|(known, _)| known == uid) {
            return memory.clone();
        }
        let memory = SharedMemory::new(tokio::sync::Mutex::new(Memory {
            latest: None,
            last_valid: None,
            workload: None,
            written: None,
            repairs: Repairs::default(),
            changed: Instant::now(),
            warned_of_refusal: false,
        }));
        memories.insert(id, (uid.clone(), memory.clone()));
        memory
    }

    /// Drops all that is held for connections that no longer exist, once their last reconcile has ended.
    pub fn forget_unless(&self, exists: impl Fn(&Id) -> bool) {
        self.memories.lock().retain(|id, (_, memory)| {
            let keep = exists(id) || Arc::strong_count(memory) > 1;
            if !keep {
                self.objects.forget(id);
                self.shared.pacer.lock().observe(id, Rollout::Done, Instant::now());
                self.shared.metrics.set_phase(id, None);
            }
            keep
        });
    }
}
