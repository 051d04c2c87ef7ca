//! The operator's decisions, as pure functions of observed state. Nothing here does I/O or reads a clock.

mod admission;
mod autoscaler;
mod batch;
mod canary;
mod document;
mod exposure;
mod federation;
mod finding;
mod handoff;
mod health;
mod immutable;
mod offer;
mod owned;
mod pacing;
mod plan;
mod pod;
mod ports;
mod refresh;
mod resources;
mod rewrite_backoff;
mod rollout;
mod services;
mod sidecar;
mod spec;
mod standalone;
mod status;
mod workload;

use serde_json::Value;

pub use self::{
    admission::differences,
    autoscaler::autoscaler_warnings,
    batch::Batches,
    canary::{Canaries, CanaryKey, canary, canary_labels, verdict},
    document::{Extent, document},
    exposure::Lag,
    federation::{Directory, with_reports},
    finding::{Finding, Reason},
    handoff::{ClusterInputs, Config, grant_the_same, last_valid_in},
    health::PodReport,
    immutable::Immutables,
    offer::LastOffer,
    owned::{Owner, is_made_for, is_own_deployment},
    pacing::{Pacer, Progress},
    plan::Plan,
    pod::SidecarPod,
    ports::PortUsage,
    refresh::{Touch, next_touch},
    resources::{Constraints, Usage, is_over_quota},
    rewrite_backoff::RewriteBackoff,
    rollout::{Event, Facts, Rollout, Shortage, Step, budget_in_the_way, is_stuck, may_be_stuck},
    services::targeted_ports,
    sidecar::{ChartSettings, Mark, Needs, Sidecar},
    spec::{CheckedSpec, Mount, MountKind, Validation},
    standalone::needs_disruption_budget,
    status::{Observation, deleting, is_news, ready_condition, requeue_after},
    workload::{Drift, Workload},
};

const OS_LABEL: &str = "kubernetes.io/os";

/// Whether `wanted` is a subset of `actual`. The API server adds defaults, so equality is too strict.
pub fn covers(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| covers(&actual[name], wanted)),
        (Value::Array(actual), Value::Array(wanted)) => {
            actual.len() == wanted.len() && actual.iter().zip(wanted).all(|(a, w)| covers(a, w))
        }
        (Value::Null, Value::Array(wanted)) => wanted.is_empty(),
        (Value::Null, Value::String(wanted)) => wanted.is_empty(),
        _ => actual == wanted,
    }
}

#[cfg(test)]
mod fixtures {
    use std::sync::Arc;

    use k8s_openapi::jiff::Timestamp;
    use serde_json::{Value, json};

    use super::{
        ChartSettings, CheckedSpec, Config, Facts, Needs, Plan, PodReport, PortUsage, Sidecar, Workload,
        ports::choose_ports,
    };
    use crate::{connection::Stored, names::Names};

    fn overlay(mut base: Value, fields: Value) -> Value {
        base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        base
    }

    /// A valid spec, unless `fields` make it otherwise.
    pub fn spec(fields: Value) -> CheckedSpec {
        let base = json!({
            "targetRef": {"kind": "Deployment", "name": "shop"},
            "upstream": {
                "url": "http://127.0.0.1:8080",
                "auth": {"bearer": {"secretRef": {"name": "shop-api", "key": "token"}}},
            },
            "tools": [{"name": "ping", "description": "Pings.", "request": {"path": "/ping"}}],
        });
        CheckedSpec::judge(&Stored::example(1, overlay(base, fields)))
    }

    /// A Deployment of one replica, with these fields in its pod spec.
    pub fn workload_json(pod_spec: Value) -> Value {
        let pod_spec = overlay(json!({"containers": [{"name": "app"}]}), pod_spec);
        json!({
            "kind": "Deployment",
            "metadata": {"name": "shop", "uid": "w", "resourceVersion": "1"},
            "spec": {
                "replicas": 1,
                "selector": {"matchLabels": {"app": "shop"}},
                "template": {"metadata": {"labels": {"app": "shop"}}, "spec": pod_spec},
            },
            "status": {"replicas": 1, "updatedReplicas": 1},
        })
    }

    pub fn workload(pod_spec: Value) -> Workload {
        serde_json::from_value(workload_json(pod_spec)).unwrap()
    }

    /// That Deployment, with these fields merged in.
    pub fn workload_with(fields: Value) -> Workload {
        patched(&workload(json!({})), &fields)
    }

    pub fn patched(workload: &Workload, patch: &Value) -> Workload {
        let mut object = json!(workload);
        json_patch::merge(&mut object, patch);
        serde_json::from_value(object).unwrap()
    }

    pub fn chart(image: &str) -> ChartSettings {
        let resources = json!({"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "256Mi"}});
        let (image, resources) = (image.into(), serde_json::from_value(resources).unwrap());
        ChartSettings { image, pull_policy: "IfNotPresent".into(), resources, ..ChartSettings::default() }
    }

    /// The plan of the connection `shop` for a workload with these pods.
    pub fn plan(spec: &Arc<CheckedSpec>, workload: &Workload, image: &str, pods: &[PodReport]) -> Plan {
        let config = Config { latest: spec.clone(), valid: spec.clone(), federation: Default::default() };
        let (port_usage, fails) = (PortUsage::of(pods.iter().map(|it| &it.pod)), PodReport::any_fails(pods));
        Plan::new(Names("shop"), &config, workload, &port_usage, &chart(image), fails).unwrap()
    }

    pub fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    pub fn facts<'a>(workload: &'a Workload, pod_reports: &'a [PodReport], second: i64) -> Facts<'a> {
        Facts {
            now: at(second),
            names: Names("shop"),
            workload,
            is_standalone: false,
            pod_reports,
            plan: None,
            generation: 1,
            is_enabled: true,
            upstream_is_in_pod: true,
            absent: &[],
            budgets: &[],
            constraints: "",
            shortage: None,
        }
    }

    pub fn sidecar(name: &str, spec: &CheckedSpec, workload: &Workload, image: &str) -> Sidecar {
        let ports = choose_ports(Names(name), spec, workload, &Default::default()).unwrap();
        let needs = Needs { mounts: spec.mounts.clone(), pod_ip: spec.needs_pod_ip };
        Sidecar::new(Names(name), spec, &needs, ports, workload, &chart(image))
    }
}
