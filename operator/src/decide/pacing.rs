//! Limits how many workloads restart at once. A rollout needs a permit (a "turn") to upgrade the sidecar, to
//! remove a deleted connection's sidecar, or to use a namespace's ResourceQuota.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use outrigger_crds::TargetRef;

use super::{Mark, SidecarPod, Workload};
use crate::connection::Id;

/// An upgrade permit expires after this long, in case the application's own problems stall the rollout.
const TURN: Duration = Duration::from_secs(10 * 60);
/// Removal and quota permits expire sooner, because a user is waiting for those rollouts.
const SHORT_TURN: Duration = Duration::from_secs(2 * 60);
/// A new leader issues no upgrade permit for this long, while it discovers the rollouts in progress.
const WARM_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Done,
    Running,
    /// The new sidecar does not start. The rollout keeps its permit, so that a bad image spreads no further.
    Failing,
}

impl Progress {
    /// The progress of `pods` towards the sidecar release in the workload's template. `began` is true if the
    /// workload holds a permit, in which case unready pods count as part of the upgrade.
    pub fn of(workload: &Workload, template: &Mark, pods: &[SidecarPod], began: bool) -> Self {
        let live = || pods.iter().filter(|pod| !pod.terminating && pod.mark.workload == template.workload);
        let is_new = |pod: &SidecarPod| pod.mark.release == template.release;
        let has_old = live().any(|pod| !is_new(pod) && (began || pod.mark.shape == template.shape));
        let ready = live().filter(|pod| pod.ready_since.is_some()).count();
        if live().any(|pod| is_new(pod) && pod.failure.is_some()) && (has_old || began) {
            Self::Failing
        } else if !workload.rolls_by_itself() {
            Self::Done
        } else if has_old || (began && ready < workload.wanted_pods()) {
            Self::Running
        } else {
            Self::Done
        }
    }
}

#[derive(Debug)]
pub struct Pacer {
    limit: usize,
    opens: Instant,
    /// When each connection's upgrade permit expires.
    turns: HashMap<Id, Instant>,
    /// When each sidecar removal's permit expires, keyed by namespace and workload.
    withdrawals: HashMap<(String, TargetRef), Instant>,
    /// For each namespace, the connection that holds the quota permit, and when the permit expires.
    quotas: HashMap<String, (Id, Instant)>,
    /// The image that failed in each connection's upgrade.
    failures: HashMap<Id, String>,
}

impl Pacer {
    pub fn new(limit: usize, now: Instant) -> Self {
        Self {
            limit,
            opens: now + WARM_UP,
            turns: HashMap::new(),
            withdrawals: HashMap::new(),
            quotas: HashMap::new(),
            failures: HashMap::new(),
        }
    }

    pub fn has_turn(&self, connection: &Id) -> bool {
        self.turns.contains_key(connection)
    }

    /// Gives the connection an upgrade permit, if any is free.
    pub fn admit(&mut self, connection: &Id, now: Instant) -> bool {
        let others = self.turns.iter().filter(|(holder, ends)| *holder != connection && **ends > now).count();
        let admitted = now >= self.opens && others < self.limit;
        if admitted {
            self.turns.insert(connection.clone(), now + TURN);
        }
        admitted
    }

    /// Issues a permit beyond the limit, for a connection that is down until upgraded, unless the limit is 0.
    pub fn admit_at_once(&mut self, connection: &Id, now: Instant) -> bool {
        if self.limit > 0 {
            self.turns.insert(connection.clone(), now + TURN);
        }
        self.limit > 0
    }

    pub fn observe(&mut self, connection: &Id, progress: Progress, now: Instant) {
        match progress {
            Progress::Done => drop(self.turns.remove(connection)),
            Progress::Running if self.has_turn(connection) => {}
            Progress::Running | Progress::Failing => drop(self.turns.insert(connection.clone(), now + TURN)),
        }
    }

    pub fn forget(&mut self, connection: &Id) {
        self.turns.remove(connection);
        self.failures.remove(connection);
        self.release_quota(connection);
    }

    pub fn note_failure(&mut self, connection: &Id, image: String) {
        self.failures.insert(connection.clone(), image);
    }

    /// Whether `image` failed only in other connections. Where it failed it may be retried, to prove a fix.
    pub fn failed_elsewhere(&self, connection: &Id, image: &str) -> bool {
        self.failures.values().any(|failed| failed == image)
            && self.failures.get(connection).is_none_or(|failed| failed != image)
    }

    /// Issues a permit to remove a sidecar. A limit of zero pauses upgrades, but never blocks deletion.
    pub fn admit_withdrawal(&mut self, workload: &(String, TargetRef), now: Instant) -> bool {
        self.withdrawals.retain(|_, ends| *ends > now);
        let admitted = self.withdrawals.contains_key(workload) || self.withdrawals.len() < self.limit.max(1);
        if admitted {
            self.withdrawals.insert(workload.clone(), now + SHORT_TURN);
        }
        admitted
    }

    pub fn is_withdrawing(&self, workload: &(String, TargetRef), now: Instant) -> bool {
        self.withdrawals.get(workload).is_some_and(|ends| *ends > now)
    }

    pub fn end_withdrawal(&mut self, workload: &(String, TargetRef)) {
        self.withdrawals.remove(workload);
    }

    pub fn is_quota_free(&self, connection: &Id, now: Instant) -> bool {
        let permit = self.quotas.get(&connection.namespace);
        permit.is_none_or(|(holder, ends)| holder == connection || *ends <= now)
    }

    pub fn take_quota(&mut self, connection: &Id, now: Instant) -> bool {
        let is_free = self.is_quota_free(connection, now);
        if is_free {
            self.quotas.insert(connection.namespace.clone(), (connection.clone(), now + SHORT_TURN));
        }
        is_free
    }

    pub fn release_quota(&mut self, connection: &Id) {
        if self.quotas.get(&connection.namespace).is_some_and(|(holder, _)| holder == connection) {
            self.quotas.remove(&connection.namespace);
        }
    }
}

#[cfg(test)]
mod tests;
