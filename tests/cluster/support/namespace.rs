//! A temporary namespace.

use std::{
    io::BufReader,
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    time::Instant,
};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use serde_json::{Value, json};

use super::{Background, PATIENCE, Run, connection, deployment, eventually, merged, on_node, secrets};

static CLUSTER: RwLock<()> = RwLock::new(());

pub struct Namespace {
    pub name: String,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    _alone: Option<RwLockWriteGuard<'static, ()>>,
}

impl Namespace {
    pub fn new() -> Self {
        let shared = CLUSTER.read();
        Self { name: create(), _shared: Some(shared), _alone: None }
    }

    /// Waits until no other test runs, and keeps it so.
    pub fn alone() -> Self {
        let alone = CLUSTER.write();
        Self { name: create(), _shared: None, _alone: Some(alone) }
    }

    /// A second namespace for the same test.
    pub fn sibling(&self) -> Self {
        Self { name: create(), _shared: None, _alone: None }
    }

    /// Starts the shop with a connection that has these fields in its spec, and waits until it serves.
    pub fn with_shop(self, replicas: u32, spec: Value) -> Self {
        self.apply([secrets(), deployment("shop", replicas), connection("shop", spec)]);
        self.wait_for("shop", "Serving");
        self.settled("shop");
        self
    }

    pub fn kubectl(&self, words: &str) -> Command {
        on_node(&format!("kubectl --namespace={} {words}", self.name))
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> String {
        self.kubectl(words).succeed()
    }

    /// Gives the objects to a kubectl command such as `apply`.
    pub fn send(&self, words: &str, objects: impl IntoIterator<Item = Value>) -> Result<String, String> {
        let stream: String = objects.into_iter().map(|object| format!("{object}\n")).collect();
        self.kubectl(words).arg("--filename=-").attempt(&stream)
    }

    #[track_caller]
    pub fn apply(&self, objects: impl IntoIterator<Item = Value>) {
        self.send("apply", objects).unwrap();
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) {
        self.kubectl(&format!("patch {object} --type=merge --patch")).arg(patch.to_string()).succeed();
    }

    /// Merges `spec` into a connection's.
    #[track_caller]
    pub fn edit(&self, name: &str, spec: Value) {
        self.patch(&format!("mcpc/{name}"), json!({"spec": spec}));
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.run(&format!("get {object} --output=json"))).unwrap()
    }

    #[track_caller]
    pub fn list(&self, words: &str) -> Vec<Value> {
        serde_json::from_value(self.get(words)["items"].take()).unwrap()
    }

    pub fn template(&self, workload: &str) -> Value {
        self.get(workload)["spec"]["template"].take()
    }

    /// Watches an object until `holds`, and returns it.
    #[track_caller]
    pub fn until(&self, object: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let (kind, name) = object.split_once('/').unwrap();
        let watch =
            format!("get {kind} --field-selector=metadata.name={name} --watch -o json --request-timeout=20s");
        let (began, mut last) = (Instant::now(), Value::Null);
        while began.elapsed() < PATIENCE {
            let mut kubectl = Background(
                self.kubectl(&watch).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(),
            );
            let output = BufReader::new(kubectl.0.stdout.take().unwrap());
            for seen in serde_json::Deserializer::from_reader(output).into_iter().map_while(Result::ok) {
                if holds(&seen) {
                    return seen;
                }
                last = seen;
            }
        }
        panic!("timed out on {object}, whose status is {:#}", last["status"]);
    }

    /// Waits until a connection's Ready condition gives this reason for its present spec, and returns the status.
    #[track_caller]
    pub fn wait_for(&self, name: &str, reason: &str) -> Value {
        let is_current =
            |seen: &Value| seen["status"]["observedGeneration"] == seen["metadata"]["generation"];
        self.until(&format!("mcpc/{name}"), |seen| {
            is_current(seen) && ready(&seen["status"])["reason"] == reason
        })["status"]
            .take()
    }

    /// Waits until a Deployment has only new and ready pods, and returns them.
    #[track_caller]
    pub fn settled(&self, name: &str) -> Vec<Value> {
        let deployment = self.until(&format!("deployment/{name}"), is_rolled_out);
        eventually(|| self.pods(name), |pods| deployment["spec"]["replicas"] == pods.len())
    }

    pub fn pods(&self, app: &str) -> Vec<Value> {
        self.list(&format!("pods --selector=app={app}"))
    }

    /// Runs a shell script in a pod of its own, and returns what it printed.
    pub fn run_in_pod(&self, pod_spec: Value, mounts: Value, script: &str) -> String {
        let container = json!({
            "name": "client", "image": "localhost/busybox:local", "args": ["-c", script], "volumeMounts": mounts,
            "securityContext": merged(super::restricted(), json!({"runAsUser": 1000})),
        });
        let spec = merged(json!({"restartPolicy": "OnFailure", "containers": [container]}), pod_spec);
        self.apply([
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": spec}),
        ]);
        self.until("pod/client", |pod| pod["status"]["phase"] == "Succeeded");
        self.run("logs client")
    }
}

fn create() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let name = format!("test-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    on_node(&format!("kubectl create namespace {name}")).succeed();
    name
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for words in ["get mcpc,mcpg,deployments,pods -o wide", "events --types=Warning"] {
                eprintln!("{}", self.kubectl(words).attempt("").unwrap_or_else(|error| error));
            }
        }
        let _ = on_node(&format!("kubectl delete namespace {} --wait=false", self.name)).attempt("");
    }
}

pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub fn ready(status: &Value) -> &Value {
    condition(status, "Ready")
}

/// Each pod's identity and restart counts. Equal before and after means that nothing restarted.
pub fn lives(pods: &[Value]) -> Vec<Value> {
    let restarts = |pod: &Value, list: &str| pod["status"][list][0]["restartCount"].clone();
    let life = |pod: &Value| {
        json!([
            pod["metadata"]["uid"],
            restarts(pod, "containerStatuses"),
            restarts(pod, "initContainerStatuses")
        ])
    };
    pods.iter().map(life).collect()
}

/// Whether a Deployment or StatefulSet has all of its pods, and only new and ready ones.
pub fn is_rolled_out(workload: &Value) -> bool {
    let (status, wanted) = (&workload["status"], &workload["spec"]["replicas"]);
    status["observedGeneration"] == workload["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(|count| status[count] == *wanted)
}

/// The names of a workload's init containers.
pub fn sidecars(workload: &Value) -> Vec<&str> {
    let containers = workload["spec"]["template"]["spec"]["initContainers"].as_array().into_iter().flatten();
    containers.map(|container| container["name"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "{expected:?} is not in: {text}");
}
