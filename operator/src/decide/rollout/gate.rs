//! Decides whether it is safe to restart a workload's pods now.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;

use super::{Facts, Rollout, State};
use crate::decide::{Drift, Finding, Plan, Reason, Workload};

/// Returns why the planned change must wait, or `None` if it may proceed.
pub(super) fn gate(rollout: &Rollout, state: &State, plan: &Plan, facts: &Facts<'_>) -> Option<Finding> {
    let (workload, is_upgrade) = (facts.workload, plan.drift == Drift::Outdated);
    if facts.is_standalone || rollout.is_repair(facts) || may_be_the_cure(facts, plan) {
        return None;
    }
    // The missing object's name may be a typo, and correcting it would restart the pods again.
    if let Some(absent) = facts.absent.first().filter(|_| !is_upgrade) {
        let message = format!("{workload} is left as it is until {absent} exists");
        return Some(Reason::WaitingForMount.because(message));
    }
    // The pods are being replaced anyway.
    if matches!(state, State::Trial { .. }) && !is_upgrade {
        return None;
    }
    // Rolling back an upgrade would also revert an earlier change that has not yet been seen to work.
    let is_unproven = is_upgrade && matches!(state, State::Settling { answering_since: None, .. });
    if is_unproven || !workload.is_healthy() {
        return Some(Reason::WorkloadUnhealthy.because(format!(
            "{workload} is left as it is until all of its pods are up to date and answer, since a restart now \
             could take the service down"
        )));
    }
    budget_in_the_way(workload, facts.budgets)
}

/// Whether the current sidecar may be why pods are down, so that waiting for healthy pods could deadlock.
fn may_be_the_cure(facts: &Facts<'_>, plan: &Plan) -> bool {
    let workload = facts.workload;
    let changes_ports_or_resources = plan.drift == Drift::Reshaped
        && facts.installed().is_some_and(|installed| installed.needs().covers(&plan.sidecar.needs()));
    let is_in_trouble = workload.ready_pods() == 0
        || workload.has_old_pods()
        || workload.lacks_pods()
        || facts.current_pods().any(|it| it.pod.is_broken());
    facts.sidecar_fails() || (changes_ports_or_resources && is_in_trouble)
}

/// Finds a PodDisruptionBudget that allows no disruption. Kubernetes checks only evictions, not rollouts.
pub fn budget_in_the_way(workload: &Workload, budgets: &[PodDisruptionBudget]) -> Option<Finding> {
    let is_spent = |budget: &&PodDisruptionBudget| {
        let selector = budget.spec.as_ref().and_then(|spec| spec.selector.as_ref());
        budget.status.as_ref().is_some_and(|it| it.expected_pods > 0 && it.disruptions_allowed == 0)
            && selector.is_some_and(|selector| workload.is_selected_by(selector))
    };
    let name = budgets.iter().find(is_spent)?.name_any();
    Some(Reason::DisruptionNotAllowed.because(format!(
        "{workload} is left as it is while PodDisruptionBudget {name} allows no disruption; add a replica, or \
         relax the budget for one restart"
    )))
}
