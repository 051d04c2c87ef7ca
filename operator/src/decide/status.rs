//! Computes a connection's status from what a reconcile observed.

use std::time::Duration;

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use outrigger_crds::{
    ImmutableMount, McpConnectionStatus, Phase, RolloutRecord, TargetRef,
    report::{Import, Report, Skipped},
};

use super::{
    CheckedSpec, Finding, Mark, Mount, MountKind, PodReport, Reason, Workload, finding::brief,
    handoff::is_too_old, health::Health,
};

const MAX_LISTED: usize = 50;

/// What a reconcile observed. Most fields stay empty if the connection has no valid spec to serve.
#[derive(Debug, Default)]
pub struct Observation {
    /// The generation and digest of the last valid spec.
    pub valid: Option<(i64, String)>,
    pub revision: Option<String>,
    /// Whether sidecars should have no configuration, and so reject every call, instead of `revision`.
    pub is_closed: bool,
    /// Why the configuration could not be removed although `is_closed` is set.
    pub cannot_close: Option<String>,
    /// Whether a sidecar has stayed on an old revision for too long.
    pub is_overdue: bool,
    pub endpoint: Option<String>,
    pub absent: Vec<Mount>,
    /// The mounted objects that replaced immutable objects of the same name.
    pub replaced: Vec<Mount>,
    pub immutable_mounts: Vec<ImmutableMount>,
    pub issuer_error: Option<String>,
    /// The workload that has, or may still have, the sidecar.
    pub target: Option<TargetRef>,
    /// The workload, and the sidecar that it should run.
    pub placed: Option<(Workload, Mark)>,
    /// Why the ConfigMap, the Service or the workload could not be brought to its desired state.
    pub obstacle: Option<Finding>,
    /// Why the workload cannot create pods.
    pub refusal: Option<String>,
    /// Why an upgrade of the sidecar has not begun.
    pub awaits_upgrade: Option<String>,
    pub warnings: Vec<String>,
    pub record: Option<RolloutRecord>,
    pub pod_reports: Vec<PodReport>,
}

impl Observation {
    pub fn status(
        &self,
        spec: &CheckedSpec,
        previous: &McpConnectionStatus,
        now: Timestamp,
    ) -> McpConnectionStatus {
        let health = self.placed.as_ref().zip(self.revision.as_ref()).map(|((workload, mark), revision)| {
            Health::new(workload, mark, revision, &self.pod_reports, now)
        });
        let health = health.as_ref();
        let current: Vec<_> = health.into_iter().flat_map(Health::current).collect();
        let unseen = || Reason::NotObserved.because("no running sidecar has reported yet");
        let outdated = current.iter().find(|report| spec.is_valid() && is_too_old(report)).map(|report| {
            Reason::SidecarOutdated.because(format!(
                "a sidecar is too old for this spec, and is closed until it is upgraded: {}",
                report.problems.join("; ")
            ))
        });
        let upstream = health.and_then(Health::upstream).filter(|_| outdated.is_none());
        let problem = self.exposure().or_else(|| self.obstacle.clone()).or(outdated);
        let sidecar = problem.or_else(|| Some(health?.sidecar(self.refusal.as_deref())));
        let findings = [
            ("Accepted", self.accepted(spec, &current)),
            ("SecretsResolved", self.secrets(&current).unwrap_or_else(unseen)),
            ("SidecarReady", sidecar.unwrap_or_else(unseen)),
            ("UpstreamReachable", upstream.unwrap_or_else(unseen)),
        ];
        let ready = self.ready(spec, findings.each_ref().map(|(_, finding)| finding), now);

        let offer = health.and_then(Health::offer);
        let controlled = self.placed.as_ref().filter(|_| !spec.standalone).and_then(|(workload, _)| {
            Some(format!(
                "{} controls {workload}, and may undo the sidecar; consider leaving out spec.targetRef",
                workload.controller()?
            ))
        });
        let own = self.awaits_upgrade.iter().chain(&controlled).chain(&self.warnings);
        // A login may be failing in only one of the pods.
        let reported = offer.into_iter().chain(current.iter().copied()).flat_map(|report| &report.warnings);
        let mut listed = std::collections::HashSet::new();
        let warnings = own.chain(reported).filter(|warning| listed.insert(*warning));
        McpConnectionStatus {
            phase: ready.reason.phase(),
            endpoint: self.endpoint.clone(),
            observed_generation: Some(spec.generation),
            revision: self.revision.clone(),
            last_valid_digest: self.valid.as_ref().map(|(_, digest)| digest.clone()),
            workload: self.target.clone(),
            rollout: self.record.clone(),
            immutable_mounts: self.immutable_mounts.clone(),
            pods: health.map(Health::counts).unwrap_or_default(),
            tools: offer.map(|report| report.tools),
            resources: offer.map(|report| report.resources),
            import: offer.and_then(|report| report.import.as_ref()).map(abridged),
            warnings: warnings.take(MAX_LISTED).map(|warning| brief(warning)).collect(),
            conditions: (findings.into_iter().chain([("Ready", ready)]))
                .map(|(kind, finding)| condition(kind, finding, spec.generation, previous, now))
                .collect(),
        }
    }

