//! A container's or pod's effective resources, keyed as in a quota: `requests.cpu`, `limits.memory`, etc.

use std::collections::BTreeMap;

use serde_json::Value;

use super::quantity::{self, Amount};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage(pub(super) BTreeMap<String, Amount>);

impl Usage {
    /// Parses a `resources` field, without applying defaults.
    pub fn stated(resources: &Value) -> Self {
        let amounts = ["requests", "limits"].into_iter().flat_map(|side| {
            resources[side].as_object().into_iter().flatten().filter_map(move |(name, amount)| {
                Some((format!("{side}.{name}"), quantity::parse(amount.as_str()?)?))
            })
        });
        Self(amounts.collect())
    }

    /// A missing request defaults to the limit. Any value that is still missing comes from `defaults`.
    fn of_container(container: &Value, defaults: &Self) -> Self {
        let stated = Self::stated(&container["resources"]).0;
        let implied = stated.iter().filter_map(|(name, amount)| {
            Some((format!("requests.{}", name.strip_prefix("limits.")?), *amount))
        });
        Self(defaults.0.clone().into_iter().chain(implied).chain(stated.clone()).collect())
    }

    /// The pod's peak resources. An init container runs alongside the native sidecars listed before it.
    pub fn of_pod(spec: &Value, defaults: &Self) -> Self {
        let containers = |list: &str| spec[list].as_array().into_iter().flatten();
        let (mut running, mut peak) = (Self::default(), Self::default());
        for container in containers("initContainers") {
            let together = running.clone().merge(Self::of_container(container, defaults), |a, b| a + b);
            if container["restartPolicy"] == "Always" {
                running = together.clone();
            }
            peak = peak.merge(together, Amount::max);
        }
        for container in containers("containers") {
            running = running.merge(Self::of_container(container, defaults), |a, b| a + b);
        }
        peak.merge(running, Amount::max).merge(Self::stated(&spec["resources"]), |_, whole_pod| whole_pod)
    }

    /// Returns the sidecar container's request for `resource`, and then the whole pod's.
    pub fn requests(resource: &str, container: &Value, pod_spec: &Value) -> [Amount; 2] {
        [Self::stated(&container["resources"]), Self::of_pod(pod_spec, &Self::default())]
            .map(|usage| usage.get(&format!("requests.{resource}")).unwrap_or(0))
    }

    pub fn get(&self, name: &str) -> Option<Amount> {
        self.0.get(name).copied()
    }

    fn merge(mut self, other: Self, join: fn(Amount, Amount) -> Amount) -> Self {
        for (name, amount) in other.0 {
            let ours = self.0.entry(name).or_default();
            *ours = join(*ours, amount);
        }
        self
    }
}
