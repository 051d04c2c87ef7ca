//! Chooses the sidecar's ports. The sidecar starts before the application, so a wrong choice would take a
//! port that the application needs.

use std::collections::BTreeSet;

use super::{CheckedSpec, Finding, Reason, SidecarPod, Workload};
use crate::names::Names;

const FIRST_PORT: u16 = 8765;
/// How many candidate ports are probed on a running pod.
const PROBED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ports {
    pub mcp: u16,
    pub admin: u16,
}

/// Port usage that the workload's pod template does not show.
#[derive(Clone, Debug, Default)]
pub struct PortUsage {
    /// The sidecar's ports in a running pod. The template may no longer have that sidecar.
    pub running: Option<Ports>,
    /// The `targetPort` numbers of the Services that select the workload's pods.
    pub targeted: BTreeSet<u16>,
    /// The ports on which a running pod accepts connections.
    pub answering: BTreeSet<u16>,
}

impl PortUsage {
    pub fn of<'a>(pods: impl IntoIterator<Item = &'a SidecarPod>) -> Self {
        let ports = |pod: &SidecarPod| Some(Ports { mcp: pod.mcp?.port(), admin: pod.admin?.port() });
        Self { running: pods.into_iter().find_map(ports), ..Self::default() }
    }

    /// The ports to probe on a running pod: those that the sidecar might be given and does not already use.
    pub fn candidates(&self, names: Names<'_>, spec: &CheckedSpec, workload: &Workload) -> BTreeSet<u16> {
        let (taken, ours) = (workload.ports_of_others(names), self.ours(names, workload));
        let free = (spec.sidecar.port.unwrap_or(FIRST_PORT)..=u16::MAX)
            .chain(FIRST_PORT..=u16::MAX)
            .filter(|port| !taken.contains_key(port) && !self.targeted.contains(port));
        let stated = spec.sidecar.port.into_iter().chain(spec.sidecar.admin_port);
        free.take(PROBED).chain(stated).filter(|port| !ours.contains(port)).collect()
    }

    /// Records which `tried` ports are open. If all are, a service mesh proxy accepted them, so none counts.
    pub fn note_answers(&mut self, tried: &BTreeSet<u16>, answered: BTreeSet<u16>) {
        if answered != *tried {
            self.answering.extend(answered);
        }
    }

    /// The ports that the sidecar has now.
    pub fn present(&self, names: Names<'_>, workload: &Workload) -> Option<Ports> {
        workload.sidecar_ports(names).or(self.running)
    }

    fn ours(&self, names: Names<'_>, workload: &Workload) -> Vec<u16> {
        let all = workload.sidecar_ports(names).into_iter().chain(self.running);
        all.flat_map(|ports| [ports.mcp, ports.admin]).collect()
    }
}

