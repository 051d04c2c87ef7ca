//! The patches that add, change and remove a sidecar.

use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{Workload, items, name_of};
use crate::{
    decide::{Sidecar, standalone::spreading},
    names::{CONNECTION_PREFIX, Names, SIDECAR_LABEL},
};

impl Workload {
    /// The server-side apply patch that adds a sidecar. Like the patches below, it includes the resource
    /// version (optimistic locking), so two connections cannot both take a port that each saw as free.
    pub fn injection(&self, sidecar: &Sidecar) -> Value {
        let ObjectMeta { name, uid, resource_version, .. } = &self.metadata;
        json!({
            "apiVersion": "apps/v1",
            "kind": self.kind,
            "metadata": {"name": name, "uid": uid, "resourceVersion": resource_version, "labels": last_written_label(sidecar)},
            "spec": {"template": sidecar.template()},
        })
    }

    /// The merge patch that replaces a sidecar. Like [`Self::withdrawal`], it matches by name: after
    /// `kubectl rollout undo`, kubectl co-owns the sidecar's fields, so an apply could not remove them.
    pub fn replacement(&self, sidecar: &Sidecar) -> Value {
        let names = sidecar.names();
        let mut containers = items(&self.pod_spec()[sidecar.list()]).to_vec();
        let place = containers.iter().position(|container| name_of(container) == names.container());
        match place {
            Some(index) => containers[index] = sidecar.container.clone(),
            None => containers.push(sidecar.container.clone()),
        }
        let prefix = names.volume_prefix();
        let volumes = items(&self.pod_spec()["volumes"]);
        let first = volumes.iter().position(|volume| name_of(volume).starts_with(&prefix));
        let mut volumes = self.volumes_of_others(names);
        let at = first.unwrap_or(volumes.len());
        volumes.splice(at..at, &sidecar.volumes);
        let mut spec = json!({sidecar.list(): containers, "volumes": volumes});
        // Add spreading to a Deployment from an older operator now, while its pods restart anyway.
        if sidecar.is_standalone() && self.pod_spec()["topologySpreadConstraints"].is_null() {
            spec["topologySpreadConstraints"] = spreading(&self.spec["selector"]["matchLabels"]);
        }
        let mut patch = self.patch(sidecar.metadata(), spec);
        patch["metadata"]["labels"] = last_written_label(sidecar);
        patch
    }

    /// Returns a copy of this workload with `sidecars` added or replaced.
    pub fn with(&self, sidecars: &[Sidecar]) -> Self {
        sidecars.iter().fold(self.clone(), |mut workload, sidecar| {
            let patch = workload.replacement(sidecar);
            json_patch::merge(&mut workload.spec, &patch["spec"]);
            workload
        })
    }

    /// A single merge patch that writes `sidecar` and the sidecars of other connections in its batch.
    pub fn joint_replacement(&self, sidecar: &Sidecar, others: &[Sidecar]) -> Value {
        let mut patch = json!({});
        others.iter().for_each(|other| json_patch::merge(&mut patch, &self.replacement(other)));
        // A merge patch replaces whole lists, so the last patch must have all containers and volumes.
        json_patch::merge(&mut patch, &self.with(others).replacement(sidecar));
        patch
    }

    /// The digest of the sidecar that the operator wrote last, unless the whole object was replaced since.
    pub fn last_written(&self, names: Names<'_>) -> Option<&String> {
        self.metadata.labels.as_ref()?.get(&names.connection_key())
    }

    /// The merge patch that removes everything that a connection added, or `None` if nothing is there.
    pub fn withdrawal(&self, names: Names<'_>) -> Option<Value> {
        let mut patch = self.removal(names).or_else(|| self.last_written(names).map(|_| json!({})))?;
        patch["metadata"]["labels"] = json!({names.connection_key(): null});
        Some(patch)
    }

    /// The merge patch that takes the sidecar out of the pod template, if it is there.
    pub fn removal(&self, names: Names<'_>) -> Option<Value> {
        let (key, container) = (names.connection_key(), names.container());
        let labels = &self.template()["metadata"]["labels"];
        if labels.get(&key).is_none() && self.sidecar_ports(names).is_none() {
            return None;
        }
        let mut metadata = json!({"labels": {&key: null}, "annotations": {&key: null}});
        let mut keys = labels.as_object().into_iter().flat_map(|labels| labels.keys());
        if !keys.any(|other| other.starts_with(CONNECTION_PREFIX) && *other != key) {
            metadata["labels"][SIDECAR_LABEL] = Value::Null;
        }
        let init = items(&self.pod_spec()["initContainers"]).iter();
        let init: Vec<_> = init.filter(|other| name_of(other) != container).collect();
        let or_null = |list: Vec<&Value>| if list.is_empty() { Value::Null } else { json!(list) };
        let spec =
            json!({"initContainers": or_null(init), "volumes": or_null(self.volumes_of_others(names))});
        Some(self.patch(metadata, spec))
    }

    fn volumes_of_others(&self, names: Names<'_>) -> Vec<&Value> {
        let prefix = names.volume_prefix();
        let volumes = items(&self.pod_spec()["volumes"]).iter();
        volumes.filter(|volume| !name_of(volume).starts_with(&prefix)).collect()
    }

    fn patch(&self, metadata: Value, spec: Value) -> Value {
        json!({
            "metadata": {"resourceVersion": self.metadata.resource_version},
            "spec": {"template": {"metadata": metadata, "spec": spec}},
        })
    }
}

/// A label on the workload itself that records the sidecar last written. `kubectl rollout undo` and
/// `kubectl replace` can leave the same template, but only the undo keeps this label.
fn last_written_label(sidecar: &Sidecar) -> Value {
    json!({sidecar.names().connection_key(): sidecar.mark.digest()})
}
