//! What a connection adds to a pod template.
//!
//! None of it may keep the application from starting or make it unready: every volume is optional, and
//! beside an application the container has no probe.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ResourceRequirements;
use outrigger_crds::{
    TargetRef,
    handoff::{CONFIG_DIR, CONFIG_MAPS_DIR, SECRETS_DIR},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Mount, MountKind, Spec, Workload, ports::Ports};
use crate::names::{Names, SIDECAR_LABEL, digest, short_digest, target_label};

const MOUNT_ROOT: &str = "/etc/outrigger";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The user that the image names.
const NON_ROOT: u32 = 65532;

/// What the chart decides for every sidecar.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub image: String,
    pub pull_policy: String,
    pub resources: ResourceRequirements,
    pub env: BTreeMap<String, String>,
}

/// An annotation of the pod template, and so of each pod, that says which sidecar it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub connection: String,
    pub workload: TargetRef,
    /// A digest of what the connection decides. A change rolls the pods at once.
    pub shape: String,
    /// A digest of everything else. A change rolls the pods when it is their turn.
    pub release: String,
}

#[derive(Debug)]
pub struct Sidecar {
    pub mark: Mark,
    /// The list of the pod spec that the container goes in.
    pub list: &'static str,
    pub container: Value,
    pub volumes: Vec<Value>,
}

