//! Preflight checks that a workload's new pods will be admitted and will start, before any pod is replaced.

use std::{net::IpAddr, time::Instant};

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Reconciler, Stop, permits::quota_is_busy};
use crate::{
    cluster::{Error, Kind, Refusal, answering},
    decide::{
        Config, Constraints, Drift, Finding, Plan, PortUsage, Reason, Sidecar, Workload, canary,
        canary_labels, differences, is_over_quota, targeted_ports,
    },
};

/// How many of a workload's pods are probed for open ports.
const PODS_PROBED: usize = 3;

impl Reconciler<'_> {
    pub(super) async fn constraints(&self) -> Result<Constraints, Error> {
        let ranges = self.objects.list(Kind::LimitRange).await?;
        Ok(Constraints::new(ranges, self.objects.list(Kind::ResourceQuota).await?))
    }

    /// Checks the planned sidecar together with those in `batch`, and returns it fitted to the namespace.
    pub(super) async fn prove(
        &mut self,
        config: &Config,
        plan: &Plan,
        workload: &Workload,
        batch: Option<&[Sidecar]>,
    ) -> Result<Sidecar, Stop> {
        match self.try_to_prove(config, plan, &workload.with(batch.unwrap_or_default())).await {
            // Keep reporting the previous failure while the checks run again.
            Err(Stop::Obstacle(waiting)) if waiting.reason == Reason::Verifying => {
                self.keep_verifying();
                let disproof = self.state.disproof.clone().filter(|(about, _)| *about == self.generation);
                Err(disproof.map_or(waiting, |(_, finding)| finding).into())
            }
            Err(Stop::Obstacle(Finding { reason, message })) => {
                let finding = reason.because(format!("{workload} is left as it is: {message}"));
                self.state.disproof = Some((self.generation, finding.clone()));
                Err(finding.into())
            }
            other => other,
        }
    }

    async fn try_to_prove(
        &mut self,
        config: &Config,
        plan: &Plan,
        workload: &Workload,
    ) -> Result<Sidecar, Stop> {
        let (spec, constraints) = (&config.valid, self.constraints().await?);
        // Quota usage is unreliable during another rollout or a canary, so wait for those to finish.
        let shares_quota = constraints.charges_quota(workload);
        if shares_quota && !self.context.shared.pacer.lock().is_quota_free(self.id, Instant::now()) {
            return Err(quota_is_busy().into());
        }
        if constraints.has_quota() && self.context.canaries.lock().runs_in(&self.id.namespace) {
            return Err(canary_runs().into());
        }

        let mut sidecar = plan.sidecar.fitted(spec, workload, &constraints);
        if shares_quota
            && let Some(shortage) =
                constraints.shortages(workload, &workload.pod_with(&sidecar)["spec"]).first()
        {
            return Err(Reason::PodsNotCreated.because(shortage.to_string()).into());
        }
        let mut pods = self.seen.pod_reports.iter().map(|seen| &seen.pod);
        let runs_already = plan.drift != Drift::Outdated
            && pods.any(|pod| pod.image == sidecar.image() && pod.ready_since.is_some());
        if !runs_already {
            self.consult_canary(workload, &sidecar.fitted(spec, &Workload::default(), &constraints)).await?;
        }
        let gathering = self.context.batches.lock().remaining(self.id, &spec.workload, Instant::now());
        if let Some(remaining) = gathering {
            self.look_again(remaining);
            let message = "waiting a moment for other connections to this workload";
            return Err(Reason::Verifying.because(message).into());
        }

        if !plan.keeps_ports && !spec.standalone {
            let port_usage = self.port_usage(config, workload).await?;
            sidecar = self.plan(config, workload, &port_usage)?.sidecar.fitted(spec, workload, &constraints);
        }
        self.try_admission(workload, &sidecar).await?;
        Ok(sidecar)
    }

    /// Looks for the ports that the application uses without declaring them.
    async fn port_usage(&self, config: &Config, workload: &Workload) -> Result<PortUsage, Error> {
        let targeted = targeted_ports(&self.objects.services_of_others().await?, &workload.pod_labels());
        let mut port_usage = PortUsage { targeted, ..self.known_ports(&config.valid.workload) };
        let ports = port_usage.candidates(self.id.names(), &config.valid, workload);
        let pods = self.pod_requests().selected_by(workload.selector()).await?;
        let running = pods.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
        let running =
            running.filter_map(|pod| pod.status.filter(|it| it.phase.as_deref() == Some("Running")));
        let addresses = running.filter_map(|status| status.pod_ip?.parse::<IpAddr>().ok()).take(PODS_PROBED);
        for answered in join_all(addresses.map(|address| answering(address, &ports))).await {
            port_usage.note_answers(&ports, answered);
        }
        Ok(port_usage)
    }

    async fn try_admission(&self, workload: &Workload, sidecar: &Sidecar) -> Result<(), Stop> {
        let (pods, bare) = (self.pod_requests(), workload.pod_without(self.id.names()));
        let with = match pods.dry_run(&workload.pod_with(sidecar)).await? {
            Ok(with) => with,
            // Without surge, the old pod frees its quota before the new pod is created.
            Err(refusal) if workload.surge() == 0 && is_over_quota(&refusal.message) => return Ok(()),
            Err(refusal) => return Err(refused("its new pods", refusal).into()),
        };
        if sidecar.is_standalone() {
            return Ok(());
        }
        let Ok(without) = pods.dry_run(&bare).await? else { return Ok(()) };
        let mut changed = differences(workload, &with, &without);
        // Ignore fields that differ between identical dry runs: a webhook may set a unique value per pod.
        if !changed.is_empty()
            && let Ok(again) = pods.dry_run(&bare).await?
        {
            changed = &changed - &differences(workload, &without, &again);
        }
        changed.first().map_or(Ok(()), |field| {
            Err(Stop::Obstacle(Reason::ApplicationChanged.because(format!(
                "with the sidecar, admission would change {field}; on OpenShift, set the chart's \
                 sidecar.seccompProfile to false"
            ))))
        })
    }

    /// Starts the canary unless its result is cached. The background upkeep task then monitors the pod.
    async fn consult_canary(&self, workload: &Workload, sidecar: &Sidecar) -> Result<(), Stop> {
        let pod = canary(workload, sidecar);
        let key =
            (self.id.namespace.clone(), pod["metadata"]["name"].as_str().unwrap_or_default().to_owned());
        let canaries = &self.context.canaries;
        if canaries.lock().claim(&key, Instant::now()) {
            let created = self.create_canary(workload, pod).await;
            if !matches!(created, Ok(None)) {
                canaries.lock().end(&key);
            }
            if let Some(refusal) = created? {
                return Err(refused("a pod that tests the sidecar's image", refusal).into());
            }
        }
        Ok(canaries.lock().result(&key).unwrap_or_else(|| Err(canary_runs()))?)
    }

    async fn create_canary(&self, workload: &Workload, mut pod: Value) -> Result<Option<Refusal>, Error> {
        pod["metadata"]["labels"] = json!(canary_labels(workload, &self.objects.services_of_others().await?));
        pod["metadata"]["ownerReferences"] = json!([self.owner.reference()]);
        self.pod_requests().create(&pod).await
    }
}

fn canary_runs() -> Finding {
    Reason::Verifying.because("a canary pod is showing whether the sidecar starts in this namespace")
}

fn refused(what: &str, refusal: Refusal) -> Finding {
    let fix = match &refusal {
        Refusal { is_invalid: true, .. } => "correct spec.sidecar",
        Refusal { message, .. } if is_over_quota(message) => "raise the quota",
        _ => "change the rule, or suit spec.sidecar.resources or the chart's image to it",
    };
    let reason = if refusal.is_invalid { Reason::WriteRefused } else { Reason::PodsNotCreated };
    reason.because(format!("{what} would be refused; {fix}: {}", refusal.message))
}
