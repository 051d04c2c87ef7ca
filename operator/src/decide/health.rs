//! Derives the health of one revision from a workload's pods and their sidecars' reports.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use outrigger_crds::{PodCounts, report::Report};

use super::{Finding, Mark, Reason, SidecarPod, Workload};

/// A grace period: a pod can be ready just before its sidecar responds or has reached the application.
const WARM_UP: SignedDuration = SignedDuration::from_secs(15);

/// A pod, with its sidecar's `/status` report or the error from fetching the report.
#[derive(Clone, Debug)]
pub struct PodReport {
    pub pod: SidecarPod,
    pub report: Result<Report, String>,
}

impl PodReport {
    /// Whether any of these pods has a sidecar that does not start.
    pub fn any_fails(all: &[Self]) -> bool {
        all.iter().any(|seen| seen.pod.is_failing())
    }

    pub fn has_loaded(&self, revision: &str) -> bool {
        self.report.as_ref().is_ok_and(|report| report.revision == revision)
    }

    /// Whether forcing a volume refresh could help. A sidecar that has just started may not respond yet.
    pub fn may_lag(&self) -> bool {
        self.pod.admin.is_some()
            && !self.pod.terminating
            && (self.report.is_ok() || self.pod.ready_since.is_some())
    }

    /// A finding if the pod receives traffic but its report is unavailable, so its revision is unknown.
    pub(super) fn silence(&self, now: Timestamp) -> Option<Finding> {
        let error = self.report.as_ref().err().filter(|_| self.counts(now))?;
        Some(Reason::StatusUnreachable.because(format!(
            "the operator cannot read the status of pod {}, so no edit or revocation is known to have arrived: \
             {error}; let it reach the sidecar's admin port",
            self.pod.name
        )))
    }

    /// Whether the pod counts towards the status: it receives traffic, and has warmed up or had time to.
    fn counts(&self, now: Timestamp) -> bool {
        let has_reached = |report: &Report| report.upstream.as_ref().is_none_or(|it| it.reachable);
        let is_warm = self.report.as_ref().is_ok_and(has_reached);
        let since = self.pod.ready_since.filter(|_| !self.pod.terminating);
        since.is_some_and(|since| is_warm || now.duration_since(since).abs() > WARM_UP)
    }
}

pub(super) struct Health<'a> {
    workload: &'a Workload,
    mark: &'a Mark,
    revision: &'a str,
    now: Timestamp,
    /// The workload's pods that have a sidecar.
    all: Vec<&'a PodReport>,
    /// The pods that receive traffic. Other pods that start or terminate do not affect the status.
    ready: Vec<&'a PodReport>,
}

impl<'a> Health<'a> {
    pub fn new(
        workload: &'a Workload,
        mark: &'a Mark,
        revision: &'a str,
        pod_reports: &'a [PodReport],
        now: Timestamp,
    ) -> Self {
        let all: Vec<_> = pod_reports.iter().filter(|seen| seen.pod.mark.workload == mark.workload).collect();
        let ready = all.iter().copied().filter(|seen| seen.counts(now)).collect();
        Self { workload, mark, revision, now, all, ready }
    }

