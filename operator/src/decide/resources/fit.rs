//! Fits the sidecar's default resources to its namespace. Values set in the connection are never changed.

use serde_json::Value;

use super::{
    Constraints, Usage,
    quantity::{self, Amount, MEBIBYTE, ONE},
};
use crate::decide::{Sidecar, Workload};

struct Resource {
    name: &'static str,
    /// The lowest limit at which the sidecar still works.
    floor: Amount,
    /// The starting limit when a limit is required and neither the chart nor a LimitRange gives a default.
    usual: Amount,
    step: Amount,
}

const RESOURCES: [Resource; 2] = [
    Resource { name: "memory", floor: 64 * MEBIBYTE, usual: 256 * MEBIBYTE, step: MEBIBYTE },
    Resource { name: "cpu", floor: 50, usual: 500, step: 1 },
];
/// Under a quota on limits, the sidecar's limit is capped at the application's limit divided by this number,
/// so that the application has quota left to scale.
const APPLICATION_SHARES: Amount = 4;

/// The resources closest to the sidecar's that the namespace admits. If nothing fits, returns the smallest
/// workable values, and the API server or the quota check then reports the problem.
pub fn fit(sidecar: &Sidecar, stated: &Value, workload: &Workload, constraints: &Constraints) -> Value {
    let (mut sidecar, stated) = (sidecar.clone(), Usage::stated(stated));
    for resource in &RESOURCES {
        let room = Room::new(resource, &sidecar, &stated, workload, constraints);
        let mut limit = room.highest;
        loop {
            for (side, amount) in [("limits", limit), ("requests", room.request(limit))] {
                if let Some(amount) = amount {
                    sidecar.container["resources"][side][resource.name] = quantity::format(amount).into();
                }
            }
            let shortages = constraints.shortages(workload, &workload.pod_with(&sidecar)["spec"]);
            let is_short = shortages.iter().any(|shortage| shortage.resource.ends_with(resource.name));
            match limit.filter(|limit| is_short && *limit > room.lowest) {
                Some(high) => limit = Some((high / 2 / resource.step * resource.step).max(room.lowest)),
                None => break,
            }
        }
    }
    sidecar.container["resources"].take()
}

/// The range of requests and limits that the sidecar may have for one resource.
struct Room {
    /// `None` if the sidecar needs no limit.
    highest: Option<Amount>,
    lowest: Amount,
    stated_request: Option<Amount>,
    least_request: Option<Amount>,
    /// Each `maxLimitRequestRatio`, with the other containers' limit and request that count towards it.
    ratios: Vec<(Amount, Amount, Amount)>,
    step: Amount,
}

impl Room {
    fn new(
        resource: &Resource,
        sidecar: &Sidecar,
        stated: &Usage,
        workload: &Workload,
        constraints: &Constraints,
    ) -> Self {
        let Resource { name, floor, usual, step } = *resource;
        let (limits, requests) = (format!("limits.{name}"), format!("requests.{name}"));
        let default = Usage::stated(&sidecar.container["resources"]);
        let others = constraints.usage(&workload.pod_without(sidecar.names())["spec"]);
        let [others_limit, others_request] = [&limits, &requests].map(|key| others.get(key).unwrap_or(0));
        let bounds = |kind, field| constraints.bounds(kind, field, name);

        let alone = bounds("Container", |item| &item.max_limit_request_ratio).map(|ratio| (ratio, 0, 0));
        let together = bounds("Pod", |item| &item.max_limit_request_ratio);
        let ratios: Vec<_> =
            alone.chain(together.map(|ratio| (ratio, others_limit, others_request))).collect();
        let least_of_pod =
            bounds("Pod", |item| &item.min).map(|min| min - others_request).filter(|min| *min > 0);
        let least = bounds("Container", |item| &item.min).chain(least_of_pod).max();
        let stated_request = stated.get(&requests);

        let is_counted = constraints.counts(&workload.pod_with(sidecar)["spec"], &limits);
        let by_ratio = |(ratio, limit, request): &(Amount, Amount, Amount)| {
            Some((stated_request? + request).saturating_mul(*ratio) / ONE - limit)
        };
        let ceiling = (bounds("Container", |item| &item.max))
            .chain(bounds("Pod", |item| &item.max).map(|max| max - others_limit))
            .chain(Usage::stated(&workload.pod_spec()["resources"]).get(&limits))
            .chain(ratios.iter().filter_map(by_ratio))
            .chain((is_counted && !sidecar.is_standalone()).then_some(others_limit / APPLICATION_SHARES))
            .min();
        let wanted = default.get(&limits).or_else(|| bounds("Container", |item| &item.default).next());
        let wanted = wanted.or((ceiling.is_some() || !ratios.is_empty()).then_some(usual));

        let lowest = floor.min(wanted.unwrap_or(floor)).max(least.max(stated_request).unwrap_or(0));
        let highest =
            wanted.map(|wanted| ceiling.map_or(wanted, |most| wanted.min(most / step * step)).max(lowest));
        Self {
            highest: stated.get(&limits).or(highest),
            lowest: stated.get(&limits).unwrap_or(lowest),
            stated_request,
            least_request: default.get(&requests).max(least),
            ratios,
            step,
        }
    }

    fn request(&self, limit: Option<Amount>) -> Option<Amount> {
        let Some(limit) = limit else { return self.stated_request.or(self.least_request) };
        let by_ratio = self.ratios.iter().map(|(ratio, others_limit, others_request)| {
            let round_up = |amount: Amount, unit: Amount| (amount + unit - 1) / unit;
            let request = round_up((limit + others_limit) * ONE, *ratio.max(&ONE)) - others_request;
            round_up(request, self.step).max(1) * self.step
        });
        self.stated_request.or(by_ratio.chain(self.least_request).max().map(|request| request.min(limit)))
    }
}
