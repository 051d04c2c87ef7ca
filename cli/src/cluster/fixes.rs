//! Suggests a fix for each `reason` that a status condition can have.

pub fn fix(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "StaleConfig" => "Let the operator write its ConfigMap, or delete the pod that it names.",
        "InvalidSpec" => "Correct the fields that it names. `outrigger check` finds the same problems.",
        "RejectedBySidecar" => "Replace the certificate, key or document that it names.",
        "SidecarOutdated" => "Let the sidecar upgrade, or remove the field that it does not know.",
        "SecretNotFound" | "ConfigMapNotFound" | "WaitingForMount" => {
            "Create it in the connection's namespace."
        }
        "ImmutableReplaced" => "Give the Secret or ConfigMap a new name, and refer to that.",
        "KeyNotFound" => "Add the key, or remove the reference to it.",
        "IssuerUnavailable" => {
            "Bind the ClusterRole system:service-account-issuer-discovery to the operator's ServiceAccount."
        }
        "TargetNotFound" => "Create the workload, or correct spec.targetRef.",
        "UnsupportedTarget" => {
            "With hostNetwork, set both of the sidecar's ports. For Windows pods, leave out spec.targetRef."
        }
        "NameConflict" => "Rename the other object, or this one.",
        "PortConflict" => "Choose another port in spec.sidecar, or leave it unset.",
        "WriteRefused" => "Change the quota or policy that it quotes, or the spec to suit it.",
        "SidecarRemoved" => "Have the other controller ignore the sidecar, then edit the spec to retry.",
        "RolledBack" => {
            "The workload's owner undid the change. Agree it with them, then retry as the message says."
        }
        "PodsNotCreated" => "Make room for the pods, or set spec.sidecar.resources to suit.",
        "SidecarNotStarting" => {
            "See that this namespace can pull the sidecar's image, and read the container's log."
        }
        "ApplicationNotReady" => {
            "Look for a port that the application uses and does not declare, and set spec.sidecar.port."
        }
        "ApplicationChanged" => "On OpenShift, set the chart's sidecar.seccompProfile to false.",
        "DisruptionNotAllowed" => "Add a replica, or relax the PodDisruptionBudget for one restart.",
        "UpstreamUnreachable" => {
            "Check spec.upstream.url, its healthPath and credential, and the service itself."
        }
        "NoMembers" => "Fix the members, or name others in spec.connections.",
        "Verifying" | "NotObserved" => "Wait a moment.",
        "Deleting" => "Wait for the workload's turn to roll.",
        "RollingOut" => "Wait. If it lasts, see `kubectl rollout status`.",
        "RolloutPaused" => "Run `kubectl rollout resume` on the Deployment.",
        "OnDeleteStrategy" => "Delete the workload's pods when it suits you.",
        "ScaledToZero" => "Scale the workload up.",
        "PodsNotReady" | "WorkloadUnhealthy" => "Look at the application's own probes.",
        "Loading" => "Wait. If it lasts, look at that pod's kubelet.",
        "WaitingForUpstream" => "See that the upstream serves its document or its tool list.",
        "StatusUnreachable" => "Let the operator reach the sidecar's admin port in your NetworkPolicy.",
        _ => return None,
    })
}

#[test]
fn every_reason_in_the_manual_has_a_fix() {
    let rows = include_str!("../../../docs/operations.md")
        .lines()
        .filter(|row| row.contains("| error |") || row.contains("| pending |"));
    let reasons =
        Vec::from_iter(rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)));
    assert!(reasons.len() > 20);
    assert_eq!(Vec::from_iter(reasons.into_iter().filter(|reason| fix(reason).is_none())), [""; 0]);
}
