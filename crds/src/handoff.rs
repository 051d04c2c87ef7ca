//! What the operator hands to a sidecar: one file in a ConfigMap, beside the mounted objects.
//!
//! A sidecar started with `--mounted DIR` reads `DIR/config/config.json`,
//! `DIR/secrets/{name}/{key}` and `DIR/configmaps/{name}/{key}`. Any of them may be missing. During
//! an upgrade the two sides differ in version, so unknown fields are ignored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const CONFIG_DIR: &str = "config";
pub const CONFIG_KEY: &str = "config.json";
pub const SECRETS_DIR: &str = "secrets";
pub const CONFIG_MAPS_DIR: &str = "configmaps";

/// The content of [`CONFIG_KEY`]. It is one file so that a sidecar never sees half of an edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handoff {
    /// Opaque to the sidecar, which repeats it in its report once it has loaded this file.
    pub revision: String,
    /// The McpConnection as stored, valid or not: `spec`, and the `name`, `namespace`, `uid` and
    /// `generation` of its `metadata`.
    pub connection: Value,
    /// The last valid McpConnection, while `connection` is invalid. Its `enabled` and `access` are
    /// never used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Value>,
    /// What a sidecar needs to check ServiceAccount tokens without the API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_issuer: Option<ClusterIssuer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterIssuer {
    pub issuer: String,
    /// The issuer's public keys, as a JSON Web Key Set.
    pub jwks: Value,
}
