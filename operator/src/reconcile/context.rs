//! What outlives a reconcile.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use kube::Client;
use outrigger_crds::TargetRef;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::{shortage::Shortfall, verdict::Verdicts};
use crate::{
    cluster::{Autoscalers, Issuer, Objects, PodRequests, Pods, Prober},
    connection::{Id, Stored},
    decide::{Batches, Canaries, Finding, Immutables, Lag, Mark, Pacer, Release, Repairs, Rollout},
    directory::SharedDirectory,
    judge::Judge,
    metrics::Metrics,
};

/// What every scope has in common.
pub struct Shared {
    pub release: Release,
    pub pacer: Mutex<Pacer>,
    pub directory: SharedDirectory,
    pub issuer: Issuer,
    pub prober: Prober,
    pub judge: Judge,
    pub identity: String,
    pub metrics: Arc<Metrics>,
}

/// What is remembered of one connection.
pub(super) struct Memory {
    pub verdicts: Verdicts,
    /// The revision of a large handoff, and the resource version of the ConfigMap that was seen to hold it.
    pub handed: Option<(String, String)>,
    /// The workload last written to, in case the status that would record it was never written.
    pub workload: Option<TargetRef>,
    /// The uid and generation that the last write left, and the sidecar that it asked for. If a webhook
    /// rewrote that sidecar, the same write again would change nothing.
    pub written: Option<(Option<String>, Option<i64>, Mark)>,
    pub repairs: Repairs,
    /// When the status last changed.
    pub changed: Instant,
    /// These two, and not the status that a watch may deliver late, are the newest.
    pub rollout: Rollout,
    pub immutables: Immutables,
    pub lag: Lag,
    pub shortfall: Option<Shortfall>,
    /// Why the last attempt to prove a change failed, and the generation that it was for.
    pub disproof: Option<(i64, Finding)>,
}

type SharedMemory = Arc<tokio::sync::Mutex<Memory>>;

pub struct Context {
    pub client: Client,
    pub objects: Objects,
    pub pods: Pods,
    pub autoscalers: Autoscalers,
    pub shared: Arc<Shared>,
    pub batches: Mutex<Batches>,
    pub canaries: Mutex<Canaries>,
    /// The workloads, each with its namespace, that are rolling because a connection was deleted.
    pub withdrawals: Mutex<HashSet<(String, TargetRef)>>,
    /// Wakes a connection whose verdict has come.
    pub judged: UnboundedSender<Id>,
    /// With the uid of the connection that each is about.
    memories: Mutex<HashMap<Id, (Option<String>, SharedMemory)>>,
}

impl Context {
    pub fn new(
        client: Client,
        shared: Arc<Shared>,
        autoscalers: Autoscalers,
        judged: UnboundedSender<Id>,
    ) -> Self {
        let objects = Objects::new(client.clone(), shared.metrics.clone());
        Self {
            client,
            objects,
            pods: Pods::default(),
            autoscalers,
            shared,
            batches: Mutex::default(),
            canaries: Mutex::default(),
            withdrawals: Mutex::default(),
            judged,
            memories: Mutex::default(),
        }
    }

    pub fn pod_requests<'a>(&'a self, namespace: &'a str) -> PodRequests<'a> {
        PodRequests { client: &self.client, namespace, metrics: &self.shared.metrics }
    }

    /// Learns of an image that failed under an earlier leader, before any reconcile can hand it on.
    pub fn recall_failure(&self, connection: &Stored) {
        if let Some(image) = connection.status().rollout.and_then(|record| record.hold?.image) {
            self.shared.pacer.lock().note_failure(&connection.id(), image);
        }
    }

    pub(super) fn memory(&self, connection: &Stored) -> SharedMemory {
        let (id, uid) = (connection.id(), &connection.metadata.uid);
        let mut memories = self.memories.lock();
        if let Some((_, memory)) = memories.get(&id).filter(|(known, _)| known == uid) {
            return memory.clone();
        }
        let status = connection.status();
        let memory = SharedMemory::new(tokio::sync::Mutex::new(Memory {
            verdicts: Verdicts::default(),
            handed: None,
            workload: None,
            written: None,
            repairs: Repairs::default(),
            changed: Instant::now(),
            rollout: Rollout::resume(status.rollout),
            immutables: Immutables(status.immutable_mounts),
            lag: Lag::default(),
            shortfall: None,
            disproof: None,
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
                self.batches.lock().leave(id);
                self.shared.pacer.lock().forget(id);
                self.shared.metrics.set_phase(id, None);
            }
            keep
        });
    }
}