    /// The Ready condition: the first error, else the first pending finding. A disabled connection ignores
    /// those, but becomes inactive only once every pod is known to have stopped serving.
    fn ready(&self, spec: &CheckedSpec, findings: [&Finding; 4], now: Timestamp) -> Finding {
        let first = |phase| findings.into_iter().find(|finding| finding.reason.phase() == phase).cloned();
        let loading =
            || self.behind().map(|_| Reason::Loading.because("waiting for every pod to load this revision"));
        let found = match spec.enabled || !spec.is_valid() {
            true => (first(Phase::Error).or_else(|| first(Phase::Pending)).or_else(loading)).unwrap_or_else(
                || Reason::Serving.because(format!("serving generation {}", spec.generation)),
            ),
            false => (loading().or_else(|| self.pod_reports.iter().find_map(|seen| seen.silence(now))))
                .unwrap_or_else(|| Reason::Disabled.because("spec.enabled is false, and callers get 503")),
        };
        self.exposure().unwrap_or(found)
    }

    fn accepted(&self, spec: &CheckedSpec, current: &[&Report]) -> Finding {
        if !spec.is_valid() {
            let problems = spec.problems.join("; ");
            // A sidecar whose only problems are in `access` uses the latest tools, so it keeps no old ones.
            let keeps_all = |report: &&Report| {
                report.serving
                    && !report.narrowed
                    && report.problems.iter().any(|it| !it.starts_with("spec.access"))
            };
            let rest = match current.iter().any(keeps_all) {
                true => "and a sidecar from an earlier release still serves what the edit takes away",
                false => "less what the edit takes away",
            };
            return Reason::InvalidSpec.because(match &self.valid {
                Some((generation, _)) => {
                    format!("{problems} (the tools of generation {generation} stay in use, {rest})")
                }
                None => problems,
            });
        }
        // Skip reports with missing keys: those cause the problems, and SecretsResolved reports them.
        let mut able = current.iter().filter(|report| !is_too_old(report));
        match able.find(|report| !report.problems.is_empty() && report.missing.is_empty()) {
            Some(report) => Reason::RejectedBySidecar.because(report.problems.join("; ")),
            None => Reason::Valid.because("the spec is valid"),
        }
    }

