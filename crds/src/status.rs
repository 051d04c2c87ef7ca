use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{TargetRef, keyword::keyword, report::Import};

/// What the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct McpConnectionStatus {
    /// active: every ready pod serves this generation. pending: not yet. inactive: `enabled` is false.
    /// error: something needs fixing, and the Ready condition says what.
    pub phase: Phase,
    /// Where clients in the cluster reach this connection.
    pub endpoint: Option<String>,
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Identifies this spec with the present versions of its Secrets and ConfigMaps. A sidecar shows
    /// the one that it has loaded at /status.
    pub revision: Option<String>,
    /// The digest of the last valid spec, by which the operator recognises its stored copy.
    pub last_valid_digest: Option<String>,
    /// The workload whose pods run the sidecar.
    pub workload: Option<TargetRef>,
    /// How far this revision has spread.
    pub pods: PodCounts,
    /// How many tools a running sidecar offers.
    pub tools: Option<usize>,
    /// How many resources a running sidecar offers.
    pub resources: Option<usize>,
    /// What became of the OpenAPI document. At most 50 skipped operations are listed.
    pub import: Option<Import>,
    /// What is served, but probably not as meant. At most 50 are listed.
    pub warnings: Vec<String>,
    /// Accepted, SecretsResolved, SidecarReady, UpstreamReachable and Ready.
    pub conditions: Vec<Condition>,
}

keyword! {
    #[derive(Default)]
    Phase {
        #[default]
        Pending = "pending",
        Active = "active",
        Inactive = "inactive",
        Error = "error",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PodCounts {
    /// The ready pods whose sidecar has loaded this revision.
    pub current: usize,
    /// The workload's pods, with or without the sidecar.
    pub total: usize,
}
