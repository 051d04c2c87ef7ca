//! Background tasks for work that is shared between connections or outlives them: monitoring canaries,
//! tracking the rollouts of deleted connections, and deleting pods that block a StatefulSet.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::ResourceExt;
use outrigger_crds::{TargetRef, WorkloadKind};
use tracing::{info, warn};

use crate::{
    cluster::Error,
    connection::Id,
    decide::{CanaryKey, SidecarPod, Workload, is_stuck, may_be_stuck, verdict},
    names::CANARY_LABEL,
    reconcile::Context,
};

const OFTEN: Duration = Duration::from_millis(500);
const SELDOM: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(30);
const AT_ONCE: usize = 16;
/// The time allowed for a deleted canary's quota to be released, and for a claimed canary to be created.
const LAG: Duration = Duration::from_secs(1);
/// A canary that is still terminating at this age is assumed to be on an unresponsive node.
const GIVEN_UP: Duration = Duration::from_secs(3 * 60);

pub async fn run(context: &Context) {
    tokio::join!(
        every(OFTEN, async || follow_canaries(context).await),
        every(OFTEN, async || follow_withdrawals(context).await),
        every(SELDOM, async || unstick(context).await),
    );
}

async fn every(period: Duration, task: impl AsyncFn()) {
    loop {
        tokio::time::sleep(period).await;
        if tokio::time::timeout(TIMEOUT, task()).await.is_err() {
            warn!("the upkeep timed out");
        }
    }
}

async fn follow_canaries(context: &Context) {
    let running = context.canaries.lock().running(Instant::now());
    let follow = |(key, age): (CanaryKey, Duration)| async move {
        if let Err(error) = follow_canary(context, &key, age).await {
            warn!(canary = ?key, %error, "cannot follow the canary");
        }
    };
    stream::iter(running).for_each_concurrent(AT_ONCE, follow).await;
}

async fn follow_canary(context: &Context, key: &CanaryKey, age: Duration) -> Result<(), Error> {
    let (pods, name) = (context.pod_requests(&key.0), &key.1);
    let found = pods.get(name).await?.filter(|pod| pod.labels().contains_key(CANARY_LABEL));
    let is_leaving = |pod: &Pod| pod.metadata.deletion_timestamp.is_some();
    match found {
        Some(pod) if !is_leaving(&pod) => {
            if let Some(result) = verdict(&pod, age) {
                pods.delete(name, pod.uid()).await?;
                context.canaries.lock().conclude(key, result, Instant::now());
            }
        }
        Some(_) if age < GIVEN_UP => {}
        _ if age < LAG => {}
        _ => {
            tokio::time::sleep(LAG).await;
            context.canaries.lock().end(key);
        }
    }
    Ok(())
}

/// Releases the permit of each workload that has finished rolling out the removal of a sidecar.
async fn follow_withdrawals(context: &Context) {
    let rolling = context.withdrawals.lock().clone();
    let has_rolled_out = |found: Option<Workload>| found.is_none_or(|it| it.has_rolled_out());
    for key in rolling {
        let pacer = &context.shared.pacer;
        let is_over = !pacer.lock().is_withdrawing(&key, Instant::now())
            || read(context, &key.0, &key.1).await.is_ok_and(has_rolled_out);
        if is_over {
            context.withdrawals.lock().remove(&key);
            pacer.lock().end_withdrawal(&key);
        }
    }
}

async fn unstick(context: &Context) {
    let now = Timestamp::now();
    let is_suspect =
        |pod: &SidecarPod| pod.mark.workload.kind == WorkloadKind::StatefulSet && may_be_stuck(pod, now);
    let mut deleted = HashSet::new();
    for (Id { namespace, .. }, pod) in context.pods.matching(is_suspect) {
        let attempt = async {
            let workload = read(context, &namespace, &pod.mark.workload).await?;
            if workload.is_some_and(|workload| is_stuck(&workload, &pod, now))
                && deleted.insert(pod.uid.clone())
            {
                info!(namespace, pod = pod.name, "deleting a pod that is stuck on a former sidecar");
                context.pod_requests(&namespace).delete(&pod.name, pod.uid.clone()).await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = attempt.await {
            warn!(namespace, pod = pod.name, %error, "cannot unstick the pod");
        }
    }
}

async fn read(context: &Context, namespace: &str, target: &TargetRef) -> Result<Option<Workload>, Error> {
    context.objects.view_once(namespace, "#upkeep", async |view| view.workload(target).await).await
}
