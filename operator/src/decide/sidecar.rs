//! Builds the sidecar container, volumes and metadata that a connection adds to a pod template.
//!
//! Nothing added may keep the application from starting or make it unready: every volume is optional, and the
//! container has no probe when it runs beside an application.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ResourceRequirements;
use outrigger_crds::{TargetRef, handoff::CONFIG_DIR};
use outrigger_spec::pod_ip;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{CheckedSpec, Constraints, Mount, MountKind, Workload, ports::Ports, resources::fit};
use crate::{
    connection::ResourceKind,
    names::{Names, SIDECAR_LABEL, digest, short_digest, target_label},
};

const MOUNT_ROOT: &str = "/etc/outrigger";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const MEMORY_LIMIT: &str = "OUTRIGGER_MEMORY_LIMIT";
/// The uid of the image's default user.
const NON_ROOT: u32 = 65532;

/// The sidecar settings from the Helm chart, which apply to every sidecar.
#[derive(Clone, Debug, Default)]
pub struct ChartSettings {
    pub image: String,
    pub pull_policy: String,
    pub resources: ResourceRequirements,
    pub env: BTreeMap<String, String>,
    pub omits_seccomp_profile: bool,
}

/// The mounts and environment that a spec needs in its pod.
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

/// Identifies a sidecar. It is stored as an annotation on the pod template, and so on each pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    #[serde(default, skip_serializing_if = "ResourceKind::is_connection")]
    pub kind: ResourceKind,
    pub connection: String,
    pub workload: TargetRef,
    /// A digest of the settings that come from the connection. A change restarts the pods at once.
    pub shape: String,
    /// A digest of the whole container and its volumes. If only this changes, the restart needs a permit.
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
        spec: &CheckedSpec,
        needs: &Needs,
        ports: Ports,
        workload: &Workload,
        chart: &ChartSettings,
    ) -> Self {
        let (volumes, volume_mounts): (Vec<_>, Vec<_>) = volumes(names, &needs.mounts).unzip();
        let own_resources = spec.sidecar.resources.as_ref().and_then(with_requests);
        let mut container = json!({
            "name": names.container(),
            "image": chart.image,
            "imagePullPolicy": chart.pull_policy,
            "args": [
                "serve",
                format!("--mounted={MOUNT_ROOT}"),
                format!("--listen=[::]:{}", ports.mcp),
                format!("--admin-listen=[::]:{}", ports.admin),
            ],
            "env": chart.env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
            "ports": [
                {"name": names.mcp_port(), "containerPort": ports.mcp, "protocol": "TCP"},
                {"name": names.admin_port(), "containerPort": ports.admin, "protocol": "TCP"},
            ],
            "resources": own_resources.clone().unwrap_or_else(|| json!(chart.resources)),
            "volumeMounts": volume_mounts,
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
                "runAsNonRoot": true,
            },
        });
        if !chart.omits_seccomp_profile {
            container["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
        }
        // A root `runAsUser` on the pod would override the image's user and violate `runAsNonRoot`.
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
            // Drain in preStop: a native sidecar gets SIGTERM only after the application exits, and receives
            // no configuration edits in the meantime.
            container["lifecycle"] =
                json!({"preStop": {"exec": {"command": ["outrigger", "drain", ports.mcp.to_string()]}}});
        }

        let mounted: Vec<_> = needs.mounts.iter().map(|mount| (mount.kind as u8, &mount.name)).collect();
        // Keep this digest stable across operator versions, or all workloads would restart at once.
        let mut shape = json!([ports.mcp, ports.admin, mounted, own_resources, workload.runs_as_root()]);
        if needs.pod_ip {
            let source = json!({"fieldRef": {"fieldPath": "status.podIP"}});
            set_variable(&mut container, pod_ip::VARIABLE, source);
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

    /// Fits the resources to the namespace. The mark is unchanged, so new quotas or ranges restart no pod.
    pub fn fitted(&self, spec: &CheckedSpec, workload: &Workload, constraints: &Constraints) -> Self {
        let mut fitted = self.clone();
        fitted.container["resources"] = fit(self, &json!(spec.sidecar.resources), workload, constraints);
        // Without a memory limit, the downward API would report the node's whole memory.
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

    /// The pod spec field that the container belongs in.
    pub fn list(&self) -> &'static str {
        if self.is_standalone() { "containers" } else { "initContainers" }
    }

    /// The mounts and environment that this sidecar provides.
    pub fn needs(&self) -> Needs {
        let config = format!("{}config", self.names().volume_prefix());
        let mount = |volume: &Value| {
            let secret = volume["secret"]["secretName"].as_str().map(|name| (MountKind::Secret, name));
            let (kind, name) =
                secret.or(volume["configMap"]["name"].as_str().map(|name| (MountKind::ConfigMap, name)))?;
            Some(Mount { kind, name: name.into() })
        };
        let mut variables = self.container["env"].as_array().into_iter().flatten();
        let mounts = self.volumes.iter().filter(|it| it["name"] != *config).filter_map(mount).collect();
        Needs { mounts, pod_ip: variables.any(|variable| variable["name"] == pod_ip::VARIABLE) }
    }

    /// The labels and annotations to add to the pod template.
    pub fn metadata(&self) -> Value {
        let key = self.names().connection_key();
        json!({
            "labels": {SIDECAR_LABEL: "true", &key: target_label(&self.mark.workload)},
            "annotations": {&key: json!(self.mark).to_string()},
        })
    }

    /// A pod template that contains only this sidecar.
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

/// Fills in missing requests with the smallest limits that the CRD allows. Kubernetes would otherwise request
/// the whole limit, which may fit on no node. Returns `None` for `resources: {}`.
fn with_requests(resources: &ResourceRequirements) -> Option<Value> {
    let mut requests = json!({"cpu": "10m", "memory": "32Mi"});
    for (name, quantity) in resources.requests.iter().flatten() {
        requests[name] = json!(quantity);
    }
    let limits = resources.limits.clone().unwrap_or_default();
    (*resources != ResourceRequirements::default()).then(|| json!({"requests": requests, "limits": limits}))
}

/// Each volume with its mount. Objects are mounted whole, so that adding a key restarts no pod.
fn volumes(names: Names<'_>, mounts: &BTreeSet<Mount>) -> impl Iterator<Item = (Value, Value)> {
    let config_map = |name: &str| json!({"configMap": {"name": name, "optional": true}});
    let fixed = [
        ("config".to_owned(), format!("{MOUNT_ROOT}/{CONFIG_DIR}"), config_map(&names.object())),
        // Masks the pod's API token, which Kubernetes mounts in every container that leaves this path free.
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
