//! Finalizes a deleted connection: closes its endpoint at once, and removes its sidecar when that is safe.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use outrigger_crds::TargetRef;

use super::{Reconciler, SOON, Stop, withdraw};
use crate::{
    cluster::{Error, Kind},
    connection::Stored,
    decide::{Reason, Workload, budget_in_the_way, deleting, is_over_quota, is_own_deployment},
};

const CLOSING: Duration = Duration::from_millis(250);
const RETRY_REFUSED: Duration = Duration::from_secs(5);

impl Reconciler<'_> {
    /// Closes the endpoint, restores the workload, and only then removes the finalizer.
    pub(super) async fn finalize(mut self, connection: &Stored) -> Result<Option<Duration>, Error> {
        let Some(patch) = connection.finalizer_patch(false) else { return Ok(None) };
        self.context.batches.lock().leave(self.id);
        self.close().await?;
        // A rejected delete is ignored, because the garbage collector will retry it.
        match self.remove(Kind::Service).await {
            Ok(()) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
        self.visit_pods().await;
        let mut obstacle = None;
        for target in self.former_workloads().into_iter().chain(connection.target()) {
            match self.leave(&target).await {
                Ok(()) => {}
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Obstacle(finding)) => obstacle = obstacle.or(Some(finding)),
            }
        }
        let closing =
            self.seen.behind().map(|_| Reason::Deleting.because("waiting for every pod to stop serving"));
        let wait = if closing.is_some() { CLOSING } else { SOON };
        let Some(finding) = self.seen.exposure().or(closing).or(obstacle) else {
            return self.patch_connection(patch).await.map(|_| None);
        };
        let wait = if finding.reason == Reason::Deleting { wait } else { RETRY_REFUSED };
        let status = deleting(&self.previous, finding, connection.metadata.generation, Timestamp::now());
        self.publish(connection, &status).await?;
        Ok(Some(wait))
    }

    async fn leave(&self, target: &TargetRef) -> Result<(), Stop> {
        let Some(workload) = self.objects.workload(target).await? else { return Ok(()) };
        let restarts_a_service = workload.removal(self.id.names()).is_some()
            && !is_own_deployment(self.id, target, &workload)
            && !is_own_deployment(&self.id.namesake(), target, &workload)
            && workload.ready_pods() > 0
            && workload.rolls_by_itself()
            && !self.sidecar_fails();
        if !restarts_a_service {
            return Ok(withdraw(&self.objects, self.id, target).await.map(drop)?);
        }

        let (key, pacer) = ((self.id.namespace.clone(), target.clone()), &self.context.shared.pacer);
        // Skip the disruption budget if this sidecar, or another's removal, may be what exhausted it.
        let is_disrupted = self.state.rollout.is_rolling_out()
            || self.seen.pod_reports.iter().any(|seen| seen.pod.is_broken())
            || pacer.lock().is_withdrawing(&key, Instant::now());
        if !is_disrupted
            && let Some(budget) =
                budget_in_the_way(&workload, &self.objects.list(Kind::PodDisruptionBudget).await?)
        {
            let message = format!("the endpoint is closed, but {}", budget.message);
            return Err(budget.reason.because(message).into());
        }
        if !pacer.lock().admit_withdrawal(&key, Instant::now()) {
            let message = format!("the endpoint is closed, and {workload} waits for its turn to restart");
            return Err(Reason::Deleting.because(message).into());
        }
        let outcome = self.withdraw_if_admitted(target, &workload).await;
        match outcome {
            Ok(()) => self.context.withdrawals.lock().extend([key]),
            Err(_) => pacer.lock().end_withdrawal(&key),
        }
        outcome
    }

    /// Removes the sidecar unless admission would reject the new pods for a reason other than quota. Policies
    /// may have changed since the application's pods were last created.
    async fn withdraw_if_admitted(&self, target: &TargetRef, workload: &Workload) -> Result<(), Stop> {
        let pod = workload.pod_without(self.id.names());
        match self.pod_requests().dry_run(&pod).await {
            Ok(Err(refusal)) if !is_over_quota(&refusal.message) => {
                return Err(Stop::Obstacle(Reason::PodsNotCreated.because(format!(
                    "the endpoint is closed, but {workload} keeps its sidecar until its pods would be admitted \
                     again: {}",
                    refusal.message
                ))));
            }
            Ok(_) | Err(Error::NamespaceEnding) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(withdraw(&self.objects, self.id, target).await.map(drop)?)
    }
}
