//! Holds a failed or reverted change: records why it is not retried, and what must change before a retry.

use serde_json::json;

use super::Facts;
use crate::{
    decide::{Drift, Finding, Reason},
    names::short_digest,
};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Hold {
    pub finding: Finding,
    /// A digest of the inputs that must change before the next attempt.
    pub circumstances: String,
    /// The image that failed in an upgrade.
    pub image: Option<String>,
}

impl Hold {
    /// `settings` is the failed settings' digest. `has_sidecar` is true if the workload keeps a sidecar.
    pub fn new(finding: Finding, settings: &str, has_sidecar: bool, facts: &Facts<'_>) -> Self {
        let circumstances = circumstances(finding.reason, settings, has_sidecar, facts);
        Self { finding, circumstances, image: None }
    }

    pub fn is_over(&self, has_sidecar: bool, facts: &Facts<'_>) -> bool {
        facts.plan.filter(|_| facts.is_enabled).is_some_and(|plan| {
            self.circumstances != circumstances(self.finding.reason, &plan.settings, has_sidecar, facts)
        })
    }
}

/// While an older sidecar serves, editing tools or access must not restart pods, so it triggers no retry.
fn circumstances(reason: Reason, settings: &str, has_sidecar: bool, facts: &Facts<'_>) -> String {
    let edit = (!has_sidecar).then_some(facts.generation);
    let relevant = match (reason, edit) {
        (Reason::SidecarRemoved, _) | (Reason::RolledBack, Some(_)) => json!(facts.generation),
        (Reason::RolledBack, None) => json!(settings),
        _ => json!([edit, settings, facts.workload.application(), facts.constraints]),
    };
    short_digest(&relevant.to_string())
}

/// Called when the template's sidecar has changed. Returns a finding if the operator should not restore it.
pub(super) fn undoing(facts: &Facts<'_>, is_same_application: bool) -> Option<Finding> {
    let (workload, drift) = (facts.workload, facts.drift());
    let last_written = workload.last_written(facts.names);
    // A previous leader may have written this sidecar, or another connection as part of a batch.
    let is_own = last_written.is_some() && last_written == facts.intact_sidecar().as_ref();
    if drift == Drift::None || is_own || facts.is_standalone {
        return None;
    }
    if let Some(controller) = workload.controller() {
        return Some(Reason::SidecarRemoved.because(format!(
            "the sidecar in {workload} was undone, and {controller} controls that workload, so the operator \
             has stopped; leave out spec.targetRef, and point spec.upstream.url at the application's Service"
        )));
    }
    // An edit that also changes the application is a new deployment, not a rollback of the sidecar.
    let is_undo = drift != Drift::Altered && is_same_application && last_written.is_some();
    (is_undo && workload.wanted_pods() > 0).then(|| {
        let retry = if drift == Drift::Absent { "edit the connection" } else { "undo that" };
        Reason::RolledBack.because(format!(
            "someone took back the operator's change to {workload}, as `kubectl rollout undo` does, and it \
             is left so; {retry} to try again"
        ))
    })
}
