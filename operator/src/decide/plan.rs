//! Plans which sidecar a workload should have, and whether the change justifies restarting its pods.

use serde_json::json;

use super::{
    ChartSettings, Config, Drift, Finding, Mark, Needs, PortUsage, Reason, Sidecar, Workload,
    ports::choose_ports,
};
use crate::names::{Names, short_digest};

#[derive(Debug)]
pub struct Plan {
    pub drift: Drift,
    /// The sidecar to write, if the template needs a write.
    pub sidecar: Sidecar,
    /// The sidecar that pods need for this revision.
    pub mark: Mark,
    /// A digest of the sidecar settings in the connection and the chart, independent of the workload.
    pub settings: String,
    /// Whether the sidecar keeps its current ports, which then need no check for conflicts.
    pub keeps_ports: bool,
}

impl Plan {
    /// `is_failing` is true if the workload's current sidecar does not start.
    pub fn new(
        names: Names<'_>,
        config: &Config,
        workload: &Workload,
        port_usage: &PortUsage,
        chart: &ChartSettings,
        is_failing: bool,
    ) -> Result<Self, Finding> {
        check_target(names, workload)?;
        let spec = &*config.valid;
        let ports = choose_ports(names, spec, workload, port_usage)?;
        let build =
            |needs: &Needs, chart: &ChartSettings| Sidecar::new(names, spec, needs, ports, workload, chart);
        let needs = Needs { mounts: config.mounts(), pod_ip: spec.needs_pod_ip };
        let (mut sidecar, installed) = (build(&needs, chart), workload.installed(names));

        // Unneeded mounts and the pod IP variable stay until the pods restart for another reason.
        let spare = installed.as_ref().and_then(|installed| {
            let present =
                Some(installed.needs()).filter(|present| present.covers(&needs) && *present != needs)?;
            Some(build(&present, chart)).filter(|spare| spare.mark.shape == installed.mark.shape)
        });
        let standing = spare.as_ref().unwrap_or(&sidecar);
        let (drift, mark) = (workload.drift(standing), standing.mark.clone());

        // An edit skips the upgrade queue, so it keeps the installed image: the new image may be bad.
        if let Some(installed) = installed.filter(|_| drift == Drift::Reshaped && !is_failing)
            && installed.image() != chart.image
        {
            let pull_policy = installed.container["imagePullPolicy"].as_str().unwrap_or(&chart.pull_policy);
            let (image, pull_policy) = (installed.image().into(), pull_policy.into());
            sidecar = build(&needs, &ChartSettings { image, pull_policy, ..chart.clone() });
        }
        let ChartSettings { image, pull_policy, resources, env, omits_seccomp_profile } = chart;
        let own = json!([spec.sidecar.port, spec.sidecar.admin_port, spec.sidecar.resources, needs]);
        let mut settings = json!([own, image, pull_policy, resources, env]);
        // Extend the digest only when this is set, so that digests stored by older operators still match.
        if *omits_seccomp_profile {
            settings = json!([settings, "no seccomp profile"]);
        }
        let keeps_ports = port_usage.present(names, workload) == Some(ports);
        Ok(Self { drift, sidecar, mark, settings: short_digest(&settings.to_string()), keeps_ports })
    }
}

fn check_target(names: Names<'_>, workload: &Workload) -> Result<(), Finding> {
    if workload.runs_on_windows() {
        let message = format!("{workload} runs on Windows; remove spec.targetRef and point at its Service");
        return Err(Reason::UnsupportedTarget.because(message));
    }
    if workload.has_namesake(names) {
        let message =
            format!("{workload} has its own container {}; rename it or the connection", names.container());
        return Err(Reason::NameConflict.because(message));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
