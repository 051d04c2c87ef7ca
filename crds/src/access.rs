use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{KeyRef, schema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Access {
    /// What anyone may use, with no credential.
    pub public: Grant,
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
#[schemars(extend(
    "x-kubernetes-validations" = schema::exactly_one_of(&["apiKeyRef", "serviceAccount", "claims"])
))]
pub struct Client {
    /// The name under which its calls are audited.
    pub name: String,
    /// The Secret key that holds its API key, which it sends as `Authorization: Bearer`.
    pub api_key_ref: Option<KeyRef>,
    /// The ServiceAccount whose token it sends, for the audience
    /// `mcp.outrigger.dev/{namespace}/{name}` of this connection.
    pub service_account: Option<ServiceAccountRef>,
    /// Matches a token from `access.oidc` that has all these claims. A claim that is a list matches
    /// if it contains the value, and a dotted name reaches into an object.
    #[serde(default)]
    #[schemars(schema_with = "schema::any_object")]
    pub claims: Option<Map<String, Value>>,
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
    /// Its namespace. Default: the connection's.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Oidc {
    /// The issuer's URL, exactly as in a token's `iss`. It must be https, except on loopback or with
    /// `allowPlaintext`.
    pub issuer: String,
    /// What a token's `aud` must contain. Give each connection its own, usually its URL.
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
}
