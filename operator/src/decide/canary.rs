//! Canary pods, which test that the sidecar starts in a namespace before any application depends on it.
//! Workloads whose canaries would be identical share one canary and its result.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::{Value, json};

use super::{Finding, OS_LABEL, Reason, Sidecar, Workload, pod, services::selecting};
use crate::names::{CANARY_LABEL, digest};

/// How long a success is cached. It expires because an image can be deleted from its registry.
const REMEMBERED: Duration = Duration::from_secs(10 * 60);
const NOT_SELECTED: &str = "outrigger-canary";
const FIRST_RETRY: Duration = Duration::from_secs(15);
const LONGEST_RETRY: Duration = Duration::from_secs(5 * 60);
const TO_SCHEDULE: Duration = Duration::from_secs(30);
const TO_START: Duration = Duration::from_secs(120);

/// Builds the unlabelled canary pod. It pulls and runs the image as the workload would, and mounts nothing.
pub fn canary(workload: &Workload, sidecar: &Sidecar) -> Value {
    let mut container = json!({"name": "canary"});
    for field in ["image", "imagePullPolicy", "args", "env", "resources", "securityContext"] {
        container[field] = sidecar.container[field].clone();
    }
    let admin = &sidecar.container["ports"][1]["containerPort"];
    container["readinessProbe"] = json!({"httpGet": {"path": "/healthz", "port": admin}, "periodSeconds": 1});
    let mut spec = json!({
        "containers": [container],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": 2 * TO_START.as_secs(),
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        // This readiness gate is never satisfied, so no Service routes traffic to the canary.
        "readinessGates": [{"conditionType": CANARY_LABEL}],
        "nodeSelector": {OS_LABEL: "linux"},
    });
    let theirs = workload.pod_spec();
    let mut copied = vec!["serviceAccountName", "imagePullSecrets", "securityContext", "tolerations"];
    // Copy node placement only if the workload has replicas: at zero, its nodes may be gone too.
    if workload.wanted_pods() > 0 {
        copied.extend(["nodeSelector", "runtimeClassName"]);
        spec["affinity"] = json!({"nodeAffinity": theirs["affinity"]["nodeAffinity"]});
    }
    for field in copied.into_iter().filter(|field| !theirs[field].is_null()) {
        spec[field] = theirs[field].clone();
    }

    let name = format!("outrigger-canary-{}", &digest(&spec.to_string())[..12]);
    let metadata = json!({"name": name, "annotations": {"linkerd.io/inject": "disabled"}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// The workload's labels, which admission policies may require, with a dummy value for each key that the
/// workload's or a Service's selector uses. Being unready is not enough: a Service may publish unready pods.
pub fn canary_labels(workload: &Workload, services: &[Service]) -> BTreeMap<String, String> {
    let (mut labels, selector) = (workload.pod_labels(), workload.selector());
    let by_expression = selector.match_expressions.into_iter().flatten().map(|expression| expression.key);
    let own = selector.match_labels.unwrap_or_default().into_keys().chain(by_expression);
    labels.extend(own.map(|key| (key, NOT_SELECTED.into())));
    let by_services = selecting(services, &labels).flat_map(|service| service.selector.iter().flatten());
    let by_services = Vec::from_iter(by_services.map(|(key, _)| (key.clone(), NOT_SELECTED.into())));
    labels.extend(by_services);
    labels.extend([(CANARY_LABEL.into(), "true".into()), ("sidecar.istio.io/inject".into(), "false".into())]);
    labels
}

/// The result of a canary that has existed for `age`, or `None` if it is too early to tell.
pub fn verdict(canary: &Pod, age: Duration) -> Option<Result<(), Finding>> {
    let status = canary.status.as_ref()?;
    let container = status.container_statuses.iter().flatten().find(|container| container.name == "canary");
    if container.is_some_and(|container| container.ready) {
        return Some(Ok(()));
    }
    if let Some(why) = pod::unscheduled(status).filter(|_| age >= TO_SCHEDULE) {
        let message = format!(
            "no node takes a pod with only the sidecar: {why} Make room, or lower spec.sidecar.resources"
        );
        return Some(Err(Reason::PodsNotCreated.because(message)));
    }
    let cause = (container.and_then(|container| pod::exit(container).or_else(|| pod::obstacle(container))))
        .or_else(|| status.message.clone())
        .or_else(|| (age >= TO_START).then(|| format!("it was not up after {}s", TO_START.as_secs())))?;
    Some(Err(Reason::SidecarNotStarting.because(format!(
        "the sidecar does not start in this namespace; check the chart's image values, and the pull secrets \
         of the workload's ServiceAccount: {cause}"
    ))))
}

/// A canary's namespace and name.
pub type CanaryKey = (String, String);

#[derive(Debug, Default)]
struct Entry {
    running_since: Option<Instant>,
    /// The last result, and when it expires.
    result: Option<(Result<(), Finding>, Instant)>,
    failures: u32,
}

/// Tracks the running canaries, and caches the results of finished canaries.
#[derive(Debug, Default)]
pub struct Canaries(HashMap<CanaryKey, Entry>);

impl Canaries {
    /// Whether the caller should create this canary. If so, the canary is marked as running.
    pub fn claim(&mut self, key: &CanaryKey, now: Instant) -> bool {
        let entry = self.0.entry(key.clone()).or_default();
        let is_due =
            entry.running_since.is_none() && entry.result.as_ref().is_none_or(|(_, until)| now >= *until);
        if is_due {
            entry.running_since = Some(now);
            // Keep a failure during the retry, so that the status still shows it.
            entry.result.take_if(|(result, _)| result.is_ok());
        }
        is_due
    }

    pub fn result(&self, key: &CanaryKey) -> Option<Result<(), Finding>> {
        Some(self.0.get(key)?.result.as_ref()?.0.clone())
    }

    pub fn runs_in(&self, namespace: &str) -> bool {
        self.0.iter().any(|(key, entry)| key.0 == namespace && entry.running_since.is_some())
    }

    /// Returns each running canary with its age, and evicts results that expired long ago.
    pub fn running(&mut self, now: Instant) -> Vec<(CanaryKey, Duration)> {
        let is_recent =
            |entry: &Entry| entry.result.as_ref().is_some_and(|(_, until)| now < *until + REMEMBERED);
        self.0.retain(|_, entry| entry.running_since.is_some() || is_recent(entry));
        self.0.iter().filter_map(|(key, entry)| Some((key.clone(), now - entry.running_since?))).collect()
    }

    /// Notes that the canary's pod has gone, or was never created.
    pub fn end(&mut self, key: &CanaryKey) {
        if let Some(entry) = self.0.get_mut(key) {
            entry.running_since = None;
        }
    }

    pub fn conclude(&mut self, key: &CanaryKey, result: Result<(), Finding>, now: Instant) {
        let Some(entry) = self.0.get_mut(key) else { return };
        let retry = FIRST_RETRY.saturating_mul(2u32.saturating_pow(entry.failures)).min(LONGEST_RETRY);
        let (stands, failures) = if result.is_ok() { (REMEMBERED, 0) } else { (retry, entry.failures + 1) };
        (entry.result, entry.failures) = (Some((result, now + stands)), failures);
    }
}

#[cfg(test)]
mod tests;
