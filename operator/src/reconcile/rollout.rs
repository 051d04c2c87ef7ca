//! Gathers the inputs of the rollout state machine, and carries out the steps that it returns.

use std::time::Instant;

use k8s_openapi::{api::policy::v1::PodDisruptionBudget, jiff::Timestamp};
use outrigger_crds::TargetRef;
use tracing::{info, warn};

use super::{Reconciler, Stop, WATCH};
use crate::{
    cluster::{Error, Kind, Write},
    decide::{
        Config, Drift, Event, Facts, Plan, Reason, Shortage, Sidecar, Step, Workload, is_own_deployment,
    },
};

/// A workload and its rollout inputs, for one reconcile.
pub(super) struct Site<'a> {
    pub target: TargetRef,
    pub workload: Workload,
    /// The desired configuration and sidecar. `None` while another problem blocks the reconcile.
    pub goal: Option<(&'a Config, Plan)>,
    budgets: Vec<PodDisruptionBudget>,
    constraints: String,
    shortage: Option<Shortage>,
}

impl<'a> Site<'a> {
    pub fn new(target: TargetRef, workload: Workload, goal: Option<(&'a Config, Plan)>) -> Self {
        Self { target, workload, goal, budgets: Vec::new(), constraints: String::new(), shortage: None }
    }

    pub fn drift(&self) -> Option<Drift> {
        self.goal.as_ref().map(|(_, plan)| plan.drift)
    }
}

impl Reconciler<'_> {
    pub(super) async fn roll(&mut self, site: &mut Site<'_>) -> Result<(), Stop> {
        self.gather(site).await?;
        // `batch` holds the other connections' proven sidecars, if this change is batched with theirs.
        let (mut event, mut batch) = (Event::Observed, None);
        loop {
            event = match self.transition(site, event) {
                Step::Rest => return Ok(()),
                Step::Wait(finding) => return Err(finding.into()),
                Step::Prove => {
                    let Some((config, plan)) = &site.goal else { return Ok(()) };
                    if !self.is_due(&site.workload, plan)? {
                        return Ok(());
                    }
                    batch = self.join_batch(site);
                    Event::Proven(self.prove(config, plan, &site.workload, batch.as_deref()).await?.into())
                }
                Step::Write(sidecar) => {
                    self.save_rollout().await?;
                    self.install(site, &sidecar, batch.as_deref()).await?;
                    Event::Written
                }
                Step::Restore(fallback) => {
                    if let Err(error) = self.save_rollout().await {
                        warn!(%error, "cannot record that the change is backed out");
                    }
                    self.restore(site, fallback.as_ref()).await?;
                    Event::Written
                }
            };
        }
    }

    /// Reading a list subscribes the connection to its changes, so lists are read only when needed.
    async fn gather(&mut self, site: &mut Site<'_>) -> Result<(), Error> {
        site.shortage = self.shortage(site).await?;
        let has_pod_down = self.seen.pod_reports.iter().any(|it| it.pod.down_for(Timestamp::now()).is_some());
        let may_do_harm = self.sidecar_fails() || (has_pod_down && !self.state.rollout.is_steady());
        if may_do_harm {
            // A rollback deadline may pass without any watch event.
            self.look_again(WATCH);
        }
        if has_pod_down || self.state.rollout.is_held() || site.shortage.is_some() {
            site.constraints = self.constraints().await?.digest();
        }
        match site.drift() {
            Some(Drift::None) => self.state.backoff.saw_intact(Instant::now()),
            Some(_) => site.budgets = self.objects.list(Kind::PodDisruptionBudget).await?,
            None => {}
        }
        Ok(())
    }

