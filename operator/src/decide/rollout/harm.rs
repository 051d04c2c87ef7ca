//! Decides whether the sidecar is the reason that a workload's pods are down.
//!
//! A rollback restarts pods too. So a change on trial is rolled back at the first clear failure, but a
//! sidecar that has worked is rolled back only when the service is down anyway.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use outrigger_crds::RolloutTrial;

use super::Facts;
use crate::{
    decide::{Finding, Reason, Sidecar, SidecarPod, Usage, Workload},
    names::Names,
};

const ON_TRIAL: SignedDuration = SignedDuration::from_secs(10);
/// This is longer than the kubelet's first backoff before it restarts a container.
const AFTER_TRIAL: SignedDuration = SignedDuration::from_secs(20);

pub(super) fn harm(facts: &Facts<'_>, trial: Option<&RolloutTrial>) -> Option<Finding> {
    let (workload, sidecar) = (facts.workload, facts.installed()?);
    facts.current_pods().map(|seen| &seen.pod).find_map(|pod| {
        let down_for = pod.down_for(facts.now)?;
        let not_starting = |cause: &str| {
            Reason::SidecarNotStarting
                .because(format!("the sidecar of pod {} did not start: {cause}", pod.name))
        };
        let Some(trial) = trial else {
            let is_outage = workload.ready_pods() == 0 && down_for >= AFTER_TRIAL;
            return pod.failure.as_deref().filter(|_| is_outage).map(not_starting);
        };
        if let Some(cause) = &pod.failure {
            return (down_for >= ON_TRIAL || pod.crash_loops).then(|| not_starting(cause));
        }
        if let Some(why) = pod.unscheduled.as_ref().filter(|why| is_too_large(workload, &sidecar, why)) {
            let message = format!("pod {} fitted no node; lower spec.sidecar.resources: {why}", pod.name);
            return (down_for >= ON_TRIAL).then(|| Reason::PodsNotCreated.because(message));
        }
        let symptom =
            application_fails(workload, pod, down_for).filter(|_| trial.patience_seconds.is_some())?;
        Some(Reason::ApplicationNotReady.because(format!(
            "the application failed beside the sidecar in pod {}: {symptom}; if it uses one of the sidecar's \
             ports, set spec.sidecar.port",
            pod.name
        )))
    })
}

/// Whether the sidecar is why a pod is unschedulable. Without surge, the pod fitted before it had the
/// sidecar. A surge pod may just be waiting for a new node, unless the sidecar makes up half or more of its
/// request.
fn is_too_large(workload: &Workload, sidecar: &Sidecar, why: &str) -> bool {
    ["cpu", "memory"].into_iter().filter(|name| why.contains(&format!("Insufficient {name}"))).any(|name| {
        let [ours, whole] = Usage::requests(name, &sidecar.container, workload.pod_spec());
        workload.surge() == 0 || 2 * ours >= whole
    })
}

/// Reports a crash loop or a missed startup deadline. A slow start, such as a log replay, is no failure.
fn application_fails(workload: &Workload, pod: &SidecarPod, down_for: SignedDuration) -> Option<String> {
    let deadline = workload.start_deadline();
    let is_overdue = pod.unready_since.is_none() && down_for >= deadline;
    let overdue = || is_overdue.then(|| format!("it was not ready after {deadline:#}"));
    pod.application_crash.clone().or_else(overdue)
}

/// Whether the pod may be blocking a StatefulSet's rollout by never becoming ready.
pub fn may_be_stuck(pod: &SidecarPod, now: Timestamp) -> bool {
    let has_served = pod.unready_since.is_some();
    pod.down_for(now).is_some()
        && now.duration_since(pod.created) >= ON_TRIAL
        && (!has_served || pod.is_broken())
}

/// Whether to delete the pod. A StatefulSet never replaces an unready pod, even if the pod's sidecar is no
/// longer in the template. A pod that is only slow is left to finish, since its replacement would start over.
pub fn is_stuck(workload: &Workload, pod: &SidecarPod, now: Timestamp) -> bool {
    let present = workload.mark(Names(&pod.mark.connection));
    let is_overdue = now.duration_since(pod.created) >= workload.start_deadline();
    may_be_stuck(pod, now)
        && workload.is("StatefulSet")
        && workload.is_observed()
        && present.as_ref() != Some(&pod.mark)
        && workload.updates_pod(&pod.name)
        && (pod.is_broken() || (is_overdue && workload.rolls_by_itself()))
}

#[cfg(test)]
mod tests;
