//! What a connection adds to a pod template.
//!
//! None of it may keep the application from starting or make it unready: every volume is optional, and
//! beside an application the container has no probe.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ResourceRequirements;
use outrigger_catalog::pod_ip;
use outrigger_crds::{TargetRef, handoff::CONFIG_DIR};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Constraints, Mount, MountKind, Spec, Workload, ports::Ports, resources::fit};
use crate::{
    connection::ResourceKind,
    names::{Names, SIDECAR_LABEL, digest, short_digest, target_label},
};

const MOUNT_ROOT: &str = "/etc/outrigger";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const MEMORY_LIMIT: &str = "OUTRIGGER_MEMORY_LIMIT";
/// The user that the image names.
const NON_ROOT: u32 = 65532;

/// What the chart decides for every sidecar.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub image: String,
    pub pull_policy: String,
    pub resources: ResourceRequirements,
    pub env: BTreeMap<String, String>,
    pub omits_seccomp_profile: bool,
}

/// What a spec needs of its pod.
#[derive(Debug, PartialEq, Serialize)]
pub struct Needs {
    pub mounts: BTreeSet<Mount>,
    pub pod_ip: bool,
}

impl Needs {
    pub fn covers(&self, other: &Self) -> bool {
        self.mounts.is_superset(&other.mounts) && (self.pod_ip || !other.pod_ip)
    }
}

/// An annotation of the pod template, and so of each pod, that says which sidecar it has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    #[serde(default, skip_serializing_if = "ResourceKind::is_connection")]
    pub kind: ResourceKind,
    pub connection: String,
    pub workload: TargetRef,
    /// A digest of what the connection decides. A change rolls the pods at once.
    pub shape: String,
    /// A digest of everything else. A change rolls the pods when it is their turn.
    pub release: String,
}

impl Mark {
    pub fn digest(&self) -> String {
        format!("{}-{}", self.shape, self.release)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sidecar {
    pub mark: Mark,
    pub container: Value,
    pub volumes: Vec<Value>,
}

impl Sidecar {
    pub fn new(
        names: Names<'_>,
        spec: &Spec,
        needs: &Needs,
        ports: Ports,
        workload: &Workload,
        release: &Release,
    ) -> Self {
        let (volumes, volume_mounts): (Vec<_>, Vec<_>) = volumes(names, &needs.mounts).unzip();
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
            },
        });
        if !release.omits_seccomp_profile {
            container["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
        }
        // The pod's user would override the image's, and the kubelet would refuse to start the container.
        if workload.runs_as_root() {
            container["securityContext"]["runAsUser"] = NON_ROOT.into();
        }
        if spec.standalone {
            container["readinessProbe"] =
                json!({"httpGet": {"path": "/healthz", "port": ports.admin}, "periodSeconds": 2});
            // Gives the Service time to stop sending calls here.
            container["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 2}}});
        } else {
            container["restartPolicy"] = "Always".into();
            // A native sidecar gets SIGTERM only once the application has exited, and no edit meanwhile.
            container["lifecycle"] =
                json!({"preStop": {"exec": {"command": ["outrigger", "drain", ports.mcp.to_string()]}}});
        }

        let mounted: Vec<_> = needs.mounts.iter().map(|mount| (mount.kind as u8, &mount.name)).collect();
        // A sidecar that an earlier operator wrote must keep its shape, or all workloads would roll at once.
        let mut shape = json!([ports.mcp, ports.admin, mounted, own_resources, workload.runs_as_root()]);
        if needs.pod_ip {
            set_variable(
                &mut container,
                pod_ip::VARIABLE,
                json!({"fieldRef": {"fieldPath": "status.podIP"}}),
            );
            shape = json!([shape, pod_ip::VARIABLE]);
        }
        let mark = Mark {
            kind: if spec.members.is_some() { ResourceKind::McpGateway } else { ResourceKind::McpConnection },
            connection: names.0.into(),
            workload: spec.workload.clone(),
            shape: short_digest(&shape.to_string()),
            release: short_digest(&json!([container, volumes]).to_string()),
        };
        Self { mark, container, volumes }
    }

    /// With resources that suit the namespace. The mark stays, so a change of its rules rolls no pod.
    pub fn fitted(&self, spec: &Spec, workload: &Workload, constraints: &Constraints) -> Self {
        let mut fitted = self.clone();
        fitted.container["resources"] = fit(self, &json!(spec.sidecar.resources), workload, constraints);
        // Without a limit, Kubernetes would give the node's whole memory.
        if fitted.container["resources"]["limits"]["memory"].is_string() {
            let limit = json!({"resourceFieldRef": {"resource": "limits.memory"}});
            set_variable(&mut fitted.container, MEMORY_LIMIT, limit);
        }
        fitted
    }

    pub fn names(&self) -> Names<'_> {
        Names(&self.mark.connection)
    }

    pub fn image(&self) -> &str {
        self.container["image"].as_str().unwrap_or_default()
    }

    pub fn is_standalone(&self) -> bool {
        self.container["restartPolicy"].is_null()
    }

    /// The list of the pod spec that the container goes in.
    pub fn list(&self) -> &'static str {
        if self.is_standalone() { "containers" } else { "initContainers" }
    }

    /// The needs that it meets.
    pub fn needs(&self) -> Needs {
        let config = format!("{}config", self.names().volume_prefix());
        let mount = |volume: &Value| {
            let secret = volume["secret"]["secretName"].as_str().map(|name| (MountKind::Secret, name));
            let (kind, name) =
                secret.or(volume["configMap"]["name"].as_str().map(|name| (MountKind::ConfigMap, name)))?;
            Some(Mount { kind, name: name.into() })
        };
        let mut variables = self.container["env"].as_array().into_iter().flatten();
        Needs {
            mounts: self
                .volumes
                .iter()
                .filter(|volume| volume["name"] != *config)
                .filter_map(mount)
                .collect(),
            pod_ip: variables.any(|variable| variable["name"] == pod_ip::VARIABLE),
        }
    }

    /// The pod template's labels and annotations.
    pub fn metadata(&self) -> Value {
        let key = self.names().connection_key();
        json!({
            "labels": {SIDECAR_LABEL: "true", &key: target_label(&self.mark.workload)},
            "annotations": {&key: json!(self.mark).to_string()},
        })
    }

    /// A pod template that has this and nothing else.
    pub fn template(&self) -> Value {
        json!({"metadata": self.metadata(), "spec": {self.list(): [self.container], "volumes": self.volumes}})
    }
}

fn set_variable(container: &mut Value, name: &str, source: Value) {
    if let Some(variables) = container["env"].as_array_mut() {
        variables.retain(|variable| variable["name"] != name);
        variables.push(json!({"name": name, "valueFrom": source}));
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
        let source = match kind {
            MountKind::Secret => json!({"secret": {"secretName": name, "optional": true}}),
            MountKind::ConfigMap => config_map(name),
        };
        let directory = kind.directory();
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
mod tests;
