//! Reads a workload's update strategy and rollout progress.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use super::{Workload, items};

/// The Kubernetes default for a Deployment's `progressDeadlineSeconds`.
const PROGRESS_DEADLINE_SECONDS: i64 = 600;

impl Workload {
    /// Reads the first of these status fields that is set. A DaemonSet names the same counts differently.
    fn count(&self, fields: [&str; 2]) -> usize {
        fields.iter().find_map(|field| self.status[field].as_u64()).unwrap_or(0) as usize
    }

    pub fn wanted_pods(&self) -> usize {
        let replicas = self.spec["replicas"].as_u64();
        replicas.or_else(|| self.status["desiredNumberScheduled"].as_u64()).unwrap_or(0) as usize
    }

    pub fn pods(&self) -> usize {
        self.count(["replicas", "currentNumberScheduled"])
    }

    pub fn ready_pods(&self) -> usize {
        self.count(["readyReplicas", "numberReady"])
    }

    pub fn has_old_pods(&self) -> bool {
        self.pods() > self.count(["updatedReplicas", "updatedNumberScheduled"])
    }

    /// Whether the workload's controller has seen the current generation, so that the counts are up to date.
    pub fn is_observed(&self) -> bool {
        self.status["observedGeneration"].as_i64() >= self.metadata.generation
    }

    pub fn has_rolled_out(&self) -> bool {
        self.is_observed() && !self.has_old_pods() && self.ready_pods() >= self.wanted_pods()
    }

    /// Whether all of its pods are ready, and none is about to be replaced.
    pub fn is_healthy(&self) -> bool {
        let keeps_old_pods = !self.rolls_by_itself() || self.partition() > 0;
        self.is_observed()
            && self.ready_pods() >= self.wanted_pods()
            && (keeps_old_pods || !self.has_old_pods())
    }

    /// How long a pod may take to become ready: ten minutes, or more if the workload says so.
    pub fn start_deadline(&self) -> SignedDuration {
        let allowed = |container: &Value| {
            let probe = &container["startupProbe"];
            let field = |name: &str, default| probe[name].as_i64().unwrap_or(default);
            let tries = field("periodSeconds", 10).saturating_mul(field("failureThreshold", 3));
            field("initialDelaySeconds", 0).saturating_add(tries)
        };
        let stated = self.own_containers().map(allowed).chain(self.spec["progressDeadlineSeconds"].as_i64());
        SignedDuration::from_secs(stated.fold(PROGRESS_DEADLINE_SECONDS, i64::max))
    }

    fn partition(&self) -> u64 {
        self.spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0)
    }

    pub fn is_paused(&self) -> bool {
        self.spec["paused"] == true
    }

    pub fn updates_on_delete(&self) -> bool {
        self.spec["updateStrategy"]["type"] == "OnDelete"
    }

    /// Whether a template change replaces pods automatically.
    pub fn rolls_by_itself(&self) -> bool {
        !self.is_paused() && !self.updates_on_delete()
    }

    /// How many extra pods the workload runs during a rollout (`maxSurge`).
    pub fn surge(&self) -> usize {
        let strategy = self.spec.get("strategy").unwrap_or(&self.spec["updateStrategy"]);
        let (surge, wanted) = (&strategy["rollingUpdate"]["maxSurge"], self.wanted_pods());
        let percent = surge.as_str().and_then(|text| text.strip_suffix('%')?.parse::<usize>().ok());
        let count = percent.map(|percent| percent.saturating_mul(wanted).div_ceil(100));
        count.or(surge.as_u64().map(|count| count as usize)).unwrap_or(0).min(wanted)
    }

    /// Whether a StatefulSet would recreate this pod from the current template, given its `partition`.
    pub fn updates_pod(&self, name: &str) -> bool {
        name.rsplit_once('-').and_then(|(_, ordinal)| ordinal.parse().ok()) >= Some(self.partition())
    }

    /// Whether the workload's controller should have created another pod, and has not.
    pub fn lacks_pods(&self) -> bool {
        let all_are_up = self.count(["availableReplicas", "numberAvailable"]) >= self.pods();
        let waits_for_a_pod = self.spec["podManagementPolicy"] == "OrderedReady" && !all_are_up;
        let is_short = self.pods() < self.wanted_pods() && !waits_for_a_pod && !self.is_paused();
        self.replica_failure().is_some() || (self.is_observed() && is_short)
    }

    /// Why a Deployment cannot create pods, such as a full quota. Other kinds report this only in Events.
    pub fn replica_failure(&self) -> Option<&str> {
        let failed = |condition: &&Value| {
            (condition["type"] == "ReplicaFailure" && condition["status"] == "True")
                || condition["reason"] == "ReplicaSetCreateError"
        };
        items(&self.status["conditions"]).iter().find(failed)?["message"].as_str()
    }
}
