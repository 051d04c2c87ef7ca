//! A common view of a Deployment, StatefulSet or DaemonSet, and of the sidecars in its pod template.
//!
//! Containers and volumes stay raw JSON, so that a patch preserves fields that this build does not know.

mod patch;
mod progress;
mod template;

use std::{collections::BTreeMap, fmt};

use kube::api::ObjectMeta;
use outrigger_formats::json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Mark, OS_LABEL, Sidecar, covers, ports::Ports};
use crate::names::Names;

/// The kinds of probe that connect to a port.
const NETWORK_PROBES: [&str; 3] = ["httpGet", "tcpSocket", "grpc"];

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default)]
pub struct Workload {
    kind: String,
    pub metadata: ObjectMeta,
    spec: Value,
    status: Value,
}

/// How a pod template differs from the sidecar that it should have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drift {
    None,
    Absent,
    /// The connection asks for other ports, mounts or resources.
    Reshaped,
    /// The chart asks for another image, environment or resources.
    Outdated,
    /// Someone else has edited the sidecar.
    Altered,
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.metadata.name.as_deref().unwrap_or_default())
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn name_of(item: &Value) -> &str {
    item["name"].as_str().unwrap_or_default()
}

fn port_number(port: &Value) -> Option<u16> {
    port.as_u64()?.try_into().ok()
}

impl Workload {
    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind
    }

    /// The kind and name of the workload's controlling owner, such as another operator's resource.
    pub fn controller(&self) -> Option<String> {
        let owner =
            self.metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
        Some(format!("{} {}", owner.kind, owner.name))
    }

    fn template(&self) -> &Value {
        &self.spec["template"]
    }

    pub fn pod_spec(&self) -> &Value {
        &self.template()["spec"]
    }

    fn containers(&self) -> impl Iterator<Item = &Value> {
        ["initContainers", "containers"].into_iter().flat_map(|list| items(&self.pod_spec()[list]))
    }

    fn sidecar(&self, names: Names<'_>) -> Option<&Value> {
        let name = names.container();
        self.containers().find(|container| name_of(container) == name)
    }

    pub fn mark(&self, names: Names<'_>) -> Option<Mark> {
        json::parse(self.template()["metadata"]["annotations"][names.connection_key()].as_str()?).ok()
    }

    pub fn runs_as_root(&self) -> bool {
        self.pod_spec()["securityContext"]["runAsUser"] == 0
    }

    pub fn runs_on_windows(&self) -> bool {
        self.pod_spec()["os"]["name"] == "windows" || self.pod_spec()["nodeSelector"][OS_LABEL] == "windows"
    }

    pub fn uses_host_network(&self) -> bool {
        self.pod_spec()["hostNetwork"] == true
    }

    /// Whether one of the application's own containers has the name that the sidecar needs.
    pub fn has_namesake(&self, names: Names<'_>) -> bool {
        self.sidecar(names).is_some() && self.sidecar_ports(names).is_none() && self.mark(names).is_none()
    }

    /// The ports that other containers declare or are probed on, each with the container that uses it.
    pub fn ports_of_others(&self, names: Names<'_>) -> BTreeMap<u16, String> {
        let ours = names.container();
        let mut taken = BTreeMap::new();
        for container in self.containers().filter(|container| name_of(container) != ours) {
            let declared = items(&container["ports"]).iter().map(|port| &port["containerPort"]);
            let probed = ["startupProbe", "readinessProbe", "livenessProbe"]
                .into_iter()
                .flat_map(|probe| NETWORK_PROBES.map(|how| &container[probe][how]["port"]));
            let user = format!("container {}", name_of(container));
            taken.extend(declared.chain(probed).filter_map(port_number).map(|port| (port, user.clone())));
        }
        taken
    }

    pub fn sidecar_ports(&self, names: Names<'_>) -> Option<Ports> {
        let ports = items(&self.sidecar(names)?["ports"]);
        let number =
            |name: String| port_number(&ports.iter().find(|port| name_of(port) == name)?["containerPort"]);
        Some(Ports { mcp: number(names.mcp_port())?, admin: number(names.admin_port())? })
    }

    /// Whether the installed sidecar uses a port that another container declares or is probed on.
    pub fn sidecar_takes_a_port(&self, names: Names<'_>) -> bool {
        let taken = self.ports_of_others(names);
        self.sidecar_ports(names)
            .is_some_and(|ours| taken.contains_key(&ours.mcp) || taken.contains_key(&ours.admin))
    }

    pub fn drift(&self, wanted: &Sidecar) -> Drift {
        let names = wanted.names();
        let Some(container) = self.sidecar(names) else { return Drift::Absent };
        let Some(mark) = self.mark(names) else { return Drift::Altered };
        if mark.shape != wanted.mark.shape {
            return Drift::Reshaped;
        }
        if mark.release != wanted.mark.release {
            return Drift::Outdated;
        }
        // Ignore resources and env: the API server normalizes quantities, and other tools edit both.
        let mut fixed = wanted.container.clone();
        for field in ["resources", "env"] {
            fixed[field] = json!({});
        }
        let has = |wanted| items(&self.pod_spec()["volumes"]).iter().any(|volume| covers(volume, wanted));
        let intact = covers(container, &fixed)
            && wanted.volumes.iter().all(has)
            && covers(&self.template()["metadata"], &wanted.metadata());
        if intact { Drift::None } else { Drift::Altered }
    }
}

#[cfg(test)]
mod tests;
