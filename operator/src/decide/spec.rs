//! One generation of a connection, judged once and reduced to what the operator acts on.

use std::collections::{BTreeMap, BTreeSet};

use outrigger_catalog::manifest::{Connection, ReferenceKind};
use outrigger_crds::{Sidecar, TargetRef};
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    connection::Stored,
    names::{Names, digest},
};

/// A ConfigMap holds 1 MiB, which the spec shares with the cluster's keys.
const MAX_BYTES: usize = 900 * 1024;
/// A JSON reader stops at 128 levels, and the handoff adds a few.
const MAX_DEPTH: usize = 100;
/// Each is a volume of every pod, and a watch of every kubelet.
const MAX_MOUNTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MountKind {
    Secret,
    ConfigMap,
}

/// An object that the sidecar reads as files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mount {
    pub kind: MountKind,
    pub name: String,
}

#[derive(Debug)]
pub struct Spec {
    pub generation: i64,
    /// The connection as a sidecar gets it, in JSON.
    pub document: String,
    pub digest: String,
    pub problems: Vec<String>,
    pub enabled: bool,
    pub workload: TargetRef,
    /// Whether `workload` is a Deployment of the operator's own.
    pub standalone: bool,
    pub sidecar: Sidecar,
    pub mounts: BTreeSet<Mount>,
    /// Those of `mounts` that `access` refers to, which applies even when the rest is invalid.
    pub access_mounts: BTreeSet<Mount>,
    pub needs_sessions: bool,
    pub needs_issuer: bool,
    pub upstream_port: Option<u16>,
}

impl Spec {
    pub fn judge(stored: &Stored) -> Self {
        let (spec, unfit) = match read(stored.spec()) {
            Ok(spec) => (spec, None),
            Err(problem) => (access_only(stored.spec()), Some(problem)),
        };
        let meta = &stored.metadata;
        let metadata = json!({"name": meta.name, "namespace": meta.namespace, "uid": meta.uid, "generation": meta.generation});
        let mut judged = Self::of_document(&json!({"metadata": metadata, "spec": spec}));
        if let Some(problem) = unfit {
            judged.problems = vec![problem];
        }
        judged
    }

    pub fn of_document(document: &Value) -> Self {
        let connection = Connection::read(document);
        let mut problems: Vec<_> = connection.check().iter().map(ToString::to_string).collect();

        let (mut mounts, mut access_mounts) = (BTreeSet::new(), BTreeSet::new());
        for reference in connection.references().into_iter().filter(|found| is_object_name(&found.name)) {
            let kind = match reference.kind {
                ReferenceKind::Secret => MountKind::Secret,
                ReferenceKind::ConfigMap => MountKind::ConfigMap,
            };
            let mount = Mount { kind, name: reference.name };
            if reference.path.starts_with("spec.access") {
                access_mounts.insert(mount.clone());
            }
            mounts.insert(mount);
        }
        if mounts.len() > MAX_MOUNTS {
            problems.push(format!(
                "spec: refers to more than {MAX_MOUNTS} objects; keep several keys in one Secret"
            ));
            access_mounts.clear();
        }

        let spec = &connection.spec;
        if spec.target_ref.as_ref().is_some_and(|target| !is_object_name(&target.name)) && problems.is_empty()
        {
            problems.push("spec.targetRef.name: is not the name of a workload".into());
        }
        let text = document.to_string();
        Self {
            generation: document["metadata"]["generation"].as_i64().unwrap_or_default(),
            digest: digest(&text),
            document: text,
            problems,
            enabled: connection.enabled(),
            workload: spec.target_ref.clone().unwrap_or_else(|| Names(&connection.name).own_deployment()),
            standalone: spec.target_ref.is_none(),
            sidecar: spec.sidecar.clone(),
            mounts,
            access_mounts,
            needs_sessions: connection.needs_sessions(),
            needs_issuer: spec.access.clients.iter().any(|client| client.service_account.is_some()),
            upstream_port: loopback_port(&spec.upstream.url),
        }
    }

    pub fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }
}

fn read(text: &str) -> Result<Value, String> {
    if text.len() > MAX_BYTES {
        return Err(format!(
            "spec: is over {} KiB; import the tools from OpenAPI, or split it",
            MAX_BYTES / 1024
        ));
    }
    let spec = serde_json::from_str(text).ok().filter(|spec| depth(spec) <= MAX_DEPTH);
    spec.ok_or_else(|| format!("spec: is nested more than {MAX_DEPTH} levels deep"))
}

/// The fields that must reach a sidecar even when the whole spec cannot. An `access` that is itself too
/// large is left out, which closes the connection.
pub(super) fn access_only(spec: &str) -> Value {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(spec).unwrap_or_default();
    let field = |name: &str| Some((name.to_owned(), read(fields.get(name)?.get()).ok()?));
    ["enabled", "access"].into_iter().filter_map(field).collect::<Map<_, _>>().into()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Any other name in a volume would keep the pod from starting.
fn is_object_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        allowed && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// The application listens here, whether or not its pod template says so.
fn loopback_port(url: &str) -> Option<u16> {
    let url = url::Url::parse(url).ok()?;
    let is_loopback = match url.host()? {
        url::Host::Domain(name) => name == "localhost",
        url::Host::Ipv4(address) => address.is_loopback(),
        url::Host::Ipv6(address) => address.is_loopback(),
    };
    url.port().filter(|_| is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::fixtures::spec;

    fn document(spec: &Spec) -> Value {
        serde_json::from_str::<Value>(&spec.document).unwrap()["spec"].take()
    }

    #[test]
    fn hands_on_only_access_from_a_spec_that_is_too_large() {
        let access = json!({"public": {"tools": ["ping"]}});
        let judged = spec(json!({"enabled": false, "access": access, "instructions": "x".repeat(MAX_BYTES)}));
        assert!(judged.problems[0].contains("over 900 KiB"), "{:?}", judged.problems);
        assert_eq!(document(&judged), json!({"enabled": false, "access": access}));
    }

    #[test]
    fn reads_a_spec_of_any_depth() {
        for levels in [MAX_DEPTH, 5000] {
            let deep = format!(r#"{{"enabled":true,"tools":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
            let judged = Spec::judge(&Stored::example(1, deep));
            assert_eq!(judged.problems, ["spec: is nested more than 100 levels deep"]);
            assert_eq!(document(&judged), json!({"enabled": true}));
        }
    }

    #[test]
    fn never_mounts_a_name_that_no_object_can_have() {
        for name in ["", "Keys", "../etc", "a..b", "a_b", "-a", &"a".repeat(254)] {
            let client = json!({"name": "a", "apiKeyRef": {"name": name, "key": "k"}});
            let judged = spec(json!({"access": {"clients": [client]}}));
            assert!(judged.access_mounts.is_empty() && !judged.is_valid(), "{name:?}");
        }
    }

    #[test]
    fn limits_the_mounted_objects() {
        let client = |n| json!({"name": format!("c{n}"), "apiKeyRef": {"name": format!("s{n}"), "key": "k"}});
        let with = |count| spec(json!({"access": {"clients": (0..count).map(client).collect::<Vec<_>>()}}));
        assert_eq!((with(99).is_valid(), with(99).mounts.len()), (true, 100));
        assert_eq!((with(100).is_valid(), with(100).access_mounts.len()), (false, 0));
    }
}
