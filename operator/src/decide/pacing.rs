//! Lets only a few workloads restart at a time: to upgrade, to lose a deleted connection's sidecar, or
//! under one quota.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use outrigger_crds::TargetRef;

use super::{Mark, SidecarPod, Workload};
use crate::connection::Id;

/// A rollout that is stuck for the application's own reasons gives up its turn after this long.
const TURN: Duration = Duration::from_secs(10 * 60);
/// Someone is waiting for these, so they hold others up for less time.
const SHORT_TURN: Duration = Duration::from_secs(2 * 60);
/// A new leader first learns of the rollouts that the last one began.
const WARM_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Done,
    Running,
    /// The new sidecar does not start. Such a rollout keeps its turn, so a bad image spreads no further.
    Failing,
}

impl Progress {
    /// How far `pods` are from the release in the workload's template. `began` says that the workload has a
    /// turn, so that a pod which is not ready is part of its upgrade.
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
    /// When each turn ends.
    turns: HashMap<Id, Instant>,
    /// The same for the workloads, each with its namespace, that are losing a sidecar.
    withdrawals: HashMap<(String, TargetRef), Instant>,
    /// By namespace, the connection whose rollout is drawing on its quota, and until when.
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

    /// Gives the connection a turn, if one is free.
    pub fn admit(&mut self, connection: &Id, now: Instant) -> bool {
        let others = self.turns.iter().filter(|(holder, ends)| *holder != connection && **ends > now).count();
        let admitted = now >= self.opens && others < self.limit;
        if admitted {
            self.turns.insert(connection.clone(), now + TURN);
        }
        admitted
    }

    /// A turn beyond the limit, for a connection that is closed until it gets one. A limit of zero holds it too.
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

    /// A connection in which the image failed may try it again, or a mended image could never prove itself.
    pub fn failed_elsewhere(&self, connection: &Id, image: &str) -> bool {
        self.failures.values().any(|failed| failed == image)
            && self.failures.get(connection).is_none_or(|failed| failed != image)
    }

    /// A limit of zero holds upgrades, but no deletion.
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
        self.quotas
            .get(&connection.namespace)
            .is_none_or(|(holder, ends)| holder == connection || *ends <= now)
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
