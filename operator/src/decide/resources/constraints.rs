//! Evaluates a namespace's LimitRanges and ResourceQuotas against a pod.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::{
    api::core::v1::{LimitRange, LimitRangeItem, ResourceQuota, ScopedResourceSelectorRequirement},
    apimachinery::pkg::api::resource::Quantity,
};
use serde_json::{Value, json};

use super::{
    Usage,
    quantity::{self, Amount, ONE},
};
use crate::{decide::Workload, names::short_digest};

type Quantities = Option<BTreeMap<String, Quantity>>;

#[derive(Debug, Default)]
pub struct Constraints {
    ranges: Vec<LimitRangeItem>,
    quotas: Vec<ResourceQuota>,
}

/// A quota that has too little left for a rollout.
#[derive(Debug)]
pub struct QuotaShortage {
    quota: String,
    pub(super) resource: String,
    needed: Amount,
    free: Amount,
}

impl fmt::Display for QuotaShortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { quota, resource, needed, free } = self;
        let lacking = quantity::format(needed - free);
        write!(f, "the rollout would exceed quota {quota}; raise its {resource} by {lacking}")
    }
}

/// Whether a pod was rejected for quota. Quota is the last admission check, so all other checks passed.
pub fn is_over_quota(refusal: &str) -> bool {
    refusal.contains("exceeded quota")
}

fn amounts(quantities: &Quantities) -> impl Iterator<Item = (&str, Amount)> {
    let all = quantities.iter().flatten();
    all.filter_map(|(name, amount)| Some((name.as_str(), quantity::parse(&amount.0)?)))
}

fn amount(quantities: &Quantities, name: &str) -> Option<Amount> {
    quantity::parse(&quantities.as_ref()?.get(name)?.0)
}

impl Constraints {
    pub fn new(ranges: Vec<LimitRange>, quotas: Vec<ResourceQuota>) -> Self {
        let ranges = ranges.into_iter().filter_map(|range| range.spec).flat_map(|spec| spec.limits);
        Self { ranges: ranges.collect(), quotas }
    }

    pub fn has_quota(&self) -> bool {
        !self.quotas.is_empty()
    }

    /// Whether a rollout of this workload consumes quota. A workload with no replicas starts no pod.
    pub fn charges_quota(&self, workload: &Workload) -> bool {
        self.has_quota() && workload.wanted_pods() > 0
    }

    /// A digest of the LimitRange and quota specs. Current quota usage does not affect it.
    pub fn digest(&self) -> String {
        let quotas: Vec<_> = self.quotas.iter().map(|quota| &quota.spec).collect();
        short_digest(&json!([self.ranges, quotas]).to_string())
    }

    /// The values of `field` for `resource` in all LimitRange items of type `kind` (Container or Pod).
    pub(super) fn bounds(
        &self,
        kind: &str,
        field: fn(&LimitRangeItem) -> &Quantities,
        resource: &str,
    ) -> impl Iterator<Item = Amount> {
        let items = self.ranges.iter().filter(move |item| item.type_ == kind);
        items.filter_map(move |item| amount(field(item), resource))
    }

    /// The pod's effective requests and limits, after the LimitRange defaults are applied.
    pub fn usage(&self, pod_spec: &Value) -> Usage {
        let mut defaults = Usage::default();
        for item in self.ranges.iter().filter(|item| item.type_ == "Container") {
            for (side, quantities) in [("limits", &item.default), ("requests", &item.default_request)] {
                let keyed = amounts(quantities).map(|(name, amount)| (format!("{side}.{name}"), amount));
                defaults.0.extend(keyed);
            }
        }
        Usage::of_pod(pod_spec, &defaults)
    }

    /// Whether a quota that applies to this pod caps `name`, which every container must then set.
    pub(super) fn counts(&self, pod_spec: &Value, name: &str) -> bool {
        let usage = self.usage(pod_spec);
        let mut quotas = self.quotas.iter().filter(|quota| applies(quota, pod_spec, &usage));
        quotas.any(|quota| quota.spec.as_ref().is_some_and(|spec| amount(&spec.hard, name).is_some()))
    }

    /// The quotas with too little left to replace all of the workload's pods (at least one) with `pod_spec`.
    pub fn shortages(&self, workload: &Workload, pod_spec: &Value) -> Vec<QuotaShortage> {
        let (wanted, surge) = (workload.wanted_pods().max(1) as Amount, workload.surge() as Amount);
        let pods = [workload.pod_spec(), pod_spec].map(|spec| (spec, self.usage(spec)));
        let mut shortages = Vec::new();
        for quota in &self.quotas {
            let (Some(spec), status) = (&quota.spec, quota.status.as_ref()) else { continue };
            let counted = pods.each_ref().map(|(spec, usage)| applies(quota, spec, usage).then_some(usage));
            for (resource, hard) in amounts(&spec.hard) {
                let [old, new] = counted.map(|usage| usage.map_or(0, |usage| share(usage, resource)));
                let needed = match resource {
                    "count/replicasets.apps" if workload.is("Deployment") => ONE,
                    _ if new == 0 => continue,
                    _ => ((wanted + surge) * new - workload.pods() as Amount * old).max(surge * new),
                };
                let free = hard - status.and_then(|status| amount(&status.used, resource)).unwrap_or(0);
                if needed > free {
                    let quota = quota.metadata.name.clone().unwrap_or_default();
                    shortages.push(QuotaShortage { quota, resource: resource.into(), needed, free });
                }
            }
        }
        shortages
    }
}

/// How much of a quota's resource one pod takes.
fn share(usage: &Usage, resource: &str) -> Amount {
    match resource {
        "pods" | "count/pods" => ONE,
        _ => usage.get(resource).or_else(|| usage.get(&format!("requests.{resource}"))).unwrap_or(0),
    }
}

fn applies(quota: &ResourceQuota, pod_spec: &Value, usage: &Usage) -> bool {
    let Some(spec) = &quota.spec else { return false };
    let named = spec.scopes.iter().flatten().map(|scope| ScopedResourceSelectorRequirement {
        scope_name: scope.clone(),
        operator: "Exists".into(),
        values: None,
    });
    let selected =
        spec.scope_selector.iter().flat_map(|selector| selector.match_expressions.iter().flatten());
    let is_best_effort = !usage.0.keys().any(|name| name.ends_with(".cpu") || name.ends_with(".memory"));
    let class = pod_spec["priorityClassName"].as_str();
    named.chain(selected.cloned()).all(|scope| {
        let is_listed = scope.values.iter().flatten().any(|value| Some(value.as_str()) == class);
        match (scope.scope_name.as_str(), scope.operator.as_str()) {
            ("NotTerminating", _) => true,
            ("BestEffort", _) => is_best_effort,
            ("NotBestEffort", _) => !is_best_effort,
            ("PriorityClass", "Exists") => class.is_some(),
            ("PriorityClass", "DoesNotExist") => class.is_none(),
            ("PriorityClass", "In") => is_listed,
            ("PriorityClass", "NotIn") => !is_listed,
            _ => false,
        }
    })
}
