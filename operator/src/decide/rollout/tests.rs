use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::decide::{
    Mount, MountKind, PodReport, SidecarPod, Workload,
    fixtures::{facts, patched, plan, spec, workload_with},
};

fn healthy(fields: Value) -> Workload {
    patched(&workload_with(json!({"status": {"readyReplicas": 1}})), &fields)
}

fn sidecar(image: &str) -> Sidecar {
    plan(&Arc::new(spec(json!({}))), &healthy(json!({})), image, &[]).sidecar
}

fn with(workload: &Workload, image: &str) -> Workload {
    patched(workload, &workload.replacement(&sidecar(image)))
}

/// One transition towards the image `v1`, by a leader that knows only what was stored.
fn step(rollout: &Rollout, event: Event, facts: Facts<'_>) -> (Rollout, Step) {
    let plan = plan(&Arc::new(spec(json!({}))), facts.workload, "v1", facts.pod_reports);
    let resumed = Rollout::resume(serde_json::from_value(json!(rollout.record())).unwrap());
    resumed.transition(event, &Facts { plan: Some(&plan), ..facts })
}

fn observe(rollout: &Rollout, workload: &Workload) -> (Rollout, Step) {
    step(rollout, Event::Observed, facts(workload, &[], 0))
}

fn reason(step: &Step) -> Option<Reason> {
    if let Step::Wait(finding) = step { Some(finding.reason) } else { None }
}

