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
    /// The generation of the spec that this status describes, or -1 until the operator has seen one.
    pub observed_generation: Option<i64>,
    /// Identifies this spec with the present versions of its Secrets and ConfigMaps. A sidecar shows
    /// the one that it has loaded at /status.
    pub revision: Option<String>,
    /// The digest of the last valid spec, by which the operator recognises its stored copy.
    pub last_valid_digest: Option<String>,
    /// The workload whose pods run the sidecar.
    pub workload: Option<TargetRef>,
    /// What the operator must remember of the workload's pod template, even if it restarts.
    pub rollout: Option<RolloutRecord>,
    /// The immutable Secrets and ConfigMaps that pods have mounted. A node keeps its copy of such an object,
    /// so a later one of the same name is not used.
    pub immutable_mounts: Vec<ImmutableMount>,
    /// How far this revision has spread.
    pub pods: PodCounts,
    /// How many tools a running sidecar offers.
    pub tools: Option<usize>,
    /// How many resources a running sidecar offers.
    pub resources: Option<usize>,
    /// What became of the OpenAPI or WSDL document. At most 50 skipped operations are listed.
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ImmutableMount {
    /// `secrets/{name}` or `configmaps/{name}`.
    pub volume: String,
    /// The uid of the first object that had this name.
    pub uid: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutRecord {
    /// The workload that this is about.
    pub workload_uid: String,
    /// A digest of the sidecar in the pod template, if it was intact when last seen.
    pub sidecar: Option<String>,
    /// A digest of the rest of the pod template.
    pub application: String,
    /// The sidecar to go back to if a change fails, as JSON. Without it, the sidecar is removed.
    pub fallback: Option<String>,
    /// A change beside which the application has yet to answer, in every pod, for a minute.
    pub trial: Option<RolloutTrial>,
    /// Why a change is not being tried again.
    pub hold: Option<RolloutHold>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutTrial {
    /// A digest of the settings that the sidecar was made from.
    pub settings: String,
    /// A digest of the rest of the pod template when the change began.
    pub application: String,
    /// How many pods the workload wanted then.
    pub pods: usize,
    /// How long the application may take to become ready. Absent if it has answered beside this sidecar before.
    pub patience_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RolloutHold {
    /// The reason that the SidecarReady condition gives.
    pub reason: String,
    /// Its message.
    pub message: String,
    /// A digest of what must change before the next attempt.
    pub circumstances: String,
    /// The image that failed in an upgrade, and that other workloads are therefore spared.
    pub image: Option<String>,
}
