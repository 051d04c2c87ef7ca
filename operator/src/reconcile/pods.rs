//! Polls each sidecar for its loaded revision, and triggers a volume refresh in the pods that lag.

use std::time::Instant;

use futures::{StreamExt, stream};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use serde_json::json;
use tracing::warn;

use super::Reconciler;
use crate::{
    cluster::Error,
    decide::{PodReport, SidecarPod, Touch, next_touch},
};

const PODS_AT_ONCE: usize = 32;

impl Reconciler<'_> {
    /// Touches every running pod without polling its sidecar first, for a handoff that was just written.
    pub(super) async fn touch_all(&mut self, revision: &str) {
        let touch = Touch { revision: revision.into(), attempt: 1, time: Timestamp::now() };
        let running = self.context.pods.of(self.id).into_iter().filter(|pod| pod.admin.is_some());
        self.touch(running.map(|pod| (pod.name, touch.clone())).collect()).await;
        self.just_touched = true;
    }

    pub(super) async fn visit_pods(&mut self) {
        let prober = &self.context.shared.prober;
        let visit = |pod: SidecarPod| async move {
            let report = match pod.admin {
                Some(admin) => prober.report(admin, pod.terminating).await,
                None => Err("its sidecar is not running".into()),
            };
            PodReport { pod, report }
        };
        self.seen.pod_reports =
            stream::iter(self.context.pods.of(self.id)).map(visit).buffered(PODS_AT_ONCE).collect().await;

        let behind = self.seen.behind().map(|(_, revision)| revision);
        self.seen.is_overdue = self.state.lag.is_overdue(behind, Instant::now());

        // If the pods were just touched, their watch events will trigger another reconcile.
        let Some(revision) = self.seen.expected().filter(|_| !self.just_touched) else { return };
        let now = Timestamp::now();
        let mut due = Vec::new();
        for seen in self.seen.pod_reports.iter().filter(|seen| seen.may_lag()) {
            match next_touch(seen.pod.touch.as_ref(), revision, seen.has_loaded(revision), now) {
                Some((touch, wait)) if wait.is_zero() => due.push((seen.pod.name.clone(), touch)),
                Some((_, wait)) => self.requeue_after = self.requeue_after.min(wait),
                None => {}
            }
        }
        self.touch(due).await;
    }

    pub(super) fn sidecar_fails(&self) -> bool {
        PodReport::any_fails(&self.seen.pod_reports)
    }

    /// A failed touch only delays the edit, since the kubelet also refreshes volumes periodically.
    async fn touch(&self, touches: Vec<(String, Touch)>) {
        let api = &Api::<Pod>::namespaced(self.context.client.clone(), &self.id.namespace);
        let touch = |(pod, touch): (String, Touch)| async move {
            let patch = json!({"metadata": {"annotations": {self.id.names().refresh_key(): json!(touch).to_string()}}});
            self.context.shared.metrics.count_write("Pod");
            let patched = api.patch_metadata(&pod, &PatchParams::default(), &Patch::Merge(patch)).await;
            match patched.map_err(Error::from) {
                Ok(_) | Err(Error::Stale) => {}
                Err(error) => warn!(pod, %error, "cannot touch the pod"),
            }
        };
        stream::iter(touches).for_each_concurrent(PODS_AT_ONCE, touch).await;
    }
}
