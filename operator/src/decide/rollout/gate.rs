//! Whether this is a time to restart a workload's pods.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;

use super::{Facts, Rollout, State};
use crate::decide::{Drift, Finding, Plan, Reason, Workload};

/// Why the planned change must wait, if it must.
pub(super) fn gate(rollout: &Rollout, state: &State, plan: &Plan, facts: &Facts<'_>) -> Option<Finding> {
    let (workload, is_upgrade) = (facts.workload, plan.drift == Drift::Outdated);
    if facts.is_standalone || rollout.is_repair(facts) || may_be_the_cure(facts, plan) {
        return None;
    }
    // The name may be mistyped, and mending it would restart the pods again.
    if let Some(absent) = facts.absent.first().filter(|_| !is_upgrade) {
        return Some(
            Reason::WaitingForMount.because(format!("{workload} is left as it is until {absent} exists")),
        );
    }
    // The pods are being replaced anyway.
    if matches!(state, State::Trial { .. }) && !is_upgrade {
        return None;
    }
    // Backing out of an upgrade would also take back a change that has yet to be seen to work.
    let is_unproven = is_upgrade && matches!(state, State::Settling { answering_since: None, .. });
    if is_unproven || !workload.is_healthy() {
        return Some(Reason::WorkloadUnhealthy.because(format!(
            "{workload} is left as it is until all of its pods are up to date and answer, since a restart now \
             could take the service down"
        )));
    }
    budget_in_the_way(workload, facts.budgets)
}

/// Whether the present sidecar may be what keeps pods down, so that waiting for them could last for ever.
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

/// A rollout evicts nothing, so Kubernetes itself would not hold it to a budget.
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