    fn facts<'s>(&'s self, site: &'s Site<'_>) -> Facts<'s> {
        let valid = self.state.verdicts.last_valid();
        Facts {
            now: Timestamp::now(),
            names: self.id.names(),
            workload: &site.workload,
            is_standalone: is_own_deployment(self.id, &site.target, &site.workload),
            pod_reports: &self.seen.pod_reports,
            plan: site.goal.as_ref().map(|(_, plan)| plan),
            generation: self.generation,
            is_enabled: site.goal.as_ref().is_some_and(|(config, _)| config.latest.enabled),
            upstream_is_in_pod: valid.is_some_and(|valid| valid.upstream_port.is_some()),
            absent: &self.seen.absent,
            budgets: &site.budgets,
            constraints: &site.constraints,
            shortage: site.shortage.as_ref(),
        }
    }

    fn transition(&mut self, site: &Site<'_>, event: Event) -> Step {
        let facts = self.facts(site);
        let (rollout, step) = self.state.rollout.transition(event, &facts);
        if let Some(image) = rollout.failed_image(&facts) {
            self.context.shared.pacer.lock().note_failure(self.id, image);
        }
        self.state.rollout = rollout;
        step
    }

    /// Joins the workload's batch. Upgrades are paced separately, and a possible outage fix never waits.
    fn join_batch(&self, site: &Site<'_>) -> Option<Vec<Sidecar>> {
        let facts = self.facts(site);
        let can_wait = matches!(site.drift(), Some(Drift::Absent | Drift::Reshaped))
            && site.workload.wanted_pods() > 0
            && !(facts.is_standalone || self.state.rollout.is_repair(&facts) || facts.sidecar_fails());
        can_wait.then(|| self.context.batches.lock().join(self.id, &site.target, Instant::now()))
    }

    async fn install(
        &mut self,
        site: &mut Site<'_>,
        sidecar: &Sidecar,
        batch: Option<&[Sidecar]>,
    ) -> Result<(), Stop> {
        if batch.is_some_and(|beside| !self.context.batches.lock().complete(self.id, sidecar, beside)) {
            self.keep_verifying();
            let message = "waiting for the other connections of this workload";
            return Err(Reason::Verifying.because(message).into());
        }
        // A resource refit skips the quota permit: it needs no more quota, and the service is down.
        if site.shortage.as_ref().is_none_or(|it| it.refitted.is_none()) {
            self.take_quota(&site.workload).await?;
        }
        let write = match (site.drift(), batch.unwrap_or_default()) {
            (Some(Drift::Absent), []) => Write::Apply(site.workload.injection(sidecar)),
            (_, others) => Write::Merge(site.workload.joint_replacement(sidecar, others)),
        };
        self.write_template(site, write, Some(sidecar)).await?;
        info!(workload = %site.workload, "wrote the sidecar");
        let metadata = &site.workload.metadata;
        self.state.written = Some((metadata.uid.clone(), metadata.generation, sidecar.mark.clone()));
        self.state.backoff.record(Instant::now());
        if let Some((_, plan)) = &mut site.goal {
            plan.mark = sidecar.mark.clone();
        }
        Ok(())
    }

    async fn restore(&mut self, site: &mut Site<'_>, fallback: Option<&Sidecar>) -> Result<(), Error> {
        let patch = match fallback {
            Some(sidecar) => Some(site.workload.replacement(sidecar)),
            None => site.workload.removal(self.id.names()),
        };
        if let Some(patch) = patch {
            self.write_template(site, Write::Merge(patch), fallback).await?;
            warn!(workload = %site.workload, "backed out");
        }
        Ok(())
    }

    /// Writes the pod template. `sidecar` is the sidecar that the write leaves in it, if any.
    async fn write_template(
        &mut self,
        site: &mut Site<'_>,
        write: Write,
        sidecar: Option<&Sidecar>,
    ) -> Result<(), Error> {
        site.workload =
            self.objects.write(Kind::Workload(site.target.kind), &site.target.name, write).await?;
        // Recompute the drift, since a mutating webhook may have altered the sidecar.
        if let Some((_, plan)) = &mut site.goal {
            plan.drift = sidecar.map_or(Drift::Absent, |sidecar| site.workload.drift(sidecar));
        }
        (self.state.shortfall, self.state.disproof) = (None, None);
        Ok(())
    }
}