#[test]
fn gives_way_to_an_undo_and_to_a_controller_and_not_to_a_replace() {
    let owner = json!({"apiVersion": "v1", "kind": "Shop", "name": "a", "uid": "o", "controller": true});
    let deployed = json!({"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}});
    let installed = with(&healthy(json!({})), "v1");
    let removed = patched(&installed, &installed.removal(facts(&installed, &[], 0).names).unwrap());
    let undone = |fields| patched(&removed, &fields);
    let earlier = with(&installed, "v0").replacement(&sidecar("v0"));
    for (next, expected) in [
        (undone(json!({})), Some(Reason::RolledBack)),
        (undone(json!({"spec": earlier["spec"]})), Some(Reason::RolledBack)),
        (healthy(json!({"metadata": {"ownerReferences": [owner]}})), Some(Reason::SidecarRemoved)),
        (healthy(json!({})), None),
        (with(&installed, "v0"), None),
        (undone(deployed.clone()), None),
        (patched(&installed, &deployed), None),
        (undone(json!({"metadata": {"uid": "recreated"}})), None),
        (undone(json!({"spec": {"replicas": 0}})), None),
    ] {
        let (steady, _) = observe(&Rollout::default(), &installed);
        assert_eq!(reason(&observe(&steady, &next).1), expected, "{next:?}");
    }
}

#[test]
fn falls_back_to_the_last_sidecar_beside_which_the_application_answered() {
    let first = with(&healthy(json!({})), "first");
    let mut rollout = observe(&Rollout::default(), &first).0;
    for (present, next) in [(first.clone(), "second"), (with(&first, "second"), "v1")] {
        rollout = step(&rollout, Event::Proven(sidecar(next).into()), facts(&present, &[], 0)).0;
        rollout = step(&rollout, Event::Written, facts(&with(&present, next), &[], 0)).0;
    }
    let pod = SidecarPod { mark: sidecar("v1").mark, failure: Some("exits".into()), ..SidecarPod::default() };
    let pods = [PodReport { pod, report: Err(String::new()) }];
    let (_, next) = step(&rollout, Event::Observed, facts(&with(&first, "v1"), &pods, 10));
    assert_eq!(next, Step::Restore(Some(sidecar("first"))));
}

#[test]
fn a_hold_lasts_until_something_that_matters_changes() {
    let (workload, other) =
        (healthy(json!({})), healthy(json!({"spec": {"template": {"spec": {"hostname": "a"}}}})));
    let [plan, other_plan] =
        ["v1", "v2"].map(|image| plan(&Arc::new(spec(json!({}))), &workload, image, &[]));
    let before = Facts { plan: Some(&plan), ..facts(&workload, &[], 0) };
    let changes = [
        before,
        Facts { generation: 2, ..before },
        Facts { plan: Some(&other_plan), ..before },
        Facts { workload: &other, ..before },
        Facts { constraints: "other", ..before },
    ];
    for (reason, has_sidecar, expected) in [
        (Reason::PodsNotCreated, false, [false, true, true, true, true]),
        (Reason::PodsNotCreated, true, [false, false, true, true, true]),
        (Reason::RolledBack, false, [false, true, false, false, false]),
        (Reason::RolledBack, true, [false, false, true, false, false]),
    ] {
        let hold = Hold::new(reason.because("why"), &plan.settings, has_sidecar, &before);
        assert_eq!(changes.map(|now| hold.is_over(has_sidecar, &now)), expected, "{reason:?}");
    }
}

#[test]
fn begins_only_on_a_healthy_workload_whose_budget_and_secrets_allow_it() {
    let budget = |app: &str, allowed: u32| {
        let status = json!({"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": allowed});
        serde_json::from_value(json!({"spec": {"selector": {"matchLabels": {"app": app}}}, "status": status}))
            .unwrap()
    };
    let (well, half_ready) = (healthy(json!({})), healthy(json!({"spec": {"replicas": 2}})));
    let (spent, harmless) = ([budget("shop", 0)], [budget("shop", 1), budget("other", 0)]);
    let absent = [Mount { kind: MountKind::Secret, name: "keys".into() }];
    for (facts, expected) in [
        (Facts { budgets: &harmless, ..facts(&well, &[], 0) }, None),
        (Facts { budgets: &spent, ..facts(&well, &[], 0) }, Some(Reason::DisruptionNotAllowed)),
        (Facts { absent: &absent, ..facts(&well, &[], 0) }, Some(Reason::WaitingForMount)),
        (facts(&half_ready, &[], 0), Some(Reason::WorkloadUnhealthy)),
    ] {
        let (_, next) = step(&Rollout::default(), Event::Observed, facts);
        assert_eq!((reason(&next), next == Step::Prove), (expected, expected.is_none()));
    }
}

#[test]
fn a_replaced_template_is_repaired_while_its_pods_are_down_even_once_the_old_ones_are_gone() {
    let (down, up) = (workload_with(json!({})), healthy(json!({})));
    let half_ready = healthy(json!({"spec": {"replicas": 2}}));
    let next = |rollout: &Rollout, event, workload: &Workload| {
        let plan = plan(&Arc::new(spec(json!({}))), workload, "v1", &[]);
        rollout.transition(event, &Facts { plan: Some(&plan), ..facts(workload, &[], 0) })
    };
    let steady = observe(&Rollout::default(), &with(&up, "v1")).0;
    let on_trial = observe(&observe(&Rollout::default(), &up).0, &with(&up, "v1")).0;
    for (history, expected) in [
        (vec![&down], None),
        (vec![&down, &down], None),
        (vec![&half_ready, &down], None),
        (vec![&down, &half_ready], Some(Reason::WorkloadUnhealthy)),
        (vec![&down, &up, &down], Some(Reason::WorkloadUnhealthy)),
    ] {
        let start = (steady.clone(), Step::Rest);
        let (_, last) =
            history.iter().fold(start, |(rollout, _), seen| next(&rollout, Event::Observed, seen));
        assert_eq!((reason(&last), last == Step::Prove), (expected, expected.is_none()), "{history:?}");
    }

    for (before, image, is_judged) in [(&steady, "v1", false), (&steady, "v2", true), (&on_trial, "v1", true)]
    {
        let lost = next(before, Event::Observed, &down).0;
        let trial =
            next(&lost, Event::Proven(sidecar(image).into()), &down).0.record().unwrap().trial.unwrap();
        assert_eq!(trial.patience_seconds.is_some(), is_judged, "{image}");
    }
}

#[test]
fn another_port_does_not_wait_for_an_application_that_the_present_one_keeps_down() {
    let down = with(&workload_with(json!({})), "v1");
    let plan = plan(&Arc::new(spec(json!({"sidecar": {"port": 9000}}))), &down, "v1", &[]);
    let facts = Facts { plan: Some(&plan), ..facts(&down, &[], 0) };
    assert_eq!(Rollout::default().transition(Event::Observed, &facts).1, Step::Prove);
}
