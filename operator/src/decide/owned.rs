//! The objects that the operator makes for a connection.

use kube::{Resource, api::ObjectMeta};
use outrigger_crds::handoff::CONFIG_KEY;
use serde_json::{Value, json};

use super::{Sidecar, Spec};
use crate::{
    connection::{Id, Stored},
    names::{MANAGED_BY_LABEL, MANAGER, OWNER_ANNOTATION, target_label},
};

/// Goes by name and not by owner reference, which a restore from backup drops.
pub fn is_made_for(connection: &Id, object: &ObjectMeta) -> bool {
    object.annotations.as_ref().and_then(|all| all.get(OWNER_ANNOTATION)) == Some(&connection.name)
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
            "annotations": {OWNER_ANNOTATION: id.name},
            "ownerReferences": [connection.controller_owner_ref(&())],
        });
        Self { id, metadata }
    }

    pub fn config_map(&self, handoff: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.metadata, "data": {CONFIG_KEY: handoff}})
    }

    /// The port is named, so that old and new pods both serve while a change of number rolls out.
    pub fn service(&self, spec: &Spec) -> Value {
        let (scheme, port) = scheme_and_port(spec);
        json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": self.metadata,
            "spec": {
                "selector": self.selector(spec),
                "ports": [{"name": scheme, "appProtocol": scheme, "port": port, "targetPort": self.id.names().mcp_port()}],
                "sessionAffinity": if spec.needs_sessions { "ClientIP" } else { "None" },
            },
        })
    }

    pub fn endpoint(&self, spec: &Spec) -> String {
        format!("{}://{}.{}.svc/mcp", scheme_and_port(spec).0, self.id.names().object(), self.id.namespace)
    }

    /// The Deployment of a connection that has no target, less its pod template.
    pub fn deployment_frame(&self, spec: &Spec) -> Value {
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": self.metadata,
            "spec": {"replicas": spec.sidecar.replicas.unwrap_or(1), "selector": {"matchLabels": self.selector(spec)}},
        })
    }

    pub fn deployment(&self, spec: &Spec, sidecar: &Sidecar) -> Value {
        let mut template = sidecar.template();
        template["spec"]["automountServiceAccountToken"] = false.into();
        template["spec"]["enableServiceLinks"] = false.into();
        template["spec"]["nodeSelector"] = json!({"kubernetes.io/os": "linux"});
        let mut deployment = self.deployment_frame(spec);
        deployment["spec"]["template"] = template;
        deployment
    }

    fn selector(&self, spec: &Spec) -> Value {
        json!({self.id.names().connection_key(): target_label(&spec.workload)})
    }
}

fn scheme_and_port(spec: &Spec) -> (&'static str, u16) {
    if spec.sidecar.tls.is_some() { ("https", 443) } else { ("http", 80) }
}