impl Sidecar {
    pub fn new(
        names: Names<'_>,
        spec: &Spec,
        mounts: &BTreeSet<Mount>,
        ports: Ports,
        workload: &Workload,
        release: &Release,
    ) -> Self {
        let (volumes, volume_mounts): (Vec<_>, Vec<_>) = volumes(names, mounts).unzip();
        let own_resources = spec.sidecar.resources.as_ref().and_then(with_requests);
        let mut container = json!({
            "name": names.container(),
            "image": release.image,
            "imagePullPolicy": release.pull_policy,
            "args": [
                "serve",
                format!("--mounted={MOUNT_ROOT}"),
                format!("--listen=[::]:{}", ports.mcp),
                format!("--admin-listen=[::]:{}", ports.admin),
            ],
            "env": release.env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
            "ports": [
                {"name": names.mcp_port(), "containerPort": ports.mcp, "protocol": "TCP"},
                {"name": names.admin_port(), "containerPort": ports.admin, "protocol": "TCP"},
            ],
            "resources": own_resources.clone().unwrap_or_else(|| json!(release.resources)),
            "volumeMounts": volume_mounts,
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
                "runAsNonRoot": true,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        });
        // The pod's user would override the image's, and the kubelet would refuse to start the container.
        if workload.runs_as_root() {
            container["securityContext"]["runAsUser"] = NON_ROOT.into();
        }
        let list = if spec.standalone {
            container["readinessProbe"] =
                json!({"httpGet": {"path": "/healthz", "port": ports.admin}, "periodSeconds": 2});
            // Gives the Service time to stop sending calls here.
            container["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 2}}});
            "containers"
        } else {
            container["restartPolicy"] = "Always".into();
            "initContainers"
        };

        let mounted: Vec<_> = mounts.iter().map(|mount| (mount.kind as u8, &mount.name)).collect();
        let shape = json!([ports.mcp, ports.admin, mounted, own_resources, workload.runs_as_root()]);
        let mark = Mark {
            connection: names.0.into(),
            workload: spec.workload.clone(),
            shape: short_digest(&shape.to_string()),
            release: short_digest(&json!([container, volumes]).to_string()),
        };
        Self { mark, list, container, volumes }
    }

    /// The pod template's labels and annotations.
    pub fn metadata(&self) -> Value {
        let key = Names(&self.mark.connection).connection_key();
        json!({
            "labels": {SIDECAR_LABEL: "true", &key: target_label(&self.mark.workload)},
            "annotations": {&key: json!(self.mark).to_string()},
        })
    }

    /// A pod template that has this and nothing else.
    pub fn template(&self) -> Value {
        json!({"metadata": self.metadata(), "spec": {self.list: [self.container], "volumes": self.volumes}})
    }
}

/// Nothing for `resources: {}`. A limit with no request would reserve the whole limit, which may fit on no
/// node, so a missing request is the smallest limit that the CRD allows.
fn with_requests(resources: &ResourceRequirements) -> Option<Value> {
    let mut requests = json!({"cpu": "10m", "memory": "32Mi"});
    for (name, quantity) in resources.requests.iter().flatten() {
        requests[name] = json!(quantity);
    }
    let limits = resources.limits.clone().unwrap_or_default();
    (*resources != ResourceRequirements::default()).then(|| json!({"requests": requests, "limits": limits}))
}

/// Each volume with its mount. Objects are mounted whole, so that a new key rolls no pod.
fn volumes(names: Names<'_>, mounts: &BTreeSet<Mount>) -> impl Iterator<Item = (Value, Value)> {
    let config_map = |name: &str| json!({"configMap": {"name": name, "optional": true}});
    let fixed = [
        ("config".to_owned(), format!("{MOUNT_ROOT}/{CONFIG_DIR}"), config_map(&names.object())),
        // Kubernetes gives the pod's API token to every container that has nothing mounted here.
        ("no-token".to_owned(), TOKEN_PATH.to_owned(), json!({"downwardAPI": {}})),
    ];
    let mounted = mounts.iter().map(move |Mount { kind, name }| {
        let (directory, source) = match kind {
            MountKind::Secret => (SECRETS_DIR, json!({"secret": {"secretName": name, "optional": true}})),
            MountKind::ConfigMap => (CONFIG_MAPS_DIR, config_map(name)),
        };
        (format!("{directory}-{}", &digest(name)[..16]), format!("{MOUNT_ROOT}/{directory}/{name}"), source)
    });
    let prefix = names.volume_prefix();
    fixed.into_iter().chain(mounted).map(move |(suffix, path, mut volume)| {
        let name = format!("{prefix}{suffix}");
        volume["name"] = name.as_str().into();
        (volume, json!({"name": name, "mountPath": path, "readOnly": true}))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::fixtures::{sidecar, spec, workload};

    fn build(fields: Value, pod_spec: Value) -> Sidecar {
        sidecar("shop", &spec(fields), &workload(pod_spec), "v1")
    }

    #[test]
    fn names_a_user_only_in_a_pod_that_runs_as_root() {
        let user = |pod: Value| {
            build(json!({}), json!({"securityContext": pod})).container["securityContext"]["runAsUser"]
                .clone()
        };
        assert_eq!(user(json!({})), Value::Null);
        assert_eq!(user(json!({"runAsUser": 1000})), Value::Null);
        assert_eq!(user(json!({"runAsUser": 0})), 65532);
    }

    #[test]
    fn a_limit_alone_reserves_little() {
        let built = build(json!({"sidecar": {"resources": {"limits": {"memory": "8Gi"}}}}), json!({}));
        let expected = json!({"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "8Gi"}});
        assert_eq!(built.container["resources"], expected);
    }

    #[test]
    fn rolls_pods_only_for_what_a_running_one_cannot_load() {
        let client = |name| json!({"clients": [{"name": "a", "apiKeyRef": {"name": name, "key": "new"}}]});
        let before = build(json!({}), json!({})).template();
        for (edit, rolls) in [
            (json!({"enabled": false}), false),
            (json!({"tools": []}), false),
            (json!({"access": client("shop-api")}), false),
            (json!({"sidecar": {"resources": {}}}), false),
            (json!({"access": client("another")}), true),
            (json!({"sidecar": {"port": 9000}}), true),
            (json!({"sidecar": {"resources": {"limits": {"cpu": "1"}}}}), true),
        ] {
            assert_eq!(build(edit.clone(), json!({})).template() != before, rolls, "{edit}");
        }
    }
}
