//! The operator's summary of a pod, with one record for each of the pod's sidecars.

use std::net::{IpAddr, SocketAddr};

use k8s_openapi::{
    api::core::v1::{Container, ContainerStatus, Pod, PodCondition, PodStatus},
    jiff::{SignedDuration, Timestamp},
};
use kube::ResourceExt;
use outrigger_formats::json;

use super::{Mark, Touch};
use crate::names::{CONNECTION_PREFIX, CONTAINER_PREFIX, Names};

/// A container that has exited this many times is in a crash loop, even if it is running right now.
const CRASH_LOOP: i32 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SidecarPod {
    pub name: String,
    pub uid: Option<String>,
    pub mark: Mark,
    pub image: String,
    pub created: Timestamp,
    pub terminating: bool,
    pub ready_since: Option<Timestamp>,
    /// When the pod stopped being ready. `None` while it is ready, and if it has never been ready.
    pub unready_since: Option<Timestamp>,
    /// The address of the sidecar's admin port, while the sidecar runs.
    pub admin: Option<SocketAddr>,
    /// The address of the sidecar's MCP port, while the sidecar runs.
    pub mcp: Option<SocketAddr>,
    /// Why the sidecar does not start.
    pub failure: Option<String>,
    pub crash_loops: bool,
    /// Why the scheduler cannot place the pod.
    pub unscheduled: Option<String>,
    /// When the last of the application's containers started, if all of them run.
    pub application_started: Option<Timestamp>,
    /// A message that names an application container in a crash loop, if there is any.
    pub application_crash: Option<String>,
    pub touch: Option<Touch>,
}

impl SidecarPod {
    pub fn all_in(pod: &Pod) -> Vec<Self> {
        let Some(status) = &pod.status else { return Vec::new() };
        if matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")) {
            return Vec::new();
        }
        let marks = pod.annotations().iter().filter(|(key, _)| key.starts_with(CONNECTION_PREFIX));
        let marks = marks.filter_map(|(_, mark)| json::parse(mark).ok());
        marks.map(|mark| Self::new(pod, status, mark)).collect()
    }

    fn new(pod: &Pod, status: &PodStatus, mark: Mark) -> Self {
        let names = Names(&mark.connection);
        let name = names.container();
        let container = containers(pod).find(|found| found.name == name);
        let states = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        let state = states().find(|found| found.name == name);
        let running = container.filter(|_| state.and_then(started).is_some());
        let crashed =
            states().find(|found| !found.name.starts_with(CONTAINER_PREFIX) && is_crash_looping(found));
        // The kubelet's first status sets both `startTime` and Ready=False, which is no loss of readiness.
        let is_later = |since: &Timestamp| {
            status.start_time.as_ref().is_some_and(|start| since.duration_since(start.0).as_secs() > 1)
        };
        Self {
            name: pod.name_any(),
            uid: pod.uid(),
            image: container.and_then(|found| found.image.clone()).unwrap_or_default(),
            created: pod.creation_timestamp().map(|time| time.0).unwrap_or_default(),
            terminating: pod.metadata.deletion_timestamp.is_some(),
            ready_since: since(status, "Ready", "True"),
            unready_since: since(status, "Ready", "False").filter(is_later),
            admin: running.and_then(|found| address(found, status, names.admin_port())),
            mcp: running.and_then(|found| address(found, status, names.mcp_port())),
            failure: state.and_then(|state| {
                exit(state).filter(|_| state.restart_count > 0).or_else(|| obstacle(state))
            }),
            crash_loops: state.is_some_and(is_crash_looping),
            unscheduled: unscheduled(status),
            application_started: application_started(status),
            application_crash: crashed.map(|found| format!("container {} keeps ending", found.name)),
            touch: pod.annotations().get(&names.refresh_key()).and_then(|touch| json::parse(touch).ok()),
            mark,
        }
    }

    pub fn is_failing(&self) -> bool {
        self.failure.is_some() && !self.terminating
    }

    /// Whether the pod is crashing, unschedulable or unable to start its sidecar, and not merely slow.
    pub fn is_broken(&self) -> bool {
        self.failure.is_some() || self.application_crash.is_some() || self.unscheduled.is_some()
    }

    /// Whether the application has run for at least `time` without a restart.
    pub fn has_run_for(&self, time: SignedDuration, now: Timestamp) -> bool {
        self.application_started.is_some_and(|started| now.duration_since(started) >= time)
    }

    /// How long the pod has been unready, or `None` if it is ready or terminating.
    pub fn down_for(&self, now: Timestamp) -> Option<SignedDuration> {
        let is_down = self.ready_since.is_none() && !self.terminating;
        is_down.then(|| now.duration_since(self.unready_since.unwrap_or(self.created)))
    }
}

pub(super) fn unscheduled(status: &PodStatus) -> Option<String> {
    condition(status, "PodScheduled", "False")?.message.clone()
}

/// The container's exit reason and code, if it has terminated and not yet restarted.
pub(super) fn exit(container: &ContainerStatus) -> Option<String> {
    let ended = container.state.as_ref()?.terminated.as_ref()?;
    Some(format!("{}: exit code {}", ended.reason.as_deref().unwrap_or("Error"), ended.exit_code))
}

/// Why the kubelet does not start the container.
pub(super) fn obstacle(container: &ContainerStatus) -> Option<String> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let reason =
        waiting.reason.as_deref().filter(|why| !matches!(*why, "PodInitializing" | "ContainerCreating"))?;
    Some(format!("{reason}: {}", waiting.message.as_deref().unwrap_or_default()))
}

fn is_crash_looping(container: &ContainerStatus) -> bool {
    // The kubelet counts an exit only once it has started the container again.
    let endings = container.restart_count + i32::from(started(container).is_none());
    endings >= CRASH_LOOP && !container.ready
}

fn condition<'a>(status: &'a PodStatus, kind: &str, value: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|found| found.type_ == kind && found.status == value)
}

fn since(status: &PodStatus, kind: &str, value: &str) -> Option<Timestamp> {
    Some(condition(status, kind, value)?.last_transition_time.as_ref()?.0)
}

fn started(container: &ContainerStatus) -> Option<Timestamp> {
    Some(container.state.as_ref()?.running.as_ref()?.started_at.as_ref()?.0)
}

fn application_started(status: &PodStatus) -> Option<Timestamp> {
    let all: Option<Vec<_>> = status.container_statuses.iter().flatten().map(started).collect();
    all?.into_iter().max()
}

fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten().chain(&spec.containers))
}

fn address(container: &Container, status: &PodStatus, port: String) -> Option<SocketAddr> {
    let name = Some(port);
    let port = container.ports.iter().flatten().find(|port| port.name == name)?;
    let address: IpAddr = status.pod_ip.as_ref()?.parse().ok()?;
    Some(SocketAddr::new(address, port.container_port.try_into().ok()?))
}
