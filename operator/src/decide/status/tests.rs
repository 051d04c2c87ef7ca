use k8s_openapi::jiff::SignedDuration;
use outrigger_crds::report::UpstreamHealth;
use serde_json::{Value, json};

use super::*;
use crate::decide::{
    SidecarPod,
    fixtures::{patched, sidecar, spec, workload, workload_with},
};

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

/// Two ready pods that serve the revision.
fn healthy() -> Observation {
    let (spec, workload) = (spec(json!({})), workload(json!({})));
    let mark = sidecar("shop", &spec, &workload, "v1").mark;
    let pod_report = |name: &str| PodReport {
        pod: SidecarPod {
            name: name.into(),
            mark: mark.clone(),
            ready_since: Some(Timestamp::UNIX_EPOCH),
            ..SidecarPod::default()
        },
        report: Ok(Report {
            revision: "new".into(),
            serving: true,
            upstream: Some(UpstreamHealth { reachable: true, message: String::new() }),
            ..Report::default()
        }),
    };
    Observation {
        valid: Some((1, spec.digest)),
        revision: Some("new".into()),
        pod_reports: vec![pod_report("a"), pod_report("b")],
        placed: Some((workload, mark)),
        ..Observation::default()
    }
}

fn pod(seen: &mut Observation) -> &mut SidecarPod {
    &mut seen.pod_reports[1].pod
}

fn report(seen: &mut Observation) -> &mut Report {
    seen.pod_reports[1].report.as_mut().unwrap()
}

/// Gives the workload three pods, of which one is from before the sidecar, and then these fields.
fn mid_rollout(seen: &mut Observation, fields: Value) {
    let rolling = workload_with(json!({"status": {"replicas": 3, "updatedReplicas": 2}}));
    seen.placed.as_mut().unwrap().0 = patched(&rolling, &fields);
}

fn status_of(fields: Value, seen: &Observation) -> McpConnectionStatus {
    seen.status(&spec(fields), &McpConnectionStatus::default(), NOW)
}

fn reason(status: &McpConnectionStatus) -> &str {
    &ready_condition(status).unwrap().reason
}

#[test]
fn ready_gives_the_reason_for_each_state() {
    type Case = (fn(&mut Observation), &'static str, usize);
    let cases: [Case; 21] = [
        (|_| {}, "Serving", 2),
        (|seen| report(seen).revision = "old".into(), "Loading", 1),
        (|seen| report(seen).serving = false, "Loading", 2),
        (|seen| report(seen).upstream = None, "Serving", 2),
        (|seen| report(seen).waiting = Some("404".into()), "WaitingForUpstream", 2),
        (|seen| report(seen).problems = vec!["bad PEM".into()], "RejectedBySidecar", 2),
        (|seen| report(seen).missing = vec!["token".into()], "KeyNotFound", 2),
        (|seen| report(seen).upstream = Some(UpstreamHealth::default()), "UpstreamUnreachable", 2),
        (|seen| seen.pod_reports[1].report = Err("timed out".into()), "StatusUnreachable", 1),
        (|seen| seen.pod_reports.iter_mut().for_each(|seen| seen.pod.ready_since = None), "PodsNotReady", 0),
        (|seen| seen.pod_reports.clear(), "RollingOut", 0),
        (|seen| pod(seen).mark.shape = "old".into(), "RollingOut", 1),
        (|seen| pod(seen).mark.release = "old".into(), "Serving", 2),
        (|seen| pod(seen).failure = Some("ErrImagePull".into()), "SidecarNotStarting", 2),
        (|seen| mid_rollout(seen, json!({})), "RollingOut", 2),
        (|seen| mid_rollout(seen, json!({"spec": {"paused": true}})), "RolloutPaused", 2),
        (
            |seen| mid_rollout(seen, json!({"spec": {"updateStrategy": {"type": "OnDelete"}}})),
            "OnDeleteStrategy",
            2,
        ),
        (
            |seen| {
                mid_rollout(seen, json!({"spec": {"replicas": 0}}));
                seen.pod_reports.clear();
            },
            "ScaledToZero",
            0,
        ),
        (|seen| seen.absent = vec![Mount { kind: MountKind::Secret, name: "s".into() }], "SecretNotFound", 2),
        (|seen| seen.refusal = Some("exceeded quota".into()), "PodsNotCreated", 2),
        (|seen| seen.issuer_error = Some("403".into()), "IssuerUnavailable", 2),
    ];
    for (index, (change, expected, current)) in cases.into_iter().enumerate() {
        let mut seen = healthy();
        change(&mut seen);
        let status = status_of(json!({}), &seen);
        assert_eq!((reason(&status), status.pods.current), (expected, current), "case {index}");
    }
}

#[test]
fn pods_that_come_and_go_leave_it_ready() {
    let changes: [fn(&mut SidecarPod); 4] = [
        |pod| pod.terminating = true,
        |pod| pod.ready_since = None,
        |pod| pod.ready_since = Some(NOW),
        |pod| pod.mark.workload.name = "former".into(),
    ];
    for change in changes {
        let mut seen = healthy();
        seen.pod_reports[1].report = Err("connection refused".into());
        change(pod(&mut seen));
        assert_eq!(status_of(json!({}), &seen).phase, Phase::Active);
    }
}

#[test]
fn is_inactive_only_once_no_pod_serves() {
    let mut seen = healthy();
    assert_eq!(status_of(json!({"enabled": false}), &seen).phase, Phase::Inactive);
    report(&mut seen).revision = "old".into();
    assert_eq!(status_of(json!({"enabled": false}), &seen).phase, Phase::Pending);
    seen.pod_reports[1].report = Err("timed out".into());
    assert_eq!(reason(&status_of(json!({"enabled": false}), &seen)), "StatusUnreachable");
}

#[test]
fn any_pod_that_stays_behind_is_an_error_that_says_so() {
    let changes: [fn(&mut SidecarPod); 3] =
        [|_| {}, |pod| pod.terminating = true, |pod| pod.ready_since = None];
    for (change, enabled) in changes.into_iter().flat_map(|change| [(change, true), (change, false)]) {
        let mut seen = healthy();
        report(&mut seen).revision = "old".into();
        change(pod(&mut seen));
        assert_eq!(reason(&status_of(json!({"enabled": enabled}), &seen)), "Loading");
        seen.is_overdue = true;
        let status = status_of(json!({"enabled": enabled}), &seen);
        assert_eq!((status.phase, reason(&status)), (Phase::Error, "StaleConfig"));
    }
}

#[test]
fn a_transition_time_moves_only_when_the_condition_flips() {
    let (spec, mut seen, later) = (spec(json!({})), healthy(), NOW + SignedDuration::from_mins(1));
    let before = status_of(json!({}), &seen);
    assert_eq!(seen.status(&spec, &before, later), before);

    report(&mut seen).revision = "old".into();
    let after = seen.status(&spec, &before, later);
    let moved = after.conditions.iter().filter(|condition| condition.last_transition_time.0 == later);
    assert_eq!(moved.map(|condition| &condition.type_).collect::<Vec<_>>(), ["SidecarReady", "Ready"]);
    assert!(!is_news(&before, &after) && is_news(&after, &before));
}

#[test]
fn lists_each_pods_warnings_once() {
    let mut seen = healthy();
    seen.pod_reports[0].report.as_mut().unwrap().warnings = vec!["a typo".into()];
    report(&mut seen).warnings = vec!["a typo".into(), "the login of ada failed".into()];
    assert_eq!(status_of(json!({}), &seen).warnings, ["a typo", "the login of ada failed"]);
}
