//! Delays a template write for an upgrade permit, a quota permit, or the backoff after repeated reverts.

use std::time::Instant;

use k8s_openapi::jiff::Timestamp;

use super::{Reconciler, Stop};
use crate::decide::{Drift, Finding, Pacer, Plan, Progress, Reason, Workload};

pub(super) const UPGRADE_WAITS: &str = "a sidecar upgrade is waiting for its turn";

impl Reconciler<'_> {
    /// Whether the planned write may proceed now. Takes an upgrade permit if the write needs one.
    pub(super) fn is_due(&mut self, workload: &Workload, plan: &Plan) -> Result<bool, Finding> {
        let (now, metadata) = (Instant::now(), &workload.metadata);
        let written = self.state.written.as_ref().filter(|(uid, ..)| *uid == metadata.uid);
        let is_as_left = written
            .is_some_and(|(_, generation, mark)| *generation == metadata.generation && *mark == plan.mark);
        if written.is_none() {
            self.state.backoff = Default::default();
        }
        if plan.drift == Drift::Altered && is_as_left {
            self.state.backoff.saw_intact(now);
            return Ok(false);
        }
        if let Some(pause) = self.state.backoff.pause(now) {
            return Err(Reason::SidecarRemoved.because(format!(
                "something keeps undoing the sidecar in {workload}, so the operator waits {} between attempts; \
                 make it ignore the field manager {}, then edit the connection to try at once",
                humantime::format_duration(pause),
                self.id.names().container(),
            )));
        }
        let image = plan.sidecar.image();
        let is_bad = workload.installed(self.id.names()).is_none_or(|installed| installed.image() != image)
            && self.context.shared.pacer.lock().failed_elsewhere(self.id, image)
            && !self.context.pods.has_stable_pod(image, Timestamp::now());
        if plan.drift != Drift::Outdated {
            let message = format!("{image} failed in another workload; correct the chart's image values");
            return if is_bad { Err(Reason::SidecarNotStarting.because(message)) } else { Ok(true) };
        }
        // A failing sidecar keeps its pod down, so an upgrade that may fix it needs no permit.
        let needs_turn = workload.wanted_pods() > 0 && !self.sidecar_fails();
        let is_closed =
            self.previous.conditions.iter().any(|it| it.reason == Reason::SidecarOutdated.as_str());
        let admit = if is_closed { Pacer::admit_at_once } else { Pacer::admit };
        let waits = is_bad || (needs_turn && !admit(&mut self.context.shared.pacer.lock(), self.id, now));
        self.seen.awaits_upgrade = waits.then(|| UPGRADE_WAITS.into());
        Ok(!waits)
    }

    /// Takes the namespace's quota permit. Quota usage is unreliable mid-rollout, so rollouts run serially.
    pub(super) async fn take_quota(&mut self, workload: &Workload) -> Result<(), Stop> {
        let shares_quota = self.constraints().await?.charges_quota(workload);
        if shares_quota && !self.context.shared.pacer.lock().take_quota(self.id, Instant::now()) {
            self.keep_verifying();
            return Err(quota_is_busy().into());
        }
        Ok(())
    }

    /// Reports progress to the pacer, and releases the permits that the connection no longer needs.
    pub(super) fn track_permits(&self, workload: &Workload, plan: &Plan, obstacle: Option<Reason>) {
        let image_fails = obstacle == Some(Reason::SidecarNotStarting)
            && !self.state.rollout.is_held()
            && !self.context.pods.has_stable_pod(plan.sidecar.image(), Timestamp::now());
        let pods = self.context.pods.of(self.id);
        let mut pacer = self.context.shared.pacer.lock();
        let has_turn = pacer.has_turn(self.id);
        let progress = match (obstacle, workload.mark(self.id.names())) {
            _ if has_turn && image_fails => Progress::Failing,
            (Some(Reason::Verifying), _) if has_turn => Progress::Running,
            (None, Some(mark)) => Progress::of(workload, &mark, &pods, has_turn),
            _ => Progress::Done,
        };
        pacer.observe(self.id, progress, Instant::now());
        if obstacle.is_some() || !self.state.rollout.is_rolling_out() {
            pacer.release_quota(self.id);
        }
    }
}

pub(super) fn quota_is_busy() -> Finding {
    Reason::Verifying.because("waiting for another rollout under the namespace's quota")
}
