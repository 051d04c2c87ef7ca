use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Cache, Effect, KeyRef, Method, Once, Pagination, Response, keyword::keyword, schema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = schema::exactly_one_of(&["path", "configMapRef"])))]
pub struct OpenApi {
    /// Where the upstream serves its document, from its origin, such as `/swagger.json`.
    pub path: Option<String>,
    /// The ConfigMap key that holds the document. Gzip it into `binaryData` if it passes 1 MiB.
    pub config_map_ref: Option<KeyRef>,
    /// How often the document at `path` is fetched again. Default: 5m.
    pub refresh: Option<String>,
    /// An operation is imported if it matches one of these. Default: every GET; `[{}]` is everything.
    pub include: Option<Vec<OperationFilter>>,
    /// An operation is left out if it matches one of these.
    pub exclude: Vec<OperationFilter>,
    /// Settings for tools, by operation id, tool name, or method and path as in `GET /orders/{id}`, or by a
    /// glob of these.
    pub overrides: BTreeMap<String, ToolOverride>,
    /// list shows every imported tool. search shows a few tools that find, describe and call them,
    /// which suits a large API. Default: list.
    pub discovery: Discovery,
}

keyword! {
    #[derive(Default)]
    Discovery {
        #[default]
        List = "list",
        Search = "search",
    }
}

/// Matches an operation that matches every list that is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct OperationFilter {
    /// It has one of these tags.
    pub tags: Vec<String>,
    /// It has one of these methods.
    pub methods: Vec<Method>,
    /// Its path matches one of these globs: `*` stays within a segment, and `**` crosses them.
    pub paths: Vec<String>,
    /// Its operation id or tool name matches one of these globs.
    pub operation_ids: Vec<String>,
    /// Lets the filter match nothing. Otherwise that gives a warning and, in `exclude`, withholds the
    /// operations that may have been renamed. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolOverride {
    /// Another name for the tool. With it, the key is not a glob.
    pub name: Option<String>,
    /// A name for people.
    pub title: Option<String>,
    /// Replaces the document's description.
    pub description: Option<String>,
    /// Which of the document's media types the body is sent as: json, form, multipart, xml, text, or
    /// the media type itself. Default: the first of these that the operation takes. In `wsdl`, it is the
    /// XML media type that the envelope is sent as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    /// Pins, hides or describes arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<ArgumentOverride>,
    /// How the upstream's answer becomes the result.
    pub response: Option<Response>,
    /// The JSON Schema of the result, whose root is an object.
    #[schemars(schema_with = "schema::any_object")]
    pub output_schema: Option<Map<String, Value>>,
    /// read, write or destructive. Default: by the method.
    pub effect: Option<Effect>,
    /// Asks the human before each call, showing the arguments. Default: false.
    pub confirm: bool,
    /// Keeps a write whose outcome is unknown from being sent again. Default: on for POST and PATCH.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once: Option<Once>,
    /// How long a call may take. Default: `upstream.timeout`.
    pub timeout: Option<String>,
    /// Keeps the results of a read for a while.
    pub cache: Option<Cache>,
    /// Fetches the pages of a list and joins them.
    pub pagination: Option<Pagination>,
    /// Published as the tool's `_meta`.
    #[schemars(schema_with = "schema::any_object")]
    pub meta: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ArgumentOverride {
    /// The argument's name, as the tool shows it.
    pub name: String,
    /// Computes it, so that the model neither sees nor sets it. Text is a jq expression, such as
    /// `$secrets.password` or `'"fixed text"'`, and `'null'` only hides it. Any other value stands for itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::any_value")]
    pub value: Option<Value>,
    /// The value that is sent when the model passes none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::any_value")]
    pub default: Option<Value>,
    /// Replaces the document's description.
    pub description: Option<String>,
}
