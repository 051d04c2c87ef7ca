//! Reads a workload's pod template, and builds the pods that it would create with or without a sidecar.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{NETWORK_PROBES, Workload, items, name_of};
use crate::{
    decide::Sidecar,
    names::{CONNECTION_PREFIX, CONTAINER_PREFIX, Names, SIDECAR_LABEL, short_digest},
};

impl Workload {
    /// The connection's sidecar, exactly as the template has it.
    pub fn installed(&self, names: Names<'_>) -> Option<Sidecar> {
        let prefix = names.volume_prefix();
        let volumes = items(&self.pod_spec()["volumes"]).iter();
        let volumes = volumes.filter(|volume| name_of(volume).starts_with(&prefix)).cloned().collect();
        Some(Sidecar { mark: self.mark(names)?, container: self.sidecar(names)?.clone(), volumes })
    }

    /// A digest of the template without any sidecars, so it changes only when the application does.
    pub fn application(&self) -> String {
        let mut spec = self.pod_spec().as_object().cloned().unwrap_or_default();
        let lists = ["initContainers", "containers", "volumes"].map(|list| {
            let list = spec.shift_remove(list).unwrap_or_default();
            let own = items(&list).iter().filter(|item| !name_of(item).starts_with(CONTAINER_PREFIX));
            own.cloned().collect::<Value>()
        });
        // In a standalone Deployment, the topology spread constraints come from the operator too.
        if items(&lists[1]).is_empty() {
            spec.shift_remove("topologySpreadConstraints");
        }
        let [labels, annotations] = ["labels", "annotations"].map(|field| self.application_metadata(field));
        short_digest(&json!([spec, lists, labels, annotations]).to_string())
    }

    /// The template's labels or annotations, without those that the operator added.
    pub fn application_metadata(&self, field: &str) -> Map<String, Value> {
        let mut all = self.template()["metadata"][field].as_object().cloned().unwrap_or_default();
        all.retain(|key, _| !key.starts_with(CONNECTION_PREFIX) && key != SIDECAR_LABEL);
        all
    }

    pub fn selector(&self) -> LabelSelector {
        LabelSelector::deserialize(&self.spec["selector"]).unwrap_or_default()
    }

    /// The pod labels, without those that the operator added.
    pub fn pod_labels(&self) -> BTreeMap<String, String> {
        let text = |(key, value): (String, Value)| Some((key, value.as_str()?.to_owned()));
        self.application_metadata("labels").into_iter().filter_map(text).collect()
    }

    pub fn is_selected_by(&self, selector: &LabelSelector) -> bool {
        Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(&self.pod_labels()))
    }

    /// The application's containers, including its init containers.
    pub fn own_containers(&self) -> impl Iterator<Item = &Value> {
        self.containers().filter(|container| !name_of(container).starts_with(CONTAINER_PREFIX))
    }

    /// Whether every application container has a network probe, so that a ready pod has accepted a request.
    pub fn probes_the_application(&self) -> bool {
        items(&self.pod_spec()["containers"]).iter().all(|container| {
            let probes = ["readinessProbe", "startupProbe"].map(|probe| &container[probe]);
            probes.iter().any(|probe| NETWORK_PROBES.iter().any(|how| probe[how].is_object()))
        })
    }

    pub fn pod_with(&self, sidecar: &Sidecar) -> Value {
        self.pod_after(Some(self.replacement(sidecar)))
    }

    pub fn pod_without(&self, names: Names<'_>) -> Value {
        let mut pod = self.pod_after(self.removal(names));
        if let Some(containers) = pod.pointer_mut("/spec/containers").and_then(Value::as_array_mut) {
            containers.retain(|container| name_of(container) != names.container());
        }
        pod
    }

    /// Builds a pod like those that the workload's controller would create after this patch.
    fn pod_after(&self, patch: Option<Value>) -> Value {
        let mut pod = self.template().clone();
        if let Some(patch) = patch {
            json_patch::merge(&mut pod, &patch["spec"]["template"]);
        }
        for claim in items(&self.spec["volumeClaimTemplates"]) {
            let name = name_of(&claim["metadata"]);
            let others = items(&pod["spec"]["volumes"]).iter().filter(|volume| name_of(volume) != name);
            let volume = json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
            pod["spec"]["volumes"] = others.cloned().chain([volume]).collect();
        }
        let (name, uid) = (self.metadata.name.as_deref().unwrap_or_default(), &self.metadata.uid);
        let owner =
            json!({"apiVersion": "apps/v1", "kind": self.kind, "name": name, "uid": uid, "controller": true});
        let metadata = json!({
            "generateName": format!("{name}-"),
            "labels": pod["metadata"]["labels"],
            "annotations": pod["metadata"]["annotations"],
            "ownerReferences": [owner],
        });
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]})
    }
}
