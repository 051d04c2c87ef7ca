//! The observed inputs to the rollout state machine.

use k8s_openapi::{api::policy::v1::PodDisruptionBudget, jiff::Timestamp};
use outrigger_crds::RolloutTrial;

use super::SETTLING;
use crate::{
    decide::{Drift, Mark, Mount, Plan, PodReport, Sidecar, Workload},
    names::Names,
};

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub now: Timestamp,
    pub names: Names<'a>,
    pub workload: &'a Workload,
    /// Whether the workload is a Deployment that the operator created for a connection without `targetRef`.
    pub is_standalone: bool,
    /// The connection's pods, with their sidecars' reports.
    pub pod_reports: &'a [PodReport],
    /// `None` while another problem blocks the reconcile. No change starts then, but rollbacks still happen.
    pub plan: Option<&'a Plan>,
    pub generation: i64,
    pub is_enabled: bool,
    /// Whether `upstream.url` is the application in the same pod.
    pub upstream_is_in_pod: bool,
    /// The Secrets and ConfigMaps that the spec refers to but that do not exist.
    pub absent: &'a [Mount],
    /// The namespace's PodDisruptionBudgets. Loaded only if the plan changes the template.
    pub budgets: &'a [PodDisruptionBudget],
    /// A digest of the LimitRanges and quotas. Set only if the rollout is held, or pods are down or missing.
    pub constraints: &'a str,
    pub shortage: Option<&'a Shortage>,
}

/// Why a workload that has the sidecar cannot create pods. Remedies are tried only while no pod is ready.
#[derive(Debug, Default)]
pub struct Shortage {
    pub cause: String,
    /// The same sidecar, with resources that would be admitted.
    pub refitted: Option<Sidecar>,
    pub is_admitted_without_sidecar: bool,
}

impl<'a> Facts<'a> {
    pub(super) fn installed(&self) -> Option<Sidecar> {
        self.workload.installed(self.names)
    }

    /// Without a plan, any installed sidecar counts as up to date.
    pub(super) fn drift(&self) -> Drift {
        let unplanned = || if self.installed().is_some() { Drift::None } else { Drift::Absent };
        self.plan.map_or_else(unplanned, |plan| plan.drift)
    }

    pub(super) fn settings(&self) -> &'a str {
        self.plan.map_or("", |plan| &plan.settings)
    }

    pub(super) fn intact_sidecar(&self) -> Option<String> {
        let mark = self.workload.mark(self.names)?;
        (!matches!(self.drift(), Drift::Altered | Drift::Absent)).then(|| mark.digest())
    }

    pub(super) fn trial(&self, judges_application: bool) -> RolloutTrial {
        let deadline = self.workload.start_deadline().as_secs().try_into().unwrap_or(u32::MAX);
        RolloutTrial {
            settings: self.settings().into(),
            application: self.workload.application(),
            pods: self.workload.wanted_pods(),
            patience_seconds: judges_application.then_some(deadline),
        }
    }

    pub fn sidecar_fails(&self) -> bool {
        PodReport::any_fails(self.pod_reports)
    }

    /// Whether the sidecar was removed or altered in the template while pods still run it.
    pub(super) fn pods_run_lost_sidecar(&self) -> bool {
        let is_alike = |one: &Mark, other: &Mark| one.workload == other.workload && one.shape == other.shape;
        self.plan.is_some_and(|plan| self.pod_reports.iter().any(|it| is_alike(&it.pod.mark, &plan.mark)))
            && matches!(self.drift(), Drift::Absent | Drift::Altered)
    }

    /// The pods that have the template's sidecar and are not terminating.
    pub(super) fn current_pods(&self) -> impl Iterator<Item = &'a PodReport> + use<'a> {
        let mark = self.workload.mark(self.names);
        self.pod_reports.iter().filter(move |it| !it.pod.terminating && Some(&it.pod.mark) == mark.as_ref())
    }

    /// Whether the rollout is complete, and `holds` is true of as many pods as were wanted when it began.
    pub(super) fn all_pods(&self, trial: &RolloutTrial, holds: impl Fn(&PodReport) -> bool) -> bool {
        let enough = self.workload.wanted_pods().min(trial.pods).max(1);
        self.current_pods().filter(|it| holds(it)).count() >= enough
            && self.workload.is_observed()
            && !self.workload.has_old_pods()
    }

    /// Whether the pod's application is known to be up: a kubelet probe or the sidecar has reached it, or it
    /// has run for longer than the workload's startup deadline.
    pub(super) fn answers(&self, seen: &PodReport) -> bool {
        let upstream = seen.report.as_ref().ok().and_then(|report| report.upstream.as_ref());
        seen.pod.ready_since.is_some()
            && (self.workload.probes_the_application()
                || (self.upstream_is_in_pod && upstream.is_some_and(|it| it.reachable))
                || seen.pod.has_run_for(self.workload.start_deadline(), self.now))
    }

    pub(super) fn has_settled(&self, seen: &PodReport) -> bool {
        self.answers(seen) && seen.pod.has_run_for(SETTLING, self.now)
    }
}
