use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Cache, Effect, KeyRef, Method, Pagination, Response, keyword::keyword, schema};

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
    /// Settings for single tools, by operation id or tool name.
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolOverride {
    /// Another name for the tool.
    pub name: Option<String>,
    /// A name for people.
    pub title: Option<String>,
    /// Replaces the document's description.
    pub description: Option<String>,
    /// How the upstream's answer becomes the result.
    pub response: Option<Response>,
    /// The JSON Schema of the result, whose root is an object.
    #[schemars(schema_with = "schema::any_object")]
    pub output_schema: Option<Map<String, Value>>,
    /// read, write or destructive. Default: by the method.
    pub effect: Option<Effect>,
    /// Asks the human before each call, showing the arguments. Default: false.
    pub confirm: bool,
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
