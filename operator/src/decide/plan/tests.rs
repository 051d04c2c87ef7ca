use std::sync::Arc;

use serde_json::Value;

use super::*;
use crate::decide::fixtures::{chart, patched, spec, workload};

fn plan(fields: Value, workload: &Workload, image: &str, is_failing: bool) -> Plan {
    let spec = Arc::new(spec(fields));
    let config = Config { federation: Default::default(), latest: spec.clone(), valid: spec };
    Plan::new(Names("shop"), &config, workload, &PortUsage::default(), &chart(image), is_failing).unwrap()
}

fn written(workload: &Workload, plan: &Plan) -> Workload {
    patched(workload, &workload.replacement(&plan.sidecar))
}

fn injected(fields: Value) -> Workload {
    let bare = workload(json!({}));
    written(&bare, &plan(fields, &bare, "v1", false))
}

fn guest(secret: &str) -> Value {
    json!({"access": {"clients": [{"name": "guest", "apiKeyRef": {"name": secret, "key": "key"}}]}})
}

fn at_pod_ip() -> Value {
    json!({"upstream": {"url": "http://$(POD_IP):8080"}})
}

#[test]
fn rolls_pods_only_for_what_a_running_one_cannot_load() {
    for (before, after, expected) in [
        (json!({}), json!({"enabled": false, "tools": []}), Drift::None),
        (json!({}), guest("shop-api"), Drift::None),
        (json!({}), json!({"sidecar": {"resources": {}}}), Drift::None),
        (guest("keys"), json!({}), Drift::None),
        (at_pod_ip(), json!({"upstream": {"url": "http://localhost:8080"}}), Drift::None),
        (json!({}), guest("keys"), Drift::Reshaped),
        (guest("keys"), guest("others"), Drift::Reshaped),
        (json!({}), at_pod_ip(), Drift::Reshaped),
        (json!({}), json!({"sidecar": {"port": 9000}}), Drift::Reshaped),
        (json!({}), json!({"sidecar": {"resources": {"limits": {"cpu": "1"}}}}), Drift::Reshaped),
    ] {
        assert_eq!(plan(after.clone(), &injected(before), "v1", false).drift, expected, "{after}");
    }
}

#[test]
fn the_next_rollout_drops_a_spare_mount() {
    let workload = injected(guest("keys"));
    let upgrade = plan(json!({}), &workload, "v2", false);
    assert_eq!(upgrade.drift, Drift::Outdated);
    assert_eq!(Some(upgrade.mark.shape), workload.mark(Names("shop")).map(|mark| mark.shape));
    assert!(!json!(upgrade.sidecar).to_string().contains("keys"));
}

#[test]
fn an_edit_keeps_a_working_image_and_leaves_the_upgrade_for_its_turn() {
    let workload = injected(json!({}));
    let edit = plan(guest("keys"), &workload, "v2", false);
    assert_eq!((edit.drift, edit.sidecar.image()), (Drift::Reshaped, "v1"));
    assert_eq!(plan(guest("keys"), &written(&workload, &edit), "v2", false).drift, Drift::Outdated);
    assert_eq!(plan(guest("keys"), &workload, "v2", true).sidecar.image(), "v2");
}

#[test]
fn only_a_sidecar_that_needs_the_pods_address_gets_it() {
    let has_it = |fields| {
        json!(plan(fields, &workload(json!({})), "v1", false).sidecar).to_string().contains("status.podIP")
    };
    assert_eq!((has_it(at_pod_ip()), has_it(json!({}))), (true, false));
}
