//! Injects the sidecar into the target workload, and removes it from any previous target.

use std::time::Instant;

use outrigger_crds::{Phase, TargetRef};
use serde::de::IgnoredAny;
use tracing::info;

use super::{Reconciler, Stop, permits::UPGRADE_WAITS, rollout::Site};
use crate::{
    cluster::{Error, Kind, View, Write},
    connection::Id,
    decide::{
        CheckedSpec, Config, Drift, Finding, Plan, PortUsage, Progress, Reason, Rollout, Workload,
        autoscaler_warnings, is_own_deployment,
    },
};

/// Removes the sidecar, or deletes the workload if the operator created it. Returns whether it wrote.
pub async fn withdraw(objects: &View<'_>, connection: &Id, target: &TargetRef) -> Result<bool, Error> {
    let kind = Kind::Workload(target.kind);
    let Some(workload) = objects.workload(target).await? else { return Ok(false) };
    if is_own_deployment(connection, target, &workload) {
        objects.delete(kind, &workload.metadata).await?;
    } else if is_own_deployment(&connection.namesake(), target, &workload) {
        return Ok(false);
    } else {
        let Some(patch) = workload.withdrawal(connection.names()) else { return Ok(false) };
        objects.write::<IgnoredAny>(kind, &target.name, Write::Merge(patch)).await?;
    }
    info!(%workload, "withdrew the sidecar");
    Ok(true)
}

impl Reconciler<'_> {
    pub(super) fn former_workloads(&self) -> Vec<TargetRef> {
        self.previous.workload.iter().chain(&self.state.workload).cloned().collect()
    }

    pub(super) async fn place(&mut self, config: &Config) -> Result<(), Stop> {
        let spec = &*config.valid;
        for former in self.former_workloads().iter().filter(|former| **former != spec.workload) {
            withdraw(&self.objects, self.id, former).await?;
        }
        self.state.workload = Some(spec.workload.clone());
        self.seen.target = Some(spec.workload.clone());

        let (names, workload) = (self.id.names(), self.find_workload(config).await?);
        let plan = match self.plan(config, &workload, &self.known_ports(&spec.workload)) {
            Ok(plan) => plan,
            Err(finding) => {
                // The application now declares one of the sidecar's ports, so remove the sidecar to free it.
                if workload.sidecar_takes_a_port(names) {
                    self.state.rollout = Rollout::default();
                    withdraw(&self.objects, self.id, &spec.workload).await?;
                }
                return Err(finding.into());
            }
        };
        let is_upgrade = plan.drift == Drift::Outdated;
        let mut site = Site::new(spec.workload.clone(), workload, Some((config, plan)));
        let outcome = self.roll(&mut site).await;
        let obstacle = match &outcome {
            Err(Stop::Failed(_)) => return outcome,
            Err(Stop::Obstacle(finding)) => Some(finding),
            Ok(()) => None,
        };
        if let Some((_, plan)) = site.goal {
            self.track_permits(&site.workload, &plan, obstacle.map(|finding| finding.reason));
            self.take_stock(config, &site.workload);
            self.seen.placed = Some((site.workload, plan.mark));
        }
        // A delayed upgrade is only a warning, since the current sidecar can serve this revision.
        if let Some(wait) = obstacle.filter(|it| is_upgrade && it.reason.phase() == Phase::Pending) {
            self.seen.awaits_upgrade = Some(format!("{UPGRADE_WAITS}: {}", wait.message));
            return Ok(());
        }
        outcome
    }

    /// Runs the rollout without a plan, so that rollbacks still happen when an earlier step was blocked.
    pub(super) async fn roll_back_if_harmed(&mut self) -> Result<(), Error> {
        let Some(target) = self.state.workload.clone().or_else(|| self.previous.workload.clone()) else {
            return Ok(());
        };
        let found = self.objects.workload(&target).await?;
        let Some(workload) = found.filter(|it| !is_own_deployment(&self.id.namesake(), &target, it)) else {
            return Ok(());
        };
        match self.roll(&mut Site::new(target, workload, None)).await {
            Err(Stop::Failed(error)) => Err(error),
            // The status reports the earlier obstacle instead.
            Ok(()) | Err(Stop::Obstacle(_)) => Ok(()),
        }
    }

    /// Forgets the immutable objects that are no longer mounted, and collects autoscaler warnings.
    fn take_stock(&mut self, config: &Config, workload: &Workload) {
        let Some(installed) = workload.installed(self.id.names()) else { return };
        if self.seen.pod_reports.iter().all(|seen| seen.pod.mark == installed.mark) {
            self.state.immutables.retain(&(&config.mounts() | &installed.needs().mounts));
        }
        if !config.valid.standalone {
            let autoscalers = self.context.autoscalers.within(&self.id.namespace);
            self.seen.warnings =
                autoscalers.flat_map(|it| autoscaler_warnings(&it, workload, &installed)).collect();
            self.seen.warnings.sort();
        }
    }

    pub(super) fn plan(
        &self,
        config: &Config,
        workload: &Workload,
        ports: &PortUsage,
    ) -> Result<Plan, Finding> {
        Plan::new(self.id.names(), config, workload, ports, &self.context.shared.chart, self.sidecar_fails())
    }

    pub(super) fn known_ports(&self, target: &TargetRef) -> PortUsage {
        let pods = self.seen.pod_reports.iter().map(|seen| &seen.pod);
        PortUsage::of(pods.filter(|pod| pod.mark.workload == *target))
    }

    /// Fetches the target workload. A standalone Deployment is first created or updated.
    async fn find_workload(&self, config: &Config) -> Result<Workload, Stop> {
        let CheckedSpec { workload: target, standalone, .. } = &*config.valid;
        if *standalone {
            let wanted = match self.objects.workload(target).await? {
                Some(present) => self.owner.deployment_frame(&config.valid, &present.metadata),
                None => {
                    let (empty, constraints) = (Workload::default(), self.constraints().await?);
                    let sidecar = self.plan(config, &empty, &PortUsage::default())?.sidecar;
                    self.owner.deployment(&config.valid, &sidecar.fitted(&config.valid, &empty, &constraints))
                }
            };
            self.ensure(Kind::Workload(target.kind), wanted).await?;
        }
        match self.objects.workload(target).await? {
            Some(workload) if !standalone && is_own_deployment(self.id, target, &workload) => {
                let message = format!("{workload} is this connection's own; remove spec.targetRef");
                Err(Reason::UnsupportedTarget.because(message).into())
            }
            Some(workload) if *standalone => {
                self.keep_budget(&config.valid, &workload.metadata).await.map(|()| workload)
            }
            Some(workload) => Ok(workload),
            None => {
                self.context.shared.pacer.lock().observe(self.id, Progress::Done, Instant::now());
                let message = format!("{} {} does not exist in this namespace", target.kind, target.name);
                Err(Reason::TargetNotFound.because(message).into())
            }
        }
    }
}
