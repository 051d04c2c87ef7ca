use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Access, Approvals, Audit, Discovery, KeyRef, Limits, McpConnectionStatus, Sidecar, SignIn, Store,
    keyword::keyword, schema,
};

/// Which connections to offer at one address, and to whom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "mcp.outrigger.dev",
    version = "v1alpha1",
    kind = "McpGateway",
    doc = "Offers many connections to AI agents at one MCP endpoint.",
    namespaced,
    shortname = "mcpg",
    status = "McpGatewayStatus",
    scale(
        spec_replicas_path = ".spec.sidecar.replicas",
        status_replicas_path = ".status.pods.total",
        label_selector_path = ".status.selector"
    ),
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Members","type":"string","jsonPath":".status.readyMembers"}"#,
    printcolumn = r#"{"name":"Tools","type":"integer","jsonPath":".status.tools"}"#,
    printcolumn = r#"{"name":"Endpoint","type":"string","jsonPath":".status.endpoint"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct McpGatewaySpec {
    /// When false, callers get 503 and nothing restarts. Default: true.
    pub enabled: Option<bool>,
    /// The members. Each is reached only if its own `access.clients` names this gateway.
    #[schemars(length(max = 1000))]
    pub connections: Vec<MemberRef>,
    /// list shows every member's tools. search shows a few tools that find, describe and call them.
    /// Default: list.
    pub discovery: Discovery,
    /// Lists the tool `run_query`, with which a model picks, sums and joins what the members' read tools give.
    /// A large result is then replaced by its outline. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<bool>,
    /// Tells the model what this gateway is for.
    pub instructions: Option<String>,
    /// The address at which clients reach this gateway through an Ingress, such as
    /// `https://mcp.example.com/mcp`. OAuth discovery names it.
    pub external_url: Option<String>,
    /// The Secret key that holds the CA certificates, as PEM, of members that have `sidecar.tls`.
    pub member_ca_ref: Option<KeyRef>,
    /// Makes the gateway the authorization server for MCP clients, while `access.oidc`'s issuer checks who people
    /// are. It needs `externalUrl` and `store`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<SignIn>,
    /// The Valkey or Redis server that keeps sign-ins, accounts and approvals. `limits.store` defaults to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<Store>,
    /// How approvers hear of a call that waits for them. It needs `signIn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<Approvals>,
    /// Who may call, and what. Grants and rules name tools as `{prefix}__{tool}`. Without it, nobody may.
    pub access: Access,
    /// Rates and sizes.
    pub limits: Limits,
    /// What the audit log holds.
    pub audit: Audit,
    /// How the gateway's Deployment runs.
    pub sidecar: Sidecar,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = schema::exactly_one_of(&["name", "selector"])))]
pub struct MemberRef {
    /// The namespace to look in. Default: the gateway's.
    pub namespace: Option<String>,
    /// One connection's name.
    pub name: Option<String>,
    /// Takes every connection in the namespace that has these labels.
    pub selector: Option<LabelSelector>,
    /// What its tools' names start with, ahead of `__`. Only with `name`. Default: the connection's name.
    pub prefix: Option<String>,
    /// The tools to offer, by their own names or globs. Default: all that the member grants.
    pub tools: Option<Vec<String>>,
    /// Whether a member that has `tokenExchange` is given the caller's own token, which it needs. No
    /// other member ever is. Default: true with `name`, and false with `selector`.
    pub pass_token: Option<bool>,
    /// Lets people's passwords cross to a member that has no `sidecar.tls`, where a mesh encrypts the way.
    /// Default: false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_plaintext: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    /// Labels that must all have these values.
    pub match_labels: BTreeMap<String, String>,
    /// Further conditions, which must all hold.
    pub match_expressions: Vec<LabelRequirement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelRequirement {
    /// The label.
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: LabelOperator,
    /// The values, for In and NotIn.
    #[serde(default)]
    pub values: Vec<String>,
}

keyword! {
    LabelOperator {
        In = "In",
        NotIn = "NotIn",
        Exists = "Exists",
        DoesNotExist = "DoesNotExist",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GatewayRef {
    /// Its namespace. Default: the connection's.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

/// What the operator last observed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpGatewayStatus {
    #[serde(flatten)]
    pub common: McpConnectionStatus,
    #[serde(flatten)]
    pub membership: Membership,
    /// The label selector of the gateway's pods, for an autoscaler.
    pub selector: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Membership {
    /// Every connection that the spec names or selects.
    pub members: Vec<MemberStatus>,
    /// How many of them are Ready, as in `5/6`.
    pub ready_members: String,
    /// Who holds each prefix. A connection that has gone keeps its own, so that no other gets its grants.
    pub prefixes: Vec<PrefixHolder>,
    /// The Ed25519 key, in base64url, by which members know this gateway.
    pub public_key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MemberStatus {
    /// The connection's namespace.
    pub namespace: String,
    /// The connection's name.
    pub name: String,
    /// The prefix that it has, or wants.
    pub prefix: String,
    /// Ready, Connecting, Unreachable or Refused; or why it is left out: NotFound, NoConsent, Disabled,
    /// PrefixTaken or OverLimit.
    pub state: MemberState,
    /// How many of its tools are offered.
    pub tools: usize,
    /// What is wrong, and what to do about it.
    pub message: Option<String>,
}

keyword! {
    #[derive(Default)]
    MemberState {
        Ready = "Ready",
        #[default]
        Connecting = "Connecting",
        Unreachable = "Unreachable",
        Refused = "Refused",
        NotFound = "NotFound",
        NoConsent = "NoConsent",
        Disabled = "Disabled",
        PrefixTaken = "PrefixTaken",
        OverLimit = "OverLimit",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PrefixHolder {
    /// The prefix.
    pub prefix: String,
    /// The namespace of the connection that holds it. Empty for a contested prefix, which nobody holds.
    pub namespace: String,
    /// That connection's name.
    pub name: String,
}
