use serde_json::{Value, json};

use super::*;
use crate::decide::{
    PodReport,
    fixtures::{at, facts, patched, sidecar, spec, workload_with},
};

/// A workload with the sidecar, and its pod, which was created at second 0 and is not ready.
fn injected(fields: Value) -> (Workload, Sidecar, SidecarPod) {
    let workload = workload_with(fields);
    let sidecar = sidecar("shop", &spec(json!({})), &workload, "v1");
    let pod = SidecarPod { name: "shop-0".into(), mark: sidecar.mark.clone(), ..SidecarPod::default() };
    (patched(&workload, &workload.replacement(&sidecar)), sidecar, pod)
}

type Change = fn(&mut SidecarPod);
const NO_IMAGE: Change = |pod| pod.failure = Some("ErrImagePull".into());
const NO_NODE: Change = |pod| pod.unscheduled = Some("1 Insufficient cpu.".into());
const CRASHES: Change = |pod| pod.application_crash = Some("exits".into());
const UNREADY: Change = |pod| pod.application_started = Some(at(2));

/// The first second at which the operator backs out.
fn backs_out(fields: Value, change: Change, trial: Option<fn(&mut RolloutTrial)>) -> Option<i64> {
    let (workload, _, mut pod) = injected(fields);
    change(&mut pod);
    let trial = trial.map(|adjust| {
        let application = workload.application();
        let mut trial = RolloutTrial { application, patience_seconds: Some(23), ..Default::default() };
        adjust(&mut trial);
        trial
    });
    let pods = [PodReport { pod, report: Err(String::new()) }];
    (0..2000).find(|second| harm(&facts(&workload, &pods, *second), trial.as_ref()).is_some())
}

#[test]
fn a_fault_on_trial_is_undone_within_10_seconds_and_slowness_only_at_the_deadline() {
    let nothing: Change = |_| {};
    for (change, expected) in [
        (NO_IMAGE, Some(10)),
        (NO_NODE, Some(10)),
        (CRASHES, Some(0)),
        (UNREADY, Some(600)),
        (nothing, Some(600)),
    ] {
        assert_eq!(backs_out(json!({}), change, Some(|_| {})), expected);
    }
    let slow = json!({"name": "app", "startupProbe": {"periodSeconds": 30, "failureThreshold": 40}});
    for (spec, deadline) in [
        (json!({"template": {"spec": {"containers": [slow]}}}), 1200),
        (json!({"progressDeadlineSeconds": 900}), 900),
    ] {
        assert_eq!(backs_out(json!({"spec": spec}), UNREADY, Some(|_| {})), Some(deadline));
    }
}

#[test]
fn the_applications_own_trouble_is_not_blamed_on_the_sidecar() {
    for change in [CRASHES, UNREADY] {
        assert_eq!(backs_out(json!({}), change, Some(|trial| trial.patience_seconds = None)), None);
        assert_eq!(backs_out(json!({}), change, None), None);
    }
    let large = json!({"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "4"}}}]}});
    let surging = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1}}, "template": large}});
    assert_eq!(backs_out(surging, NO_NODE, Some(|_| {})), Some(600));
}

#[test]
fn a_sidecar_that_has_worked_goes_only_when_the_service_is_down() {
    assert_eq!(backs_out(json!({}), NO_IMAGE, None), Some(20));
    assert_eq!(backs_out(json!({"status": {"readyReplicas": 1}}), NO_IMAGE, None), None);
}

#[test]
fn deletes_only_a_pod_that_its_stateful_set_would_make_differently() {
    let set = |strategy: Value| json!({"kind": "StatefulSet", "spec": {"updateStrategy": strategy}});
    let was_ready: Change = |pod| pod.unready_since = Some(at(5));
    let ready: Change = |pod| pod.ready_since = Some(at(5));
    for (fields, change, expected) in [
        (set(json!({})), NO_IMAGE, true),
        (set(json!({})), CRASHES, true),
        (set(json!({})), UNREADY, false),
        (set(json!({})), was_ready, false),
        (set(json!({})), ready, false),
        (set(json!({"type": "OnDelete"})), NO_IMAGE, true),
        (set(json!({"type": "OnDelete"})), UNREADY, false),
        (set(json!({"rollingUpdate": {"partition": 1}})), NO_IMAGE, false),
        (json!({"kind": "StatefulSet", "metadata": {"generation": 2}}), NO_IMAGE, false),
        (json!({}), NO_IMAGE, false),
    ] {
        let (workload, _, mut pod) = injected(fields.clone());
        change(&mut pod);
        assert!(!is_stuck(&workload, &pod, at(60)));
        assert_eq!(is_stuck(&workload_with(fields.clone()), &pod, at(60)), expected, "{fields}");
    }
    let (_, _, never_ready) = injected(set(json!({})));
    let stuck = [599, 600].map(|second| is_stuck(&workload_with(set(json!({}))), &never_ready, at(second)));
    assert_eq!(stuck, [false, true]);
}
