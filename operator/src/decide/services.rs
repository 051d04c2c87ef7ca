//! Finds the Services that select a pod, and the ports that they target.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::{Service, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};

/// The Services that select a pod with these labels.
pub(super) fn selecting<'a>(
    services: &'a [Service],
    labels: &BTreeMap<String, String>,
) -> impl Iterator<Item = &'a ServiceSpec> {
    services.iter().flat_map(|service| &service.spec).filter(|spec| {
        let selector = spec.selector.as_ref().filter(|selector| !selector.is_empty());
        selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels.get(key) == Some(value)))
    })
}

/// The numeric target ports of the Services that select these labels. Named ports are in the template.
pub fn targeted_ports(services: &[Service], labels: &BTreeMap<String, String>) -> BTreeSet<u16> {
    let ports = selecting(services, labels).flat_map(|spec| spec.ports.iter().flatten());
    let numbers = ports.filter_map(|port| match port.target_port {
        Some(IntOrString::Int(number)) => number.try_into().ok(),
        _ => None,
    });
    numbers.collect()
}
