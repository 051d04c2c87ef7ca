//! What the operator hands to a sidecar: one file in a ConfigMap, beside the mounted objects.
//!
//! A sidecar started with `--mounted DIR` reads `DIR/config/config.json`,
//! `DIR/secrets/{name}/{key}` and `DIR/configmaps/{name}/{key}`. Any of them may be missing. During
//! an upgrade the two sides differ in version, so unknown fields are ignored.

use std::{collections::BTreeMap, net::SocketAddr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{KeyRef, MemberState, MemberStatus};

pub const CONFIG_DIR: &str = "config";
pub const CONFIG_KEY: &str = "config.json";
pub const SECRETS_DIR: &str = "secrets";
pub const CONFIG_MAPS_DIR: &str = "configmaps";

/// A key beside `spec`, in a connection whose `openapi.overrides` has globs. A sidecar refuses any field or
/// word that it does not know, but would pass over a known field's new meaning. Each such meaning gets a key
/// like this, which older sidecars refuse.
pub const NEEDS_OVERRIDE_GLOBS: &str = "needsOverrideGlobs";

/// The content of [`CONFIG_KEY`]. It is one file so that a sidecar never sees half of an edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handoff {
    /// Opaque to the sidecar, which repeats it in its report once it has loaded this file.
    pub revision: String,
    /// The McpConnection as stored, valid or not: `spec`, and the `name`, `namespace`, `uid` and
    /// `generation` of its `metadata`. A McpGateway has its `kind` too.
    pub connection: Value,
    /// What to offer if `connection` does not compile. Its `enabled` and `access` are never used.
    /// Beside an invalid connection it is the last valid one. Beside a valid one it offers nothing, so
    /// that a sidecar which is too old for the spec closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Value>,
    /// What a sidecar needs to check ServiceAccount tokens without the API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_issuer: Option<ClusterIssuer>,
    #[serde(skip_serializing_if = "Federation::is_empty")]
    pub federation: Federation,
    /// The volumes that count as empty, as `secrets/{name}` or `configmaps/{name}`. Their objects were deleted
    /// or replaced, and a kubelet never refreshes one that was immutable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_volumes: Vec<String>,
}

/// What a gateway knows of its members, and a member of its gateways.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Federation {
    /// For a member: the public key of each gateway that it names, by `namespace/name`.
    pub gateway_keys: BTreeMap<String, String>,
    pub members: Vec<Member>,
    pub left_out: Vec<MemberStatus>,
    /// The Secret key that holds the gateway's Ed25519 seed, in base64url. Outside a cluster there is none.
    pub signing_key: Option<KeyRef>,
    /// Where each pod of the gateway serves MCP.
    pub replicas: Vec<SocketAddr>,
}

impl Federation {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Member {
    pub namespace: String,
    pub name: String,
    pub prefix: String,
    /// Absent for a member that the gateway's own process serves.
    pub endpoint: Option<String>,
    pub tools: Option<Vec<String>>,
    pub gets_tokens: bool,
    /// Whether it needs callers' tokens, and its entry has not said whether it may have them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_tokens: bool,
}

impl Member {
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn warning(&self) -> Option<String> {
        self.lacks_tokens.then(|| {
            format!(
                "member {} has tokenExchange, and a selector passes no token on; if you trust it with callers' \
                 tokens, name it in spec.connections or set passToken: true",
                self.id()
            )
        })
    }

    pub fn status(&self, state: MemberState) -> MemberStatus {
        let Self { namespace, name, prefix, .. } = self.clone();
        MemberStatus { namespace, name, prefix, state, ..MemberStatus::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterIssuer {
    pub issuer: String,
    /// The issuer's public keys, as a JSON Web Key Set.
    pub jwks: Value,
}
