use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct McpConnectionStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Accepted, SecretsResolved, SidecarReady, UpstreamReachable and Ready.
    pub conditions: Vec<Condition>,
}
