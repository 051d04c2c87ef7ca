use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Approval, Auth, GatewayRef, KeyRef, Proxy, schema};

/// The validation message for a [`Client`] that sets no credential, or more than one.
pub const ONE_CREDENTIAL: &str =
    "set exactly one of apiKeyRef, apiKeySha256, serviceAccount, claims, gateway; or gateway with claims";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Access {
    /// What anyone may use, with no credential.
    pub public: Grant,
    /// Answers 401 to a caller with no credential, so that a client signs in although some tools are public.
    /// Those are then open to every caller who has a credential. Default: true with `signIn`, and else false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_login: Option<bool>,
    /// Named grants that clients and tokens can hold.
    #[schemars(length(max = 1000), transform = schema::unique_names)]
    pub roles: Vec<Role>,
    /// Who may call.
    #[schemars(length(max = 5000), transform = schema::unique_names)]
    pub clients: Vec<Client>,
    /// Accepts OAuth bearer tokens (JWTs) from this issuer.
    pub oidc: Option<Oidc>,
    /// The web origins, such as `https://app.example.com`, whose pages may call. Any other `Origin`
    /// gets 403.
    pub allowed_origins: Vec<String>,
    /// Lets an MCP upstream make its own tools public through their `_meta`. Default: false.
    pub trust_upstream_public_tools: bool,
    /// Which calls are allowed, and what is shown of their answers. All that match apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub rules: Vec<Rule>,
    /// The addresses or networks, such as `10.42.0.0/16`, of the proxies whose `X-Forwarded-For` is believed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trusted_proxies: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Grant {
    /// Tool names, or globs such as `list_*`.
    pub tools: Vec<String>,
    /// Resource names or URIs, or globs of either.
    pub resources: Vec<String>,
    /// Prompt names or globs, for an MCP upstream.
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Role {
    /// The name that `clients[].roles` and `oidc.rolesClaim` refer to.
    pub name: String,
    /// Tool names, or globs such as `list_*`.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Resource names or URIs, or globs of either.
    #[serde(default)]
    pub resources: Vec<String>,
    /// Prompt names or globs, for an MCP upstream.
    #[serde(default)]
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.apiKeyRef) ? 1 : 0) + (has(self.apiKeySha256) ? 1 : 0) + (has(self.serviceAccount) ? 1 : 0) \
             + (has(self.claims) || has(self.gateway) ? 1 : 0) == 1",
    "message": ONE_CREDENTIAL,
}]))]
pub struct Client {
    /// The name under which its calls are audited.
    pub name: String,
    /// The Secret key that holds its API key, which it sends as `Authorization: Bearer`.
    pub api_key_ref: Option<KeyRef>,
    /// The SHA-256 digest of its API key, in hex. It mounts nothing, so adding it restarts no pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key_sha256: Option<String>,
    /// The ServiceAccount whose token it sends, for the audience
    /// `mcp.outrigger.dev/{namespace}/{name}` of this connection.
    pub service_account: Option<ServiceAccountRef>,
    /// Matches a token from `access.oidc` that has all these claims. A claim that is a list matches
    /// if it contains the value, and a dotted name reaches into an object. With `gateway`, it matches
    /// that gateway's callers instead.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_object")]
    pub claims: Option<Map<String, Value>>,
    /// The McpGateway that may call on behalf of its own callers. This entry's grants cap what it gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<GatewayRef>,
    /// Its own credential for the upstream, in place of `upstream.auth`. Of several entries that match a
    /// caller, the first that has one counts, and those with both `gateway` and `claims` come first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream_auth: Option<Auth>,
    /// The roles that it holds.
    #[serde(default)]
    pub roles: Vec<String>,
    /// Tool names, or globs such as `list_*`.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Resource names or URIs, or globs of either.
    #[serde(default)]
    pub resources: Vec<String>,
    /// Prompt names or globs, for an MCP upstream.
    #[serde(default)]
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ServiceAccountRef {
    /// Its namespace, or a glob such as `team-*`. Default: the connection's.
    pub namespace: Option<String>,
    /// Its name, or a glob. `*` is every ServiceAccount in the namespace.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Oidc {
    /// The issuer's URL, exactly as in a token's `iss`. It must be https, except on loopback or with
    /// `allowPlaintext`.
    pub issuer: String,
    /// What a token's `aud` must contain. Give each connection its own, usually its URL. A token with no
    /// `aud`, such as Cognito's, must have it as its `client_id`.
    pub audience: String,
    /// Where the issuer's keys are. Default: found by discovery.
    pub jwks_url: Option<String>,
    /// The claim that lists the caller's roles, such as `roles` or `realm_access.roles`. Default: none.
    pub roles_claim: Option<String>,
    /// The scopes that clients are told to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The Secret key that holds the issuer's CA certificates, as PEM, in place of the public ones.
    pub ca_ref: Option<KeyRef>,
    /// Allows http to an issuer other than loopback. Default: false.
    #[serde(default)]
    pub allow_plaintext: bool,
    /// The egress proxy for the issuer. Default: as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    /// Names it in the audit log. Default: its place, as in `rules[0]`.
    pub name: Option<String>,
    /// The tools that it covers, by name or glob. With neither these nor `resources`, it covers all
    /// tools, resources and prompts.
    pub tools: Vec<String>,
    /// The resources that it covers, by name, URI or glob.
    pub resources: Vec<String>,
    /// A jq expression over `$args` and `$caller`. Unless it gives true, nothing is sent.
    pub require: Option<String>,
    /// What the caller is told when `require` refuses.
    pub message: Option<String>,
    /// A jq expression over each record of an answer, and `$caller`. The records that fail it are dropped.
    /// A write is sent only after a step has read a record that passes.
    pub keep: Option<String>,
    /// The only fields of each record that are shown, such as `id` or `address.city`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Where `keep` and `only` find the records, as a path such as `.results` or `.groups[].members`. Default: `.`
    pub at: Option<String>,
    /// The fields whose values are hidden, at any depth and in any letter case.
    pub mask: Vec<String>,
    /// Holds a call of `tools` until another person approves it, at a gateway with `signIn`. Only on a connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// A caller who holds any of these roles is exempt.
    pub except_roles: Vec<String>,
}
