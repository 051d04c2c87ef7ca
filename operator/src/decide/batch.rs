//! Batches near-simultaneous changes by several connections to one workload, so that its pods restart once.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use outrigger_crds::TargetRef;

use super::Sidecar;
use crate::connection::Id;

/// The debounce period: a batch is written once no connection has joined it for this long.
const QUIET: Duration = Duration::from_secs(2);
/// A waiting connection reconciles every second. After this long without doing so, it leaves the batch.
const ABSENT: Duration = Duration::from_secs(10);

#[derive(Debug)]
struct Change {
    joined: Instant,
    seen: Instant,
    /// Set once the sidecar has passed its preflight checks and its rollback state is saved in the status.
    proven: Option<Sidecar>,
}

/// Each connection's pending change, grouped by namespace and workload.
#[derive(Debug, Default)]
pub struct Batches(HashMap<(String, TargetRef), BTreeMap<String, Change>>);

impl Batches {
    /// Joins the batch. Returns the other members' proven sidecars, to include in this connection's checks.
    pub fn join(&mut self, connection: &Id, workload: &TargetRef, now: Instant) -> Vec<Sidecar> {
        let batch = self.0.entry(key(connection, workload)).or_default();
        batch.retain(|_, change| now < change.seen + ABSENT);
        let fresh = Change { joined: now, seen: now, proven: None };
        batch.entry(connection.name.clone()).or_insert(fresh).seen = now;
        others(batch, connection)
    }

    /// How much longer to wait for others to join.
    pub fn remaining(&self, connection: &Id, workload: &TargetRef, now: Instant) -> Option<Duration> {
        let newest = self.0.get(&key(connection, workload))?.values().map(|change| change.joined).max()?;
        (newest + QUIET).checked_duration_since(now)
    }

    /// Adds a sidecar proven with those in `beside`. True if all are now proven: the caller must write them.
    pub fn complete(&mut self, connection: &Id, sidecar: &Sidecar, beside: &[Sidecar]) -> bool {
        let Some(batch) = self.0.get_mut(&key(connection, &sidecar.mark.workload)) else {
            return false;
        };
        // A sidecar that was added since the checks began may use the same ports.
        let is_current = others(batch, connection) == beside;
        if let Some(change) = batch.get_mut(&connection.name).filter(|_| is_current) {
            change.proven = Some(sidecar.clone());
        }
        is_current && batch.values().all(|change| change.proven.is_some())
    }

    pub fn leave(&mut self, connection: &Id) {
        self.0.retain(|(namespace, _), batch| {
            if *namespace == connection.namespace {
                batch.remove(&connection.name);
            }
            !batch.is_empty()
        });
    }
}

fn key(connection: &Id, workload: &TargetRef) -> (String, TargetRef) {
    (connection.namespace.clone(), workload.clone())
}

fn others(batch: &BTreeMap<String, Change>, connection: &Id) -> Vec<Sidecar> {
    let others = batch.iter().filter(|(name, _)| **name != connection.name);
    others.filter_map(|(_, change)| change.proven.clone()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::fixtures::{sidecar, spec, workload};

    #[test]
    fn the_last_to_be_proven_writes_all_and_nobody_waits_for_one_that_has_gone() {
        let [a, b, c] = ["a", "b", "c"].map(|name| Id::of_connection("retail", name));
        let [of_a, of_b] = ["a", "b"].map(|name| sidecar(name, &spec(json!({})), &workload(json!({})), "v1"));
        let (mut batches, shop, now) = (Batches::default(), of_a.mark.workload.clone(), Instant::now());
        batches.join(&c, &shop, now);
        for id in [&a, &b] {
            assert_eq!(batches.join(id, &shop, now + QUIET), []);
        }
        assert_eq!(batches.remaining(&c, &shop, now + QUIET), Some(QUIET));

        assert!(!batches.complete(&a, &of_a, &[]));
        assert!(!batches.complete(&b, &of_b, &[]), "it was proven without the first");
        assert_eq!(batches.join(&a, &shop, now + QUIET), []);
        let beside = batches.join(&b, &shop, now + QUIET);
        assert!(!batches.complete(&b, &of_b, &beside), "the third is still being proven");
        assert_eq!(batches.join(&b, &shop, now + ABSENT), [of_a]);
        assert!(batches.complete(&b, &of_b, &beside));
    }
}
