//! Lets only a few workloads at a time roll to a new release of the sidecar.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::{Mark, SidecarPod, Workload};
use crate::connection::Id;

/// A rollout that is stuck for the application's own reasons gives up its turn after this long.
const TURN: Duration = Duration::from_secs(10 * 60);
/// A new leader first learns of the rollouts that the last one began.
const WARM_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rollout {
    Done,
    Running,
    /// The new sidecar does not start. Such a rollout keeps its turn, so a bad image spreads no further.
    Failing,
}

impl Rollout {
    /// How far `pods` are from the release in the workload's template. `began` says that the workload has a
    /// turn, so that a pod which is not ready is part of its upgrade.
    pub fn of(workload: &Workload, template: &Mark, pods: &[SidecarPod], began: bool) -> Self {
        let live = || pods.iter().filter(|pod| !pod.terminating && pod.mark.workload == template.workload);
        let is_new = |pod: &SidecarPod| pod.mark.release == template.release;
        let has_old = live().any(|pod| !is_new(pod) && pod.mark.shape == template.shape);
        let ready = live().filter(|pod| pod.ready_since.is_some()).count();
        if live().any(|pod| is_new(pod) && pod.failure.is_some()) && (has_old || began) {
            Self::Failing
        } else if workload.is_paused() || workload.updates_on_delete() {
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
}

impl Pacer {
    pub fn new(limit: usize, now: Instant) -> Self {
        Self { limit, opens: now + WARM_UP, turns: HashMap::new() }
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

    pub fn observe(&mut self, connection: &Id, rollout: Rollout, now: Instant) {
        match rollout {
            Rollout::Done => drop(self.turns.remove(connection)),
            Rollout::Running if self.has_turn(connection) => {}
            Rollout::Running | Rollout::Failing => drop(self.turns.insert(connection.clone(), now + TURN)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(name: &str) -> Id {
        Id { namespace: "retail".into(), name: name.into() }
    }

    #[test]
    fn admits_the_next_when_the_rollout_before_it_allows() {
        for (rollout, at_once, later) in
            [(Rollout::Done, true, true), (Rollout::Running, false, true), (Rollout::Failing, false, false)]
        {
            for (wait, expected) in [(Duration::ZERO, at_once), (TURN, later)] {
                let start = Instant::now();
                let mut pacer = Pacer::new(1, start);
                assert!(pacer.admit(&id("a"), start + WARM_UP));
                let now = start + WARM_UP + wait;
                pacer.observe(&id("a"), rollout, now);
                assert_eq!(pacer.admit(&id("b"), now), expected, "{rollout:?} after {wait:?}");
            }
        }
    }

    #[test]
    fn a_new_leader_counts_the_rollouts_that_it_finds() {
        let start = Instant::now();
        let mut pacer = Pacer::new(1, start);
        assert!(!pacer.admit(&id("b"), start));
        pacer.observe(&id("a"), Rollout::Running, start);
        assert!(!pacer.admit(&id("b"), start + WARM_UP));
    }

    #[test]
    fn a_limit_of_zero_holds_every_upgrade() {
        let start = Instant::now();
        assert!(!Pacer::new(0, start).admit(&id("a"), start + TURN));
    }
}
