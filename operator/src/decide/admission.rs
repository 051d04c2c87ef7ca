//! Detects whether adding the sidecar changes how admission mutates the application. OpenShift, for example,
//! picks a pod's security constraints from all of its containers, and sets every container's user from them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Workload;

/// The fields of the application that differ between two admitted pods of this workload.
pub fn differences(workload: &Workload, one: &Value, other: &Value) -> BTreeSet<String> {
    let (one, other) = (fields(workload, one), fields(workload, other));
    one.keys().chain(other.keys()).filter(|field| one.get(*field) != other.get(*field)).cloned().collect()
}

/// Skips containers injected by webhooks, since a mesh proxy is expected to list the sidecar's ports.
fn fields(workload: &Workload, pod: &Value) -> BTreeMap<String, Value> {
    let mut fields =
        BTreeMap::from([("the pod's securityContext".into(), pod["spec"]["securityContext"].clone())]);
    let admitted = ["initContainers", "containers"].into_iter().flat_map(|list| pod["spec"][list].as_array());
    for container in admitted.flatten() {
        let name = container["name"].as_str().unwrap_or_default();
        if workload.own_containers().all(|own| own["name"] != name) {
            continue;
        }
        for (field, mut value) in container.as_object().cloned().unwrap_or_default() {
            // Ignore volume names, because the API token's volume gets a random name.
            for mount in value.as_array_mut().filter(|_| field == "volumeMounts").into_iter().flatten() {
                mount["name"].take();
            }
            fields.insert(format!("the {field} of container {name}"), value);
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::fixtures::workload;

    #[test]
    fn only_what_happens_to_the_application_counts() {
        let pod = |token: &str, ports: &str, user: Option<u32>| {
            let mounts = json!([{"name": token, "mountPath": "/token"}]);
            let app = json!({"name": "app", "volumeMounts": mounts, "securityContext": {"runAsUser": user}});
            json!({"spec": {"containers": [app, {"name": "mesh", "args": [ports]}]}})
        };
        let differing =
            |with| Vec::from_iter(differences(&workload(json!({})), &pod("a", "80", None), &with));
        assert_eq!(differing(pod("b", "80,8765", None)), [""; 0]);
        assert_eq!(differing(pod("a", "80", Some(1000))), ["the securityContext of container app"]);
    }
}