    fn live(&self) -> impl Iterator<Item = &'a SidecarPod> {
        self.all.iter().map(|seen| &seen.pod).filter(|pod| !pod.terminating)
    }

    /// The reports of the ready pods that have loaded this revision and have the mounts that it needs.
    pub fn current(&self) -> impl Iterator<Item = &'a Report> {
        let is_current =
            |seen: &&&PodReport| seen.has_loaded(self.revision) && seen.pod.mark.shape == self.mark.shape;
        self.ready.iter().filter(is_current).filter_map(|seen| seen.report.as_ref().ok())
    }

    /// A report from a sidecar that is serving tools, preferably from the current revision.
    pub fn offer(&self) -> Option<&'a Report> {
        let any = self.ready.iter().filter_map(|seen| seen.report.as_ref().ok());
        self.current().chain(any).find(|report| report.serving)
    }

    /// Whether a pod that receives traffic is known to serve an older revision.
    fn lags(&self) -> bool {
        self.ready.iter().any(|seen| seen.report.is_ok() && !seen.has_loaded(self.revision))
    }

    pub fn counts(&self) -> PodCounts {
        PodCounts { current: self.current().count(), total: self.workload.pods().max(self.live().count()) }
    }

    /// The finding for the SidecarReady condition. `refusal` is why the workload cannot create pods, if any.
    pub fn sidecar(&self, refusal: Option<&str>) -> Finding {
        let workload = self.workload;
        let refused =
            |cause| Reason::PodsNotCreated.because(format!("{workload} cannot create pods: {cause}"));
        let loaded =
            || Reason::Loaded.because(format!("every ready pod of {workload} has loaded this revision"));
        let problem = self.failure().or(refusal.map(refused));
        problem.or_else(|| self.rollout()).or_else(|| self.loading()).unwrap_or_else(loaded)
    }

    fn failure(&self) -> Option<Finding> {
        let (pod, failure) = self.live().find_map(|pod| Some((&pod.name, pod.failure.as_ref()?)))?;
        let message = format!("the sidecar of pod {pod} does not start: {failure}");
        Some(Reason::SidecarNotStarting.because(message))
    }

    /// A finding if some pod lacks the sidecar, or lacks the ports, mounts or resources of this revision.
    fn rollout(&self) -> Option<Finding> {
        let workload = self.workload;
        // Another controller may run pods from the template, as Argo Rollouts does with `workloadRef`.
        if workload.wanted_pods() == 0 && self.live().next().is_none() {
            return Some(Reason::ScaledToZero.because(format!("{workload} has no pods; scale it up")));
        }
        let some_lack_it = workload.has_old_pods() && workload.pods() > self.all.len();
        let some_are_misshapen = self.live().any(|pod| pod.mark.shape != self.mark.shape);
        if !some_lack_it && !some_are_misshapen && self.live().next().is_some() {
            return None;
        }
        Some(if workload.is_paused() {
            Reason::RolloutPaused.because(format!("{workload} is paused; `kubectl rollout resume` it"))
        } else if workload.updates_on_delete() {
            let message =
                format!("{workload} updates OnDelete; delete its pods to give them the new sidecar");
            Reason::OnDeleteStrategy.because(message)
        } else {
            Reason::RollingOut.because(format!("{workload} is replacing its pods{}", self.unscheduled()))
        })
    }

    fn unscheduled(&self) -> String {
        let stuck = self.live().find_map(|pod| Some((&pod.name, pod.unscheduled.as_ref()?)));
        stuck.map(|(pod, why)| format!("; pod {pod} has no node: {why}")).unwrap_or_default()
    }

    /// A finding if no pod is ready, or some ready pod is not known to serve this revision.
    fn loading(&self) -> Option<Finding> {
        if self.ready.is_empty() {
            let message = format!("no pod of {} is ready yet{}", self.workload, self.unscheduled());
            return Some(Reason::PodsNotReady.because(message));
        }
        if let Some(silence) = self.ready.iter().find_map(|seen| seen.silence(self.now)) {
            return Some(silence);
        }
        if self.lags() {
            return Some(Reason::Loading.because("waiting for every ready pod to load this revision"));
        }
        if let Some(cause) = self.current().find_map(|report| report.waiting.as_ref()) {
            return Some(Reason::WaitingForUpstream.because(cause));
        }
        let idle = self.current().any(|report| !report.serving);
        idle.then(|| Reason::Loading.because("the sidecar has nothing to serve yet"))
    }

    pub fn upstream(&self) -> Option<Finding> {
        let reports = self.ready.iter().filter_map(|seen| Some((&seen.pod, seen.report.as_ref().ok()?)));
        let probes = reports.filter_map(|(pod, report)| Some((pod, report.upstream.as_ref()?)));
        let (pod, worst) = probes.min_by_key(|(_, upstream)| upstream.reachable)?;
        Some(if worst.reachable {
            Reason::Reachable.because("the upstream answers")
        } else if !self.mark.kind.is_connection() {
            Reason::NoMembers.because(&worst.message)
        } else {
            let message = format!("from pod {}: {}; check spec.upstream", pod.name, worst.message);
            Reason::UpstreamUnreachable.because(message)
        })
    }
}
