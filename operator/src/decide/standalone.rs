//! Pod settings and the disruption budget for a standalone Deployment (a connection without `targetRef`).

use kube::api::ObjectMeta;
use outrigger_crds::Sidecar;
use outrigger_formats::json;
use serde_json::{Map, Value, json};

use super::{CheckedSpec, OS_LABEL};

/// The Deployment annotation that records the pod settings last written. Only those settings are ever
/// removed, so that anything added by an administrator or a policy stays.
const WRITTEN: &str = "mcp.outrigger.dev/pod-settings";
const SPREAD: &str = "topologySpreadConstraints";
const SETTINGS: [&str; 7] = [
    "nodeSelector",
    "tolerations",
    "imagePullSecrets",
    "podLabels",
    "podAnnotations",
    "priorityClassName",
    SPREAD,
];

/// Adds the connection's pod settings to a Deployment's merge patch. `present` is its current metadata.
pub(super) fn add_pod_settings(patch: &mut Value, spec: &CheckedSpec, present: &ObjectMeta) {
    let own_pods = patch["spec"]["selector"]["matchLabels"].clone();
    let wanted = settings(&spec.sidecar, &own_pods);
    let written = present.annotations.as_ref().and_then(|all| all.get(WRITTEN));
    let written: Map<_, _> = written.and_then(|text| json::parse(text).ok()).unwrap_or_default();
    if wanted.is_empty() && written.is_empty() {
        return;
    }
    let template = &mut patch["spec"]["template"];
    for (name, value) in &written {
        *place(template, name) = match value {
            Value::Object(map) => map.keys().map(|key| (key, Value::Null)).collect(),
            _ if name == SPREAD => spreading(&own_pods),
            _ => Value::Null,
        };
    }
    for (name, value) in &wanted {
        json_patch::merge(place(template, name), value);
    }
    template["spec"]["nodeSelector"][OS_LABEL] = "linux".into();
    patch["metadata"]["annotations"][WRITTEN] =
        (!wanted.is_empty()).then(|| json!(wanted).to_string()).into();
}

/// The pod settings that the spec sets, keyed by field name.
fn settings(sidecar: &Sidecar, own_pods: &Value) -> Map<String, Value> {
    let mut sidecar = sidecar.clone();
    sidecar.node_selector.remove(OS_LABEL);
    let mut all = json!(sidecar);
    for constraint in all[SPREAD].as_array_mut().into_iter().flatten() {
        if constraint["labelSelector"].is_null() {
            count_own_pods(constraint, own_pods);
        }
    }
    let set = SETTINGS.into_iter().filter(|name| !all[name].is_null());
    set.map(|name| (name.into(), all[name].clone())).collect()
}

fn place<'a>(template: &'a mut Value, setting: &str) -> &'a mut Value {
    match setting {
        "podLabels" => &mut template["metadata"]["labels"],
        "podAnnotations" => &mut template["metadata"]["annotations"],
        field => &mut template["spec"][field],
    }
}

/// A topology spread constraint that prefers different nodes for these pods, but never blocks scheduling.
///
/// It does not spread by zone, since the scheduler would then stop spreading on nodes without a zone label.
pub(super) fn spreading(labels: &Value) -> Value {
    let mut constraint =
        json!({"topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"});
    count_own_pods(&mut constraint, labels);
    json!([constraint])
}

/// Makes the constraint count only this Deployment's pods of the same revision: older pods are about to go.
fn count_own_pods(constraint: &mut Value, labels: &Value) {
    constraint["labelSelector"] = json!({"matchLabels": labels});
    if constraint["matchLabelKeys"].is_null() {
        constraint["matchLabelKeys"] = json!(["pod-template-hash"]);
    }
}

/// A PodDisruptionBudget for a single pod would either block every drain or protect nothing.
pub fn needs_disruption_budget(spec: &CheckedSpec) -> bool {
    spec.sidecar.replicas.is_some_and(|replicas| replicas > 1)
        && spec.sidecar.disruption_budget != Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::{covers, fixtures::spec};

    /// Applies the settings to the Deployment, and says whether that took a write.
    fn apply(deployment: &mut Value, sidecar: Value) -> bool {
        let (mut patch, present) =
            (json!({}), serde_json::from_value(deployment["metadata"].clone()).unwrap());
        add_pod_settings(&mut patch, &spec(json!({"targetRef": null, "sidecar": sidecar})), &present);
        let is_needed = !covers(deployment, &patch);
        json_patch::merge(deployment, &patch);
        is_needed
    }

    #[test]
    fn takes_away_only_what_it_added() {
        let theirs = json!({"nodeSelector": {OS_LABEL: "linux", "by": "hand"}, "imagePullSecrets": [{"name": "theirs"}]});
        let before = json!({"metadata": {"annotations": {}}, "spec": {"template": {"spec": theirs}}});
        let mut deployment = before.clone();
        assert!(!apply(&mut deployment, json!({})));

        let toleration = |effect| json!([{"key": "gpu", "operator": "exists", "effect": effect}]);
        let settings = json!({"nodeSelector": {"pool": "a", "disk": "ssd"}, "tolerations": toleration(Some("NoExecute"))});
        assert!(apply(&mut deployment, settings.clone()) && !apply(&mut deployment, settings));
        let fewer = json!({"nodeSelector": {"pool": "b"}, "tolerations": toleration(None)});
        assert!(apply(&mut deployment, fewer));
        let pod = &deployment["spec"]["template"]["spec"];
        assert_eq!(pod["nodeSelector"], json!({OS_LABEL: "linux", "by": "hand", "pool": "b"}));
        assert_eq!(pod["tolerations"], json!([{"key": "gpu", "operator": "Exists"}]));

        assert!(apply(&mut deployment, json!({})));
        assert_eq!(deployment, before);
    }
}