/// Picks each port: the port in the spec, else the sidecar's current port, else the first free port.
pub fn choose_ports(
    names: Names<'_>,
    spec: &CheckedSpec,
    workload: &Workload,
    port_usage: &PortUsage,
) -> Result<Ports, Finding> {
    let (wanted_mcp, wanted_admin) = (spec.sidecar.port, spec.sidecar.admin_port);
    if workload.uses_host_network() && (wanted_mcp.is_none() || wanted_admin.is_none()) {
        return Err(Reason::UnsupportedTarget.because(format!(
            "{workload} uses the host's network: set spec.sidecar.port and spec.sidecar.adminPort to ports \
             that are free on its nodes"
        )));
    }

    let mut taken = workload.ports_of_others(names);
    if let Some(port) = spec.upstream_port {
        taken.entry(port).or_insert_with(|| "spec.upstream.url".into());
    }
    for port in &port_usage.answering {
        taken.entry(*port).or_insert_with(|| format!("a running pod of {workload}"));
    }
    for (field, port) in [("spec.sidecar.port", wanted_mcp), ("spec.sidecar.adminPort", wanted_admin)] {
        if let Some((port, user)) = port.and_then(|port| Some((port, taken.insert(port, field.into())?))) {
            let message = format!("{field}: {port} is used by {user}; choose another");
            return Err(Reason::PortConflict.because(message));
        }
    }

    let present = port_usage.present(names, workload);
    let mut pick = |wanted: Option<u16>, present: Option<u16>, from: u16| {
        // Only new ports avoid Service targets: a Service may expose a configured or current port on purpose.
        let others =
            (from..=u16::MAX).chain(FIRST_PORT..from).filter(|port| !port_usage.targeted.contains(port));
        let mut candidates = present.into_iter().chain(others);
        let port = wanted.or_else(|| candidates.find(|port| !taken.contains_key(port)));
        let port =
            port.ok_or_else(|| Reason::PortConflict.because(format!("{workload} has no free port")))?;
        taken.insert(port, String::new());
        Ok(port)
    };
    let mcp = pick(wanted_mcp, present.map(|ports| ports.mcp), FIRST_PORT)?;
    let admin = pick(wanted_admin, present.map(|ports| ports.admin), mcp)?;
    Ok(Ports { mcp, admin })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::decide::fixtures::{spec, workload};

    fn app(fields: Value) -> Value {
        json!({"containers": [fields]})
    }

    fn choose(fields: Value, pod_spec: Value) -> Result<(u16, u16), Reason> {
        let chosen = choose_ports(Names("shop"), &spec(fields), &workload(pod_spec), &PortUsage::default());
        chosen.map(|ports| (ports.mcp, ports.admin)).map_err(|finding| finding.reason)
    }

    #[test]
    fn avoids_every_port_that_the_application_is_known_to_use() {
        let declared = app(json!({"ports": [{"containerPort": 8765}, {"containerPort": 8767}]}));
        for (fields, pod_spec, expected) in [
            (json!({}), json!({}), (8765, 8766)),
            (json!({}), declared, (8766, 8768)),
            (json!({}), app(json!({"livenessProbe": {"tcpSocket": {"port": 8766}}})), (8765, 8767)),
            (json!({"upstream": {"url": "http://localhost:8765"}}), json!({}), (8766, 8767)),
            (json!({"upstream": {"url": "http://$(POD_IP):8765"}}), json!({}), (8766, 8767)),
            (json!({"upstream": {"url": "https://example.com:8765"}}), json!({}), (8765, 8766)),
            (json!({"sidecar": {"adminPort": 8765}}), json!({}), (8766, 8765)),
            (json!({"sidecar": {"port": 65535}}), json!({}), (65535, 8765)),
        ] {
            assert_eq!(choose(fields.clone(), pod_spec), Ok(expected), "{fields}");
        }
    }

    #[test]
    fn avoids_the_ports_that_services_target_or_that_answer() {
        let choose = |sidecar: Value, targeted: &[u16], answered: Option<&[u16]>| {
            let (spec, workload) = (spec(json!({"sidecar": sidecar})), workload(json!({})));
            let mut port_usage =
                PortUsage { targeted: targeted.iter().copied().collect(), ..PortUsage::default() };
            let tried = port_usage.candidates(Names("shop"), &spec, &workload);
            let answered = tried.iter().filter(|port| answered.is_none_or(|some| some.contains(port)));
            port_usage.note_answers(&tried, answered.copied().collect());
            let chosen = choose_ports(Names("shop"), &spec, &workload, &port_usage);
            chosen.map(|ports| (ports.mcp, ports.admin)).map_err(|finding| finding.reason)
        };
        assert_eq!(choose(json!({}), &[8766], Some(&[8765, 8768])), Ok((8767, 8769)));
        assert_eq!(choose(json!({"port": 9000}), &[9000, 9001], Some(&[])), Ok((9000, 9002)));
        assert_eq!(choose(json!({"adminPort": 9000}), &[], Some(&[9000])), Err(Reason::PortConflict));
        // Behind a mesh's proxy, every port answers.
        assert_eq!(choose(json!({"port": 9000}), &[], None), Ok((9000, 9001)));
    }

    #[test]
    fn keeps_the_ports_that_it_has() {
        let port = |name, number| json!({"name": name, "containerPort": number});
        let ports = [port(Names("shop").mcp_port(), 9000), port(Names("shop").admin_port(), 9005)];
        let pod_spec = json!({"initContainers": [{"name": "outrigger-shop", "ports": ports}]});
        assert_eq!(choose(json!({}), pod_spec), Ok((9000, 9005)));
    }

    #[test]
    fn refuses_a_port_that_is_not_free() {
        let declared = app(json!({"name": "app", "ports": [{"containerPort": 9000}]}));
        for (sidecar, pod_spec, reason) in [
            (json!({"port": 9000}), declared, Reason::PortConflict),
            (json!({"adminPort": 8080}), json!({}), Reason::PortConflict),
            (json!({"port": 9000, "adminPort": 9000}), json!({}), Reason::PortConflict),
            (json!({"port": 9000}), json!({"hostNetwork": true}), Reason::UnsupportedTarget),
        ] {
            assert_eq!(choose(json!({"sidecar": sidecar}), pod_spec), Err(reason), "{sidecar}");
        }
    }
}
