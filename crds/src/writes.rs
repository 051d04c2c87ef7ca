//! The settings that make a write safe to leave to an agent: another person's approval, and a guard against repeats.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{KeyRef, schema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Approval {
    /// A jq expression over `$args` and `$caller`. The call needs approval unless it gives false. Default: always.
    pub when: Option<String>,
    /// Who may approve. Nobody approves their own call.
    pub by: Approvers,
    /// A read that shows the approver the record as it is now. If its result changes before the call runs, the
    /// request is stale.
    pub preview: Option<Preview>,
    /// How long a request waits. Default: 24h; at most 7d.
    pub expires: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approvers {
    /// The claims that an approver must have, written as in `access.clients`.
    #[schemars(schema_with = "schema::any_object")]
    pub claims: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Preview {
    /// A read tool of this connection. It needs no grant.
    pub tool: String,
    /// A jq expression over the call's `$args` and `$caller`, which gives that tool's arguments. Default: none.
    pub arguments: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Approvals {
    /// The Secret key that holds an address, such as a Slack webhook. It is sent `{"text": …}` for each new
    /// request, with the link and no arguments.
    pub webhook_ref: Option<KeyRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Once {
    /// How long after an unknown outcome the same call is not sent again. 0s turns the guard off. Default: 2m; at
    /// most 24h.
    pub window: Option<String>,
    /// A read that tells whether the write was made. A repeat is then sent only if it was not.
    pub check: Option<OnceCheck>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnceCheck {
    /// A read tool of this connection. It needs no grant, and no rule filters its result.
    pub tool: String,
    /// A jq expression over the write's `$args`, `$caller` and `$idempotencyKey`, which gives that tool's
    /// arguments. Default: none.
    pub arguments: Option<String>,
    /// A jq expression over that tool's result and the same variables. It must give true or false.
    pub made: String,
}