    fn secrets(&self, current: &[&Report]) -> Option<Finding> {
        self.valid.as_ref()?;
        Some(if let Some(mount) = self.replaced.first() {
            // A sidecar that ignores the stale contents reports that object's keys as missing.
            let ignores =
                |report: &&Report| report.missing.iter().any(|it| it.starts_with(&format!("{mount},")));
            let effect = match current.iter().all(ignores) {
                true => "so it is not used",
                false => "and a sidecar from an earlier release still accepts those",
            };
            Reason::ImmutableReplaced.because(format!(
                "{mount} replaced an immutable one whose contents nodes may keep, {effect}; give it a new name"
            ))
        } else if let Some(first) = self.absent.first() {
            let reason = match first.kind {
                MountKind::Secret => Reason::SecretNotFound,
                MountKind::ConfigMap => Reason::ConfigMapNotFound,
            };
            let all: Vec<_> = self.absent.iter().map(Mount::to_string).collect();
            reason.because(format!("not found in this namespace: {}", all.join(", ")))
        } else if let Some(report) = current.iter().find(|report| !report.missing.is_empty()) {
            Reason::KeyNotFound.because(format!("absent or empty: {}", report.missing.join("; ")))
        } else if let Some(error) = &self.issuer_error {
            Reason::IssuerUnavailable.because(format!("ServiceAccount tokens cannot be checked: {error}"))
        } else {
            Reason::Resolved.because("every referenced object exists")
        })
    }
}

/// The status of a connection whose deletion has to wait.
pub fn deleting(
    previous: &McpConnectionStatus,
    why: Finding,
    generation: Option<i64>,
    now: Timestamp,
) -> McpConnectionStatus {
    McpConnectionStatus {
        phase: why.reason.phase(),
        endpoint: None,
        observed_generation: generation,
        conditions: vec![condition("Ready", why, generation.unwrap_or_default(), previous, now)],
        ..previous.clone()
    }
}

fn condition(
    kind: &str,
    finding: Finding,
    generation: i64,
    previous: &McpConnectionStatus,
    now: Timestamp,
) -> Condition {
    let status = finding.reason.status();
    let unchanged = previous.conditions.iter().find(|old| old.type_ == kind && old.status == status);
    Condition {
        type_: kind.into(),
        status: status.into(),
        reason: finding.reason.as_str().into(),
        message: finding.message,
        observed_generation: Some(generation),
        last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
    }
}

fn abridged(import: &Import) -> Import {
    let cut =
        |skipped: &Skipped| Skipped { operation: brief(&skipped.operation), reason: brief(&skipped.reason) };
    Import { imported: import.imported, skipped: import.skipped.iter().take(MAX_LISTED).map(cut).collect() }
}

pub fn ready_condition(status: &McpConnectionStatus) -> Option<&Condition> {
    status.conditions.iter().find(|condition| condition.type_ == "Ready")
}

/// Whether the Ready condition's change deserves an Event. The transient states of an edit do not.
pub fn is_news(previous: &McpConnectionStatus, status: &McpConnectionStatus) -> bool {
    let gist =
        |status| ready_condition(status).map(|ready| (ready.reason.as_str(), ready.observed_generation));
    let passing =
        [Reason::Loading, Reason::NotObserved, Reason::PodsNotReady, Reason::Verifying].map(Reason::as_str);
    gist(status).is_some_and(|(reason, _)| !passing.contains(&reason)) && gist(status) != gist(previous)
}

/// The requeue delay. Sidecar reports cannot be watched, so they are polled: often just after a change, and
/// less often the longer the status has been `unchanged`.
pub fn requeue_after(status: &McpConnectionStatus, seen: &Observation, unchanged: Duration) -> Duration {
    let seconds = Duration::from_secs;
    let any_answer = seen.pod_reports.iter().any(|pod_report| pod_report.report.is_ok());
    match status.phase {
        _ if seen.awaits_upgrade.is_some() => seconds(3),
        _ if seen.pod_reports.is_empty() => seconds(if seen.obstacle.is_some() { 30 } else { 300 }),
        Phase::Active | Phase::Inactive => seconds(15),
        Phase::Pending | Phase::Error => {
            let soonest = Duration::from_millis(if status.phase == Phase::Pending { 100 } else { 500 });
            (unchanged / 4).clamp(soonest, seconds(if any_answer { 15 } else { 60 }))
        }
    }
}

#[cfg(test)]
mod tests;
