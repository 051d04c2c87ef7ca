//! What a container or a pod counts for, in a quota's words: `requests.cpu`, `limits.memory` and so on.

use std::collections::BTreeMap;

use serde_json::Value;

use super::quantity::{self, Amount};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage(pub(super) BTreeMap<String, Amount>);

impl Usage {
    /// What a `resources` field says.
    pub fn stated(resources: &Value) -> Self {
        let amounts = ["requests", "limits"].into_iter().flat_map(|side| {
            resources[side].as_object().into_iter().flatten().filter_map(move |(name, amount)| {
                Some((format!("{side}.{name}"), quantity::parse(amount.as_str()?)?))
            })
        });
        Self(amounts.collect())
    }

    /// A missing request is the limit, and what is still missing comes from `defaults`.
    fn of_container(container: &Value, defaults: &Self) -> Self {
        let stated = Self::stated(&container["resources"]).0;
        let implied = stated.iter().filter_map(|(name, amount)| {
            Some((format!("requests.{}", name.strip_prefix("limits.")?), *amount))
        });
        Self(defaults.0.clone().into_iter().chain(implied).chain(stated.clone()).collect())
    }

    /// The most that the pod has at any time. An init container runs beside the sidecars before it.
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

    /// What a sidecar requests of a resource, and what its whole pod does.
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
