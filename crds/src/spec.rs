use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Access, KeyRef, McpConnectionStatus, McpFilter, OpenApi, PullSecretRef, Resource, SpreadConstraint,
    TlsSecretRef, Toleration, Tool, Upstream, keyword::keyword, schema,
};

/// What to offer to agents, from which service, and to whom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "mcp.outrigger.dev",
    version = "v1alpha1",
    kind = "McpConnection",
    doc = "Offers a service to AI agents as MCP tools and resources.",
    namespaced,
    shortname = "mcpc",
    status = "McpConnectionStatus",
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Tools","type":"integer","jsonPath":".status.tools"}"#,
    printcolumn = r#"{"name":"Endpoint","type":"string","jsonPath":".status.endpoint"}"#,
    printcolumn = r#"{"name":"Current","type":"integer","priority":1,"jsonPath":".status.pods.current"}"#,
    printcolumn = r#"{"name":"Pods","type":"integer","priority":1,"jsonPath":".status.pods.total"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type=='Ready')].reason"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!(has(self.targetRef) && has(self.sidecar) && has(self.sidecar.replicas))",
    "message": "sidecar.replicas applies only without targetRef; scale the workload instead",
}, {
    "rule": "!(has(self.targetRef) && has(self.sidecar) && (has(self.sidecar.nodeSelector) \
        || has(self.sidecar.tolerations) || has(self.sidecar.imagePullSecrets) || has(self.sidecar.disruptionBudget)))",
    "message": "sidecar.nodeSelector, tolerations, imagePullSecrets and disruptionBudget apply only without targetRef",
}, {
    "rule": "!(has(self.targetRef) && has(self.sidecar) && (has(self.sidecar.podLabels) \
        || has(self.sidecar.podAnnotations) || has(self.sidecar.priorityClassName) \
        || has(self.sidecar.topologySpreadConstraints)))",
    "message": "sidecar.podLabels, podAnnotations, priorityClassName and topologySpreadConstraints apply only without targetRef",
}, {
    "rule": "!(has(self.openapi) && has(self.wsdl))",
    "message": "set at most one of openapi, wsdl",
}]))]
pub struct McpConnectionSpec {
    /// When false, callers get 503 and nothing restarts. Default: true.
    pub enabled: Option<bool>,
    /// The workload whose pods get the sidecar. Without it, the proxy gets a Deployment of its own.
    pub target_ref: Option<TargetRef>,
    /// Tells the model what this service is for.
    pub instructions: Option<String>,
    /// The address at which clients reach this connection through an Ingress or Gateway, such as
    /// `https://shop.example.com/mcp`. OAuth discovery names it.
    pub external_url: Option<String>,
    /// The service that calls go to.
    pub upstream: Upstream,
    /// Tools mapped by hand, each to one HTTP request.
    #[serde(default)]
    #[schemars(length(max = 5000), transform = schema::unique_names)]
    pub tools: Vec<Tool>,
    /// refuse or ignore: what becomes of an argument that a tool does not declare. Default: refuse.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown_arguments: Option<crate::UnknownArguments>,
    /// Read-only data, addressed by URI.
    #[serde(default)]
    #[schemars(length(max = 1000), transform = schema::unique_names)]
    pub resources: Vec<Resource>,
    /// Imports tools from an OpenAPI or Swagger document.
    pub openapi: Option<OpenApi>,
    /// Imports tools from the WSDL 1.1 document of a SOAP service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wsdl: Option<crate::Wsdl>,
    /// Hides or adjusts the tools of an upstream whose protocol is MCP.
    pub mcp: Option<McpFilter>,
    /// The ConfigMap key that `outrigger lock` wrote. An imported or relayed tool that is new since then, or
    /// whose method, path or arguments have changed, is withheld. A changed description is served as it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock_ref: Option<KeyRef>,
    /// Lists the tool `run_query`, with which a model picks, sums and joins what read tools give. A large
    /// result is then replaced by its outline. Default: false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<bool>,
    /// Who may call, and what. Without it, nobody may.
    #[serde(default)]
    pub access: Access,
    /// Rates and sizes.
    #[serde(default)]
    pub limits: Limits,
    /// What the audit log holds.
    #[serde(default)]
    pub audit: Audit,
    /// How the sidecar runs.
    #[serde(default)]
    pub sidecar: Sidecar,
}

