//! Builds the Kubernetes objects that the operator owns for a connection.

use kube::{Resource, api::ObjectMeta};
use outrigger_crds::{TargetRef, handoff::CONFIG_KEY};
use serde_json::{Value, json};

use super::{
    CheckedSpec, Config, OS_LABEL, Sidecar, Workload,
    standalone::{add_pod_settings, spreading},
};
use crate::{
    connection::{Id, Stored},
    names::{
        GATEWAY_ANNOTATION, MANAGED_BY_LABEL, MANAGER, OWNER_ANNOTATION, PUBLIC_KEY_ANNOTATION, target_label,
    },
};

/// Checks ownership by an annotation, because a restore from backup drops owner references.
pub fn is_made_for(connection: &Id, object: &ObjectMeta) -> bool {
    object.annotations.as_ref().and_then(|all| all.get(owner_annotation(connection)))
        == Some(&connection.name)
}

/// Whether `workload` is the Deployment that the operator made for a connection with no `targetRef`.
pub fn is_own_deployment(connection: &Id, target: &TargetRef, workload: &Workload) -> bool {
    *target == connection.names().own_deployment() && is_made_for(connection, &workload.metadata)
}

fn owner_annotation(owner: &Id) -> &'static str {
    if owner.kind.is_connection() { OWNER_ANNOTATION } else { GATEWAY_ANNOTATION }
}

pub struct Owner {
    id: Id,
    metadata: Value,
}

impl Owner {
    pub fn new(connection: &Stored) -> Self {
        let id = connection.id();
        let metadata = json!({
            "name": id.names().object(),
            "labels": {MANAGED_BY_LABEL: MANAGER},
            "annotations": {owner_annotation(&id): id.name},
            "ownerReferences": [connection.controller_owner_ref(&id.kind)],
        });
        Self { id, metadata }
    }

    pub fn reference(&self) -> &Value {
        &self.metadata["ownerReferences"][0]
    }

    pub fn config_map(&self, handoff: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.metadata, "data": {CONFIG_KEY: handoff}})
    }

    pub fn signing_key(&self, seed: &str, public: &str) -> Value {
        let (at, mut metadata) = (self.id.names().signing_key(), self.metadata.clone());
        (metadata["name"], metadata["annotations"][PUBLIC_KEY_ANNOTATION]) = (at.name.into(), public.into());
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {at.key: seed}})
    }

    /// `targetPort` is a name, so that old and new pods both serve while a new port number rolls out.
    pub fn service(&self, config: &Config) -> Value {
        let spec = &config.valid;
        let (scheme, port) = if spec.sidecar.tls.is_some() { ("https", 443) } else { ("http", 80) };
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": self.metadata,
            "spec": {
                "selector": self.selector(spec),
                "ports": [{"name": scheme, "appProtocol": scheme, "port": port, "targetPort": self.id.names().mcp_port()}],
                "sessionAffinity": if spec.needs_sessions || config.latest.needs_sessions { "ClientIP" } else { "None" },
            },
        })
    }

    /// The merge patch that makes the Service select no pods. The Service keeps its cluster IP.
    pub fn closed_service(&self) -> Value {
        json!({"spec": {"selector": {self.id.names().connection_key(): "closed"}}})
    }

    pub fn endpoint(&self, spec: &CheckedSpec) -> String {
        self.id.names().endpoint(&self.id.namespace, spec.sidecar.tls.is_some())
    }

    /// The merge patch for the Deployment of a connection without `targetRef`. It leaves out the sidecar.
    pub fn deployment_frame(&self, spec: &CheckedSpec, present: &ObjectMeta) -> Value {
        let mut deployment = self.bare_deployment(spec);
        add_pod_settings(&mut deployment, spec, present);
        deployment
    }

    pub fn deployment(&self, spec: &CheckedSpec, sidecar: &Sidecar) -> Value {
        let mut template = sidecar.template();
        template["spec"]["automountServiceAccountToken"] = false.into();
        template["spec"]["enableServiceLinks"] = false.into();
        template["spec"]["nodeSelector"] = json!({OS_LABEL: "linux"});
        template["spec"]["topologySpreadConstraints"] = spreading(&self.selector(spec));
        let mut deployment = self.bare_deployment(spec);
        deployment["spec"]["template"] = template;
        add_pod_settings(&mut deployment, spec, &ObjectMeta::default());
        deployment
    }

    fn bare_deployment(&self, spec: &CheckedSpec) -> Value {
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": self.metadata,
            "spec": {"replicas": spec.sidecar.replicas.unwrap_or(1), "selector": {"matchLabels": self.selector(spec)}},
        })
    }

    /// The Deployment owns the PodDisruptionBudget, so both are garbage-collected together.
    pub fn disruption_budget(&self, spec: &CheckedSpec, deployment: &ObjectMeta) -> Value {
        let mut metadata = self.metadata.clone();
        metadata["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.name, "uid": deployment.uid}]);
        json!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": metadata,
            "spec": {
                "selector": {"matchLabels": self.selector(spec)},
                "maxUnavailable": 1,
                "unhealthyPodEvictionPolicy": "AlwaysAllow",
            },
        })
    }

    fn selector(&self, spec: &CheckedSpec) -> Value {
        json!({self.id.names().connection_key(): target_label(&spec.workload)})
    }
}
