//! Diagnoses why a workload that has the sidecar cannot create its pods.

use std::time::{Duration, Instant};

use super::{Reconciler, WATCH, rollout::Site};
use crate::{
    cluster::Error,
    decide::{Drift, Shortage, Sidecar, Workload, is_over_quota},
};

/// A workload's controller gets this long to create a pod before the operator investigates.
const FIRST_INQUIRY: Duration = Duration::from_secs(5);
const NEXT_INQUIRY: Duration = Duration::from_secs(10);

/// A period during which the workload is missing pods.
pub(super) struct Shortfall {
    next_inquiry: Instant,
    pub cause: Option<String>,
}

impl Reconciler<'_> {
    /// Diagnoses the missing pods. `None` if none is missing, no check is due yet, or no cause is found.
    pub(super) async fn shortage(&mut self, site: &Site<'_>) -> Result<Option<Shortage>, Error> {
        let (workload, names, now) = (&site.workload, self.id.names(), Instant::now());
        let Some(installed) = workload.installed(names).filter(|_| workload.lacks_pods()) else {
            self.state.shortfall = None;
            return Ok(None);
        };
        self.look_again(WATCH);
        let first = Shortfall { next_inquiry: now + FIRST_INQUIRY, cause: None };
        if now < self.state.shortfall.get_or_insert(first).next_inquiry {
            return Ok(None);
        }
        let cause = self.cause(workload, &installed).await?;
        self.state.shortfall = Some(Shortfall { next_inquiry: now + NEXT_INQUIRY, cause: cause.clone() });
        let Some(cause) = cause else { return Ok(None) };

        let (pods, mut shortage) = (self.pod_requests(), Shortage { cause, ..Shortage::default() });
        if workload.ready_pods() > 0 || pods.admits(&workload.pod_with(&installed)).await? {
            return Ok(Some(shortage));
        }
        if let Some((config, plan)) = site.goal.as_ref().filter(|(_, plan)| plan.drift == Drift::None) {
            let fitted = plan.sidecar.fitted(&config.valid, workload, &self.constraints().await?);
            shortage.refitted = pods.admits(&workload.pod_with(&fitted)).await?.then_some(fitted);
        }
        shortage.is_admitted_without_sidecar = pods.admits(&workload.pod_without(names)).await?;
        Ok(Some(shortage))
    }

    async fn cause(&self, workload: &Workload, installed: &Sidecar) -> Result<Option<String>, Error> {
        let (pods, mut cause) = (self.pod_requests(), workload.replica_failure().map(String::from));
        if !workload.is("Deployment") {
            let recorded = pods.last_failure(workload.metadata.uid.as_deref().unwrap_or_default()).await?;
            cause = recorded.or_else(|| Some("its controller gives no reason".into()));
        }
        // A quota error can be transient in a rollout, since an old pod uses quota until it is gone.
        if self.state.rollout.is_rolling_out() && cause.as_deref().is_some_and(is_over_quota) {
            let all = pods.selected_by(workload.selector()).await?;
            let is_passing = all.iter().any(|pod| pod.metadata.deletion_timestamp.is_some())
                || pods.admits(&workload.pod_with(installed)).await?;
            cause = cause.filter(|_| !is_passing);
        }
        Ok(cause)
    }
}
