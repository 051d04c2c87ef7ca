//! The `McpTest` file format, which `outrigger test` runs. It is not a Kubernetes resource.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

pub const KIND: &str = "McpTest";

/// Calls to a connection's tools, with the upstream's answers and the results to expect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct McpTest {
    /// mcp.outrigger.dev/v1alpha1.
    pub api_version: String,
    /// McpTest.
    pub kind: String,
    #[serde(default)]
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Metadata {
    /// What reports call this test.
    pub name: Option<String>,
    /// The connection's namespace, if its name alone is ambiguous.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The McpConnection or McpGateway to call. Default: the only one in the files.
    pub connection: Option<String>,
    /// Answers that any case may get any number of times, such as an imported document.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<Answer>,
    /// Each runs on a fresh connection, with an empty cache.
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// What reports call this case.
    pub name: String,
    /// The tool to call.
    pub tool: String,
    /// Its arguments.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    pub arguments: Map<String, Value>,
    /// The entry of `access.clients` to call as, with its grants and rules. Default: a caller with every grant.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The claims of the caller's token, for `$caller`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
    /// The requests that the call must make, and their answers. Any other request fails the case.
    #[serde(default, deserialize_with = "or_empty")]
    pub upstream: Vec<Answer>,
    pub expect: Expect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Answer {
    pub request: RequestPattern,
    /// Default: 200.
    pub status: Option<u16>,
    /// The answer's headers. A body that is not text is `application/json` unless they say otherwise.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    /// Text is sent as it is, and anything else as JSON.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    /// The body, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_base64: Option<String>,
    /// A file that holds the body, by its path from the test's own file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_file: Option<String>,
}

/// What the request must have. A secret in it reads `********`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestPattern {
    /// Default: GET.
    pub method: Option<String>,
    /// The whole path, with that of `upstream.url`. It may end in a query.
    pub path: String,
    /// Parameters that it must have. A list is a parameter that repeats, and null is one that is absent.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    pub query: Map<String, Value>,
    /// Headers that it must have, in the same way.
    #[serde(default, deserialize_with = "or_empty", skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    /// The body's exact text, or JSON that is matched as `expect.result` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
}

/// All that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    /// Whether the call fails or is refused. Default: false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// Whether the call needs a person's approval, and so sends nothing. Default: false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_approval: bool,
    /// The result, or an error's text. An object may have more fields, and null matches one that is absent.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// A jq expression over the result, which must give true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub that: Option<String>,
}

/// Deserializes an explicit null as `Some`, to distinguish it from an absent field.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Deserializes null as the default, because a YAML key without a value is null.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