keyword! {
    #[derive(Default)]
    WorkloadKind {
        #[default]
        Deployment = "Deployment",
        StatefulSet = "StatefulSet",
        DaemonSet = "DaemonSet",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TargetRef {
    /// Deployment, StatefulSet or DaemonSet.
    pub kind: WorkloadKind,
    /// The workload's name, in the connection's namespace.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// The rate of calls and reads from all callers together. Default: unlimited.
    pub connection: Option<Rate>,
    /// The rate of calls and reads from one caller. Anonymous callers are told apart by their
    /// address. Default: unlimited.
    pub per_caller: Option<Rate>,
    /// The largest upstream body that is read, after decompression. Default: 8 MiB, and 64 MiB for a query's
    /// `records`; at most 32 MiB.
    pub response_bytes: Option<u32>,
    /// The size past which a result is cut or, with `query`, replaced by its outline. Default: 1 MiB, and with
    /// `query` 40,000 for a tool's text.
    pub result_bytes: Option<u32>,
    /// A Valkey or Redis server, through which replicas share rates and spent approvals. Without it, or
    /// while it is down, each replica counts for itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<Store>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Store {
    /// Its address, such as `rediss://valkey.infra.svc:6379/0`. A user's name may precede the host.
    pub url: String,
    /// The Secret key that holds the password.
    pub password_ref: Option<KeyRef>,
    /// The Secret key that holds its CA certificates, as PEM, in place of the public ones.
    pub ca_ref: Option<KeyRef>,
    /// Allows `redis://`, which has no TLS, to a host other than loopback. Default: false.
    #[serde(default)]
    pub allow_plaintext: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rate {
    /// How many requests are allowed in each period. All of them may come at once.
    pub requests: u32,
    /// The period, such as `1s` or `1m`.
    pub per: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Audit {
    /// Adds the values of each call's arguments to its audit line. Default: false.
    pub arguments: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Sidecar {
    /// The port that serves MCP in the pod. Default: the first free one from 8765.
    #[schemars(range(min = 1024))]
    pub port: Option<u16>,
    /// The port that serves /healthz, /metrics and /status. Default: the first free one after `port`.
    #[schemars(range(min = 1024))]
    pub admin_port: Option<u16>,
    /// The sidecar's CPU and memory, in place of the chart's `sidecar.resources`.
    #[schemars(schema_with = "schema::sidecar_resources")]
    pub resources: Option<ResourceRequirements>,
    /// The size of the proxy's own Deployment. Only without `targetRef`. Default: 1.
    pub replicas: Option<u16>,
    /// The labels of the nodes that the proxy's own Deployment runs on. Only without `targetRef`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub node_selector: BTreeMap<String, String>,
    /// The taints that its pods tolerate. Only without `targetRef`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub tolerations: Vec<Toleration>,
    /// The Secrets with which its pods pull the image. Only without `targetRef`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub image_pull_secrets: Vec<PullSecretRef>,
    /// More labels for its pods. Only without `targetRef`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub pod_labels: BTreeMap<String, String>,
    /// More annotations for its pods. Only without `targetRef`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub pod_annotations: BTreeMap<String, String>,
    /// The PriorityClass of its pods. Only without `targetRef`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// How its pods are spread. Only without `targetRef`. Default: they prefer different nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub topology_spread_constraints: Vec<SpreadConstraint>,
    /// Has a drain evict its pods one at a time, if there are several. Only without `targetRef`.
    /// Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruption_budget: Option<bool>,
    /// Serves MCP over TLS, on port 443 of the Service.
    pub tls: Option<ServerTls>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ServerTls {
    /// The certificate and its key. A renewed certificate is used with no restart.
    pub secret_ref: TlsSecretRef,
}
