use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LabelSelector, keyword::keyword};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Toleration {
    /// The taint's key. Without it, `operator` must be Exists, which matches every taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Equal or Exists. Default: Equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<TolerationOperator>,
    /// The taint's value, for Equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// NoSchedule, PreferNoSchedule or NoExecute. Default: any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<TaintEffect>,
    /// How long a pod stays on a node that gets a NoExecute taint. Default: for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<u32>,
}

keyword! {
    TolerationOperator {
        Equal = "Equal",
        Exists = "Exists",
    }
}

keyword! {
    TaintEffect {
        NoSchedule = "NoSchedule",
        PreferNoSchedule = "PreferNoSchedule",
        NoExecute = "NoExecute",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PullSecretRef {
    /// The Secret's name, in the connection's namespace.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SpreadConstraint {
    /// The node label whose values are the domains, such as `topology.kubernetes.io/zone`.
    pub topology_key: String,
    /// How many more pods one domain may have than another.
    #[schemars(range(min = 1))]
    pub max_skew: u16,
    /// DoNotSchedule or ScheduleAnyway.
    pub when_unsatisfiable: WhenUnsatisfiable,
    /// The pods that are counted. Default: the proxy's own, of one revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// Counts only the pods that have the same values for these labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_label_keys: Vec<String>,
    /// The fewest domains that there must be, for DoNotSchedule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_domains: Option<u16>,
    /// Honor or Ignore: whether only the nodes that the pod selects count. Default: Honor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_affinity_policy: Option<NodeInclusion>,
    /// Honor or Ignore: whether only the nodes whose taints the pod tolerates count. Default: Ignore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_taints_policy: Option<NodeInclusion>,
}

keyword! {
    WhenUnsatisfiable {
        DoNotSchedule = "DoNotSchedule",
        ScheduleAnyway = "ScheduleAnyway",
    }
}

keyword! {
    NodeInclusion {
        Honor = "Honor",
        Ignore = "Ignore",
    }
}
