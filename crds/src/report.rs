//! The status report that a sidecar serves at `/status` on its admin port.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    /// The revision of the handoff that was read last, valid or not.
    pub revision: String,
    /// Whether there are tools to serve, from this revision or from the last good one.
    pub serving: bool,
    /// Whether the last good tools are served minus those an invalid edit removed. Older sidecars keep all.
    pub narrowed: bool,
    /// Why this revision is not served in full, each with its field path.
    pub problems: Vec<String>,
    /// Warnings about configuration that is served but is probably a mistake.
    pub warnings: Vec<String>,
    /// The referenced keys that are absent or empty, as `Secret name, key key (field path)`.
    pub missing: Vec<String>,
    /// How many times a mounted Secret or ConfigMap has changed since the process started.
    pub mount_changes: u64,
    /// Why the imported document or the upstream's tool list has not arrived yet.
    pub waiting: Option<String>,
    /// Absent until the first probe has ended.
    pub upstream: Option<UpstreamHealth>,
    pub tools: usize,
    pub resources: usize,
    pub import: Option<Import>,
    /// Absent until the imported document or the upstream's tool list has arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprints: Option<Fingerprints>,
    /// A gateway's members, and the connections that it leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<crate::MemberStatus>,
}

/// A digest of each tool that the upstream offers, by the tool's name.
pub type Fingerprints = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UpstreamHealth {
    pub reachable: bool,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Import {
    /// How many operations became tools.
    pub imported: usize,
    /// The selected operations that did not.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Skipped {
    /// Its method and path.
    pub operation: String,
    /// Why it is no tool.
    pub reason: String,
}

/// Every tool that a connection can grant. A sidecar serves this at `/tools`, to callers inside its pod.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offered {
    /// The tool definitions, in the format of `tools/list`.
    pub tools: Vec<serde_json::Value>,
    pub skipped: Vec<Skipped>,
}
