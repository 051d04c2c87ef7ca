//! Validates one generation of a connection's spec, and reduces it to the fields that the operator uses.

use std::{collections::BTreeSet, fmt};

use outrigger_catalog::manifest::Connection;
use outrigger_crds::{
    MemberRef, Sidecar, TargetRef,
    handoff::{CONFIG_MAPS_DIR, SECRETS_DIR},
};
use outrigger_formats::json;
use outrigger_spec::{is_loopback, pod_ip, references::ReferenceKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Extent, finding::brief};
use crate::{
    connection::SMALL_SPEC,
    names::{Names, digest, is_object_name},
};

/// Only the first few problems are kept, to bound the size of the status.
const MAX_PROBLEMS: usize = 20;
/// Mounts are capped because each adds a volume to every pod and a watch to every kubelet involved.
const MAX_MOUNTS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MountKind {
    Secret,
    ConfigMap,
}

/// An object that the sidecar reads as files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mount {
    pub kind: MountKind,
    pub name: String,
}

impl MountKind {
    pub fn directory(self) -> &'static str {
        match self {
            Self::Secret => SECRETS_DIR,
            Self::ConfigMap => CONFIG_MAPS_DIR,
        }
    }
}

impl Mount {
    /// The object's directory, relative to the sidecar's mount root.
    pub fn volume(&self) -> String {
        format!("{}/{}", self.kind.directory(), self.name)
    }
}

impl fmt::Display for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.name)
    }
}

/// The validation result and summary of a spec. It stays small however large the spec is.
#[derive(Debug, Serialize, Deserialize)]
pub struct CheckedSpec {
    pub generation: i64,
    /// The connection's JSON document for sidecars, if it is small enough to cache.
    pub document: Option<String>,
    /// How much of the spec the document has.
    #[serde(skip)]
    pub extent: Extent,
    /// The document's length.
    pub size: usize,
    pub digest: String,
    pub problems: Vec<String>,
    pub enabled: bool,
    pub workload: TargetRef,
    /// Whether the operator creates `workload` itself, because the spec has no `targetRef`.
    pub standalone: bool,
    pub sidecar: Sidecar,
    pub mounts: BTreeSet<Mount>,
    /// The mounts that `access` refers to. `access` applies even when the rest of the spec is invalid.
    pub access_mounts: BTreeSet<Mount>,
    pub needs_sessions: bool,
    pub needs_issuer: bool,
    pub needs_pod_ip: bool,
    pub upstream_port: Option<u16>,
    /// A gateway's `spec.connections`. `None` for a connection.
    pub members: Option<Vec<MemberRef>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Validation {
    Check,
    /// Skips validation, for a document that passed before, perhaps under an operator with other limits.
    Trust,
}

impl CheckedSpec {
    /// The spec's author controls this call's time and memory, so run it only in a judge worker process.
    pub fn examine(document: &str, validation: Validation) -> serde_json::Result<Self> {
        let connection = Connection::read(&json::parse::<Value>(document)?);
        let found = match validation {
            Validation::Check => connection.check(),
            Validation::Trust => Vec::new(),
        };
        let mut problems: Vec<_> =
            found.iter().take(MAX_PROBLEMS).map(|problem| brief(&problem.to_string())).collect();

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
            (mounts, access_mounts) = Default::default();
        }

        if connection.gateway.is_some() {
            mounts
                .insert(Mount { kind: MountKind::Secret, name: Names(&connection.name).signing_key().name });
        }

        let spec = &connection.spec;
        if spec.target_ref.as_ref().is_some_and(|target| !is_object_name(&target.name)) && problems.is_empty()
        {
            problems.push("spec.targetRef.name: is not the name of a workload".into());
        }
        Ok(Self {
            generation: connection.generation.unwrap_or_default(),
            document: (document.len() <= SMALL_SPEC).then(|| document.into()),
            extent: Extent::Whole,
            size: document.len(),
            digest: digest(document),
            problems,
            enabled: connection.enabled(),
            workload: spec.target_ref.clone().unwrap_or_else(|| Names(&connection.name).own_deployment()),
            standalone: spec.target_ref.is_none(),
            sidecar: spec.sidecar.clone(),
            mounts,
            access_mounts,
            needs_sessions: connection.needs_sessions(),
            needs_issuer: spec.access.clients.iter().any(|client| client.service_account.is_some()),
            // A gateway's replicas identify each other by pod IP.
            needs_pod_ip: pod_ip::is_host_of(&spec.upstream.url) || connection.gateway.is_some(),
            members: connection.gateway.as_ref().map(|gateway| gateway.connections.clone()),
            upstream_port: loopback_port(&pod_ip::on_loopback(&spec.upstream.url)),
        })
    }

    pub fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }

    /// Validates in this process, without a worker. The spec must be within the size and depth limits.
    #[cfg(test)]
    pub fn judge(stored: &crate::connection::Stored) -> Self {
        Self::examine(&super::document(stored, Extent::Whole).unwrap(), Validation::Check).unwrap()
    }
}

/// The port of a loopback upstream URL. The application uses it, even if its template does not declare it.
fn loopback_port(url: &str) -> Option<u16> {
    let url = url::Url::parse(url).ok()?;
    url.port_or_known_default().filter(|_| url.host_str().is_some_and(is_loopback))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::decide::fixtures::spec;

    #[test]
    fn stays_small_however_large_and_wrong_the_spec_is() {
        let tool =
            |n| json!({"name": format!("t{n}"), "description": "x", "request": {"path": "/{".repeat(900)}});
        let judged = spec(json!({"tools": (0..200).map(tool).collect::<Vec<_>>()}));
        assert!(!judged.is_valid() && judged.size > 300_000);
        assert!(serde_json::to_string(&judged).unwrap().len() < 25_000);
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
