//! The state that is kept in memory between reconciles.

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
    decide::{
        Batches, Canaries, ChartSettings, Finding, Immutables, Lag, LastOffer, Mark, Pacer, RewriteBackoff,
        Rollout,
    },
    directory::SharedDirectory,
    judge::Judge,
    metrics::Metrics,
};

/// The state shared by all scopes.
pub struct Shared {
    pub chart: ChartSettings,
    pub pacer: Mutex<Pacer>,
    pub directory: SharedDirectory,
    pub issuer: Issuer,
    pub prober: Prober,
    pub judge: Judge,
    pub identity: String,
    pub metrics: Arc<Metrics>,
}

/// The in-memory state of one connection.
pub(super) struct ConnectionState {
    pub verdicts: Verdicts,
    /// The revision of a large handoff, and the resource version of the ConfigMap that was seen to hold it.
    pub handed: Option<(String, String)>,
    /// The workload last written to, in case the status update that records it failed.
    pub workload: Option<TargetRef>,
    /// The workload's uid and generation after the last write, and the sidecar written. If a mutating webhook
    /// altered that sidecar, repeating the write would change nothing.
    pub written: Option<(Option<String>, Option<i64>, Mark)>,
    pub backoff: RewriteBackoff,
    /// When the status last changed.
    pub changed: Instant,
    /// This and `immutables` are authoritative, because the status from a watch may be stale.
    pub rollout: Rollout,
    pub immutables: Immutables,
    pub lag: Lag,
    pub offer: LastOffer,
    pub shortfall: Option<Shortfall>,
    /// The generation whose preflight checks last failed, and why they failed.
    pub disproof: Option<(i64, Finding)>,
}

type SharedState = Arc<tokio::sync::Mutex<ConnectionState>>;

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
    /// Requeues a connection when the validation of its spec has finished.
    pub judged: UnboundedSender<Id>,
    /// Each connection's state, with its uid to detect that the connection was deleted and recreated.
    states: Mutex<HashMap<Id, (Option<String>, SharedState)>>,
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
            states: Mutex::default(),
        }
    }

    pub fn pod_requests<'a>(&'a self, namespace: &'a str) -> PodRequests<'a> {
        PodRequests { client: &self.client, namespace, metrics: &self.shared.metrics }
    }

    /// Loads a failed image recorded by a previous leader, before any reconcile can roll it out elsewhere.
    pub fn recall_failure(&self, connection: &Stored) {
        if let Some(image) = connection.status().rollout.and_then(|record| record.hold?.image) {
            self.shared.pacer.lock().note_failure(&connection.id(), image);
        }
    }

    pub(super) fn state(&self, connection: &Stored) -> SharedState {
        let (id, uid) = (connection.id(), &connection.metadata.uid);
        let mut states = self.states.lock();
        if let Some((_, state)) = states.get(&id).filter(|(known, _)| known == uid) {
            return state.clone();
        }
        let status = connection.status();
        let state = SharedState::new(tokio::sync::Mutex::new(ConnectionState {
            verdicts: Verdicts::default(),
            handed: None,
            workload: None,
            written: None,
            backoff: RewriteBackoff::default(),
            changed: Instant::now(),
            rollout: Rollout::resume(status.rollout),
            immutables: Immutables(status.immutable_mounts),
            lag: Lag::default(),
            offer: LastOffer::default(),
            shortfall: None,
            disproof: None,
        }));
        states.insert(id, (uid.clone(), state.clone()));
        state
    }

    /// Drops the state of connections that no longer exist, once their last reconcile has ended.
    pub fn forget_unless(&self, exists: impl Fn(&Id) -> bool) {
        self.states.lock().retain(|id, (_, state)| {
            let keep = exists(id) || Arc::strong_count(state) > 1;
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
