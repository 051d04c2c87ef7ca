//! Warns when the sidecar skews a HorizontalPodAutoscaler, which divides usage by the whole pod's requests.

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use kube::ResourceExt;

use super::{Sidecar, Usage, Workload};

/// Returns a warning for each utilization metric of `autoscaler` that the sidecar skews in this workload.
pub fn autoscaler_warnings(
    autoscaler: &HorizontalPodAutoscaler,
    workload: &Workload,
    sidecar: &Sidecar,
) -> Vec<String> {
    let spec = autoscaler.spec.iter().filter(|spec| {
        workload.is(&spec.scale_target_ref.kind)
            && workload.metadata.name.as_ref() == Some(&spec.scale_target_ref.name)
    });
    let metrics = spec.flat_map(|spec| spec.metrics.iter().flatten()).flat_map(|metric| &metric.resource);
    let warn = |resource: &String| {
        let [ours, whole] = Usage::requests(resource, &sidecar.container, workload.pod_spec());
        let share = (100 * ours).checked_div(whole).filter(|percent| *percent > 0)?;
        Some(format!(
            "the sidecar has {share}% of each pod's {resource} request, so HorizontalPodAutoscaler {} sees a lower \
             utilization and scales up later; give it a ContainerResource metric for the application",
            autoscaler.name_any()
        ))
    };
    metrics.filter(|metric| metric.target.type_ == "Utilization").filter_map(|it| warn(&it.name)).collect()
}
