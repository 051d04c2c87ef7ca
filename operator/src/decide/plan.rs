//! Which sidecar a workload should have, and whether that is worth restarting its pods for.

use serde_json::json;

use super::{
    Config, Drift, Finding, Mark, Needs, Reason, Release, Sidecar, Survey, Workload, ports::choose_ports,
};
use crate::names::{Names, short_digest};

#[derive(Debug)]
pub struct Plan {
    pub drift: Drift,
    /// What to write, if anything is.
    pub sidecar: Sidecar,
    /// The sidecar that pods need for this revision.
    pub mark: Mark,
    /// A digest of what the connection and the chart ask for, whatever the workload has.
    pub settings: String,
    /// Whether the sidecar has its ports already, so that they are known to be free.
    pub keeps_ports: bool,
}

impl Plan {
    /// `is_failing` says that the workload's present sidecar does not start.
    pub fn new(
        names: Names<'_>,
        config: &Config,
        workload: &Workload,
        survey: &Survey,
        release: &Release,
        is_failing: bool,
    ) -> Result<Self, Finding> {
        check_target(names, workload)?;
        let spec = &*config.valid;
        let ports = choose_ports(names, spec, workload, survey)?;
        let build =
            |needs: &Needs, release: &Release| Sidecar::new(names, spec, needs, ports, workload, release);
        let needs = Needs { mounts: config.mounts(), pod_ip: spec.needs_pod_ip };
        let (mut sidecar, installed) = (build(&needs, release), workload.installed(names));

        // What is no longer needed stays until the pods roll for another reason.
        let spare = installed.as_ref().and_then(|installed| {
            let present =
                Some(installed.needs()).filter(|present| present.covers(&needs) && *present != needs)?;
            Some(build(&present, release)).filter(|spare| spare.mark.shape == installed.mark.shape)
        });
        let standing = spare.as_ref().unwrap_or(&sidecar);
        let (drift, mark) = (workload.drift(standing), standing.mark.clone());

        // An edit does not wait for a turn, so it must not bring an image that may be bad.
        if let Some(installed) = installed.filter(|_| drift == Drift::Reshaped && !is_failing)
            && installed.image() != release.image
        {
            let pull_policy = installed.container["imagePullPolicy"].as_str().unwrap_or(&release.pull_policy);
            let present = Release {
                image: installed.image().into(),
                pull_policy: pull_policy.into(),
                ..release.clone()
            };
            sidecar = build(&needs, &present);
        }
        let Release { image, pull_policy, resources, env, omits_seccomp_profile } = release;
        let own = json!([spec.sidecar.port, spec.sidecar.admin_port, spec.sidecar.resources, needs]);
        let mut settings = json!([own, image, pull_policy, resources, env]);
        // A hold that an earlier operator stored has a digest of the above alone.
        if *omits_seccomp_profile {
            settings = json!([settings, "no seccomp profile"]);
        }
        let keeps_ports = survey.present(names, workload) == Some(ports);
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
