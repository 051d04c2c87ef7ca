//! Simulates one workload: its controller, its kubelet, and an application that may need the sidecar's port.

use fastrand::Rng;
use outrigger_crds::report::{Report, UpstreamHealth};
use serde_json::{Value, json};

use crate::{
    decide::{
        PodReport, Sidecar, SidecarPod, Workload,
        fixtures::{at, patched, workload_with},
    },
    names::Names,
};

pub const NAMES: Names<'_> = Names("shop");
pub const BAD_IMAGE: &str = "bad";
/// An admission policy rejects pods that use this image.
pub const FORBIDDEN_IMAGE: &str = "forbidden";
const CONTESTED_PORT: u16 = 8765;
const BACKOFF: i64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    Rolling,
    Recreate,
    StatefulSet,
}

/// What the application does if the sidecar has [`CONTESTED_PORT`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conflict {
    None,
    Crashes,
    Hangs,
}

#[derive(Debug)]
pub struct Pod {
    sidecar: Option<Sidecar>,
    created: i64,
    /// The pod is unready until this time, for reasons unrelated to the sidecar.
    pub sick_until: i64,
}

#[derive(Debug)]
pub struct Cluster {
    pub now: i64,
    pub strategy: Strategy,
    pub start_up: i64,
    pub has_probe: bool,
    pub conflict: Conflict,
    pub workload: Workload,
    pub pods: Vec<Pod>,
    pub is_refusing_pods: bool,
}

impl Cluster {
    pub fn new(rng: &mut Rng) -> Self {
        let strategy = rng.choice([Strategy::Rolling, Strategy::Recreate, Strategy::StatefulSet]).unwrap();
        let conflict = rng.choice([Conflict::None, Conflict::Crashes, Conflict::Hangs]).unwrap();
        // A hang that no probe shows cannot be told from a wrong `upstream.url`.
        let has_probe = rng.bool() || conflict == Conflict::Hangs;
        let (replicas, probe) = (rng.usize(0..=3), has_probe.then(|| json!({"tcpSocket": {"port": 8080}})));
        let workload = workload_with(json!({
            "kind": if strategy == Strategy::StatefulSet { "StatefulSet" } else { "Deployment" },
            "spec": {"replicas": replicas, "template": {"spec": {"containers": [{"name": "app", "readinessProbe": probe}]}}},
        }));
        let pods = (0..replicas).map(|_| Pod { sidecar: None, created: -1000, sick_until: 0 }).collect();
        let start_up = rng.choice([2, 40, 50, 200]).unwrap();
        Self { now: 0, strategy, start_up, has_probe, conflict, workload, pods, is_refusing_pods: false }
    }

    pub fn patch(&mut self, patch: &Value) {
        self.workload = patched(&self.workload, patch);
        self.count();
    }

    pub fn is_harmful(&self, sidecar: &Sidecar) -> bool {
        [BAD_IMAGE, FORBIDDEN_IMAGE].contains(&sidecar.image())
            || (self.conflict != Conflict::None
                && sidecar.container["ports"][0]["containerPort"] == CONTESTED_PORT)
    }

    pub fn is_harmed(&self, pod: &Pod) -> bool {
        pod.sidecar.as_ref().is_some_and(|sidecar| self.is_harmful(sidecar))
    }

    pub fn serves(&self, pod: &Pod) -> bool {
        !self.is_harmed(pod) && self.now >= pod.sick_until.max(pod.created + self.start_up)
    }

    /// The pod as the kubelet reports it.
    pub fn status(&self, pod: &Pod) -> SidecarPod {
        let (age, cycle) = (self.now - pod.created, self.start_up + BACKOFF);
        let is_blocked = pod.sidecar.as_ref().is_some_and(|it| it.image() == BAD_IMAGE);
        let crashes = !is_blocked && self.is_harmed(pod) && self.conflict == Conflict::Crashes;
        let is_running = !is_blocked && (!crashes || age % cycle < self.start_up);
        let started = if crashes { self.now - age % cycle } else { pod.created };
        let is_ready =
            if self.has_probe { self.serves(pod) } else { is_running && self.now >= pod.sick_until };
        let keeps_ending = crashes && !is_ready && age / cycle + i64::from(!is_running) >= 2;
        SidecarPod {
            name: "shop-0".into(),
            mark: pod.sidecar.as_ref().map(|it| it.mark.clone()).unwrap_or_default(),
            created: at(pod.created),
            ready_since: is_ready.then(|| at(started)),
            unready_since: (crashes && !is_ready && !self.has_probe).then(|| at(started + self.start_up)),
            failure: is_blocked.then(|| "ErrImagePull".into()),
            application_started: is_running.then(|| at(started)),
            application_crash: keeps_ending.then(|| "it keeps ending".into()),
            ..SidecarPod::default()
        }
    }

    pub fn pod_reports(&self) -> Vec<PodReport> {
        let pod_report = |pod: &Pod| {
            let upstream = Some(UpstreamHealth { reachable: self.serves(pod), message: String::new() });
            PodReport { pod: self.status(pod), report: Ok(Report { upstream, ..Report::default() }) }
        };
        self.pods.iter().filter(|pod| pod.sidecar.is_some()).map(pod_report).collect()
    }

    /// Runs one step of the workload's controller.
    pub fn control(&mut self) {
        let (wanted, template) = (self.workload.wanted_pods(), self.workload.installed(NAMES));
        let is_ready = Vec::from_iter(self.pods.iter().map(|pod| self.status(pod).ready_since.is_some()));
        let ready = is_ready.iter().filter(|it| **it).count();
        let old = Vec::from_iter((0..self.pods.len()).filter(|at| self.pods[*at].sidecar != template));
        let (doomed, room) = match self.strategy {
            Strategy::Rolling => {
                let unready = old.iter().find(|at| !is_ready[**at]);
                (unready.or(old.first().filter(|_| ready > wanted)), wanted + usize::from(!old.is_empty()))
            }
            Strategy::Recreate => (old.first(), if old.is_empty() { wanted } else { 0 }),
            Strategy::StatefulSet if ready < self.pods.len() => (None, 0),
            Strategy::StatefulSet => (old.first().filter(|_| ready >= wanted), wanted),
        };
        let creates = self.pods.len() < room && self.pods.len() - old.len() < wanted;
        self.is_refusing_pods = creates && template.as_ref().is_some_and(|it| it.image() == FORBIDDEN_IMAGE);
        if let Some(doomed) = doomed {
            self.pods.remove(*doomed);
        } else if creates && !self.is_refusing_pods {
            self.pods.push(Pod { sidecar: template, created: self.now, sick_until: 0 });
        }
        self.count();
    }

    fn count(&mut self) {
        let template = self.workload.installed(NAMES);
        let ready = self.pods.iter().filter(|pod| self.status(pod).ready_since.is_some()).count();
        let updated = self.pods.iter().filter(|pod| pod.sidecar == template).count();
        let status = json!({"replicas": self.pods.len(), "readyReplicas": ready, "updatedReplicas": updated});
        self.workload = patched(&self.workload, &json!({"status": status}));
    }
}
