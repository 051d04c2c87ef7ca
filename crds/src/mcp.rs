use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Once;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct McpFilter {
    /// Only tools whose name matches one of these globs are offered. Default: all.
    pub include: Option<Vec<String>>,
    /// Tools whose name matches one of these globs are hidden.
    pub exclude: Vec<String>,
    /// Settings for single tools, by name.
    pub overrides: BTreeMap<String, McpToolOverride>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct McpToolOverride {
    /// Asks the human before each call, showing the arguments. Default: false.
    pub confirm: bool,
    /// Keeps a write whose outcome is unknown from being sent again. Default: off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once: Option<Once>,
    /// How long a call may take. Default: `upstream.timeout`.
    pub timeout: Option<String>,
}
