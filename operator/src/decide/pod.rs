//! What the operator keeps of a pod: one record for each of its sidecars.

use std::net::{IpAddr, SocketAddr};

use k8s_openapi::{
    api::core::v1::{ContainerStatus, Pod, PodStatus},
    jiff::Timestamp,
};
use kube::ResourceExt;

use super::{Mark, Touch};
use crate::names::{CONNECTION_PREFIX, Names};

#[derive(Clone, Debug, PartialEq)]
pub struct SidecarPod {
    pub name: String,
    pub mark: Mark,
    pub terminating: bool,
    pub ready_since: Option<Timestamp>,
    /// The sidecar's admin port, while it runs.
    pub admin: Option<SocketAddr>,
    /// Why the sidecar does not start.
    pub failure: Option<String>,
    /// Why the pod has no node.
    pub unscheduled: Option<String>,
    pub touch: Option<Touch>,
}

impl SidecarPod {
    pub fn all_in(pod: &Pod) -> Vec<Self> {
        let Some(status) = &pod.status else { return Vec::new() };
        if matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")) {
            return Vec::new();
        }
        let marks = pod.annotations().iter().filter(|(key, _)| key.starts_with(CONNECTION_PREFIX));
        let marks = marks.filter_map(|(_, mark)| serde_json::from_str(mark).ok());
        marks.map(|mark| Self::new(pod, status, mark)).collect()
    }

    fn new(pod: &Pod, status: &PodStatus, mark: Mark) -> Self {
        let names = Names(&mark.connection);
        let condition = |kind: &str, value: &str| {
            status.conditions.iter().flatten().find(|found| found.type_ == kind && found.status == value)
        };
        let container = names.container();
        let mut states = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        let container = states.find(|found| found.name == container);
        let state = container.and_then(|found| found.state.as_ref());
        Self {
            name: pod.name_any(),
            terminating: pod.metadata.deletion_timestamp.is_some(),
            ready_since: condition("Ready", "True")
                .and_then(|ready| Some(ready.last_transition_time.as_ref()?.0)),
            admin: state
                .and_then(|state| state.running.as_ref())
                .and_then(|_| admin_address(pod, status, names)),
            failure: container.and_then(failure),
            unscheduled: condition("PodScheduled", "False").and_then(|found| found.message.clone()),
            touch: pod
                .annotations()
                .get(&names.refresh_key())
                .and_then(|touch| serde_json::from_str(touch).ok()),
            mark,
        }
    }
}

fn failure(container: &ContainerStatus) -> Option<String> {
    let state = container.state.as_ref()?;
    if let Some(ended) = state.terminated.as_ref().filter(|_| container.restart_count > 0) {
        return Some(format!(
            "{}: exit code {}",
            ended.reason.as_deref().unwrap_or("Error"),
            ended.exit_code
        ));
    }
    let waiting = state.waiting.as_ref()?;
    let reason =
        waiting.reason.as_deref().filter(|why| !matches!(*why, "PodInitializing" | "ContainerCreating"))?;
    Some(format!("{reason}: {}", waiting.message.as_deref().unwrap_or_default()))
}

fn admin_address(pod: &Pod, status: &PodStatus, names: Names<'_>) -> Option<SocketAddr> {
    let spec = pod.spec.as_ref()?;
    let containers = spec.init_containers.iter().flatten().chain(&spec.containers);
    let name = Some(names.admin_port());
    let port =
        containers.flat_map(|container| container.ports.iter().flatten()).find(|port| port.name == name)?;
    let address: IpAddr = status.pod_ip.as_ref()?.parse().ok()?;
    Some(SocketAddr::new(address, port.container_port.try_into().ok()?))
}
