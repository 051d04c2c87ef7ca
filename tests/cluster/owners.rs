//! The workload's owner goes on working as if there were no sidecar.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn version(number: u32, replicas: u32) -> Value {
    let annotated =
        json!({"spec": {"template": {"metadata": {"annotations": {"version": number.to_string()}}}}});
    merged(deployment("shop", replicas), annotated)
}

fn injected(ns: &Namespace) -> Value {
    ns.until("deployment/shop", |seen| sidecars(seen) == ["outrigger-shop"])
}

/// Waits until the Deployment controller has recorded the template as a revision.
fn recorded(ns: &Namespace) -> Value {
    ns.until("deployment/shop", |seen| seen["status"]["observedGeneration"] == seen["metadata"]["generation"])
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_sidecar_survives_apply_and_shows_in_no_diff() {
    for apply in ["apply", "apply --server-side"] {
        let ns = Namespace::new();
        ns.send(apply, [secrets(), version(1, 0), connection("shop", json!({}))]).unwrap();
        injected(&ns);
        let applied = ns.send(&format!("{apply} --output=json"), [version(2, 0)]).unwrap();
        assert_eq!(sidecars(&serde_json::from_str(&applied).unwrap()), ["outrigger-shop"]);
        recorded(&ns);
        assert_eq!(ns.send(&apply.replace("apply", "diff"), [version(2, 0)]), Ok(String::new()));
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_sidecar_survives_helm_upgrade() {
    let (ns, chart) = (Namespace::new(), tempfile::tempdir().unwrap());
    fs::create_dir(chart.path().join("templates")).unwrap();
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}").unwrap();
    let upgrade = |number| {
        fs::write(chart.path().join("templates/shop.yaml"), version(number, 0).to_string()).unwrap();
        on_node(&format!("helm upgrade --install --namespace={} shop", ns.name)).arg(chart.path()).succeed();
    };
    upgrade(1);
    ns.apply([secrets(), connection("shop", json!({}))]);
    injected(&ns);
    upgrade(2);
    // The install, the injection and the upgrade: no repair was needed.
    assert_eq!(injected(&ns)["metadata"]["generation"], 3);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_sidecar_returns_after_replace_recreation_and_tampering() {
    let ns = Namespace::new().with_shop(1, json!({}));
    ns.send("replace", [version(2, 1)]).unwrap();
    injected(&ns);

    ns.run("delete deployment/shop");
    ns.wait_for("shop", "TargetNotFound");
    ns.apply([version(3, 0)]);
    assert_eq!(ns.wait_for("shop", "ScaledToZero")["phase"], "pending");

    let intact = ns.template("deployment/shop");
    ns.run("set image deployment/shop outrigger-shop=localhost/busybox:local");
    ns.until("deployment/shop", |seen| seen["spec"]["template"] == intact);
    ns.run("scale deployment/shop --replicas=1");
    ns.serving("shop");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn rollout_undo_ends_with_the_present_sidecar_and_nothing_left_over() {
    let ns = Namespace::new();
    ns.apply([secrets(), secret("extra", json!({"key": "of-a-guest"})), version(1, 0)]);
    let original = recorded(&ns)["spec"]["template"].take();
    let guest = json!({"name": "guest", "apiKeyRef": {"name": "extra", "key": "key"}});
    for spec in [
        json!({"sidecar": {"port": 9000}, "access": {"clients": [guest]}}),
        json!({"sidecar": {"port": 9100}}),
    ] {
        ns.apply([connection("shop", spec)]);
        ns.wait_for("shop", "ScaledToZero");
        recorded(&ns);
    }
    let present = ns.template("deployment/shop");

    ns.run("rollout undo deployment/shop --to-revision=2");
    ns.until("deployment/shop", |seen| seen["spec"]["template"] == present);
    ns.run("delete mcpc/shop");
    assert_eq!(ns.template("deployment/shop"), original);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_sidecar_that_rollout_undo_brings_back_after_deletion_is_removed() {
    let ns = Namespace::new().with_shop(1, json!({}));
    ns.run("delete mcpc/shop");
    let original = recorded(&ns)["spec"]["template"].take();
    ns.run("rollout undo deployment/shop");
    // The creation, the injection, the withdrawal, the undo, and the withdrawal again.
    let swept = ns.until("deployment/shop", |seen| seen["metadata"]["generation"] == 5);
    assert_eq!(swept["spec"]["template"], original);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn backs_off_from_a_controller_that_keeps_removing_the_sidecar() {
    let ns = Namespace::new();
    ns.apply([secrets(), version(1, 0), connection("shop", json!({}))]);
    for _ in 0..4 {
        injected(&ns);
        eventually(|| ns.send("replace", [version(1, 0)]), Result::is_ok).unwrap();
    }
    assert_mentions(ready(&ns.wait_for("shop", "SidecarRemoved")), "field manager outrigger-shop");
    assert_eq!(sidecars(&ns.get("deployment/shop")), [""; 0]);

    ns.edit("shop", json!({"instructions": "Try again."}));
    injected(&ns);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn changing_the_target_restores_the_old_one() {
    let ns = Namespace::new();
    ns.apply([secrets(), deployment("shop", 1), workload("StatefulSet", "next", json!({}))]);
    let original = ns.template("deployment/shop");
    ns.apply([connection("shop", json!({}))]);
    ns.serving("shop");

    ns.edit("shop", target("StatefulSet", "next"));
    ns.serving("shop");
    assert_eq!(ns.template("deployment/shop"), original);
    assert_eq!(sidecars(&ns.get("statefulset/next")), ["outrigger-shop"]);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn says_when_a_rollout_waits_for_its_owner() {
    let ns = Namespace::new();
    let on_delete = workload("StatefulSet", "set", json!({"updateStrategy": {"type": "OnDelete"}}));
    ns.apply([secrets(), on_delete, deployment("shop", 1)]);
    ns.until("statefulset/set", |seen| seen["status"]["readyReplicas"] == 1);
    ns.settled("shop");
    ns.run("rollout pause deployment/shop");
    ns.apply([connection("set", target("StatefulSet", "set")), connection("shop", json!({}))]);
    ns.wait_for("set", "OnDeleteStrategy");
    ns.wait_for("shop", "RolloutPaused");

    ns.run("rollout resume deployment/shop");
    ns.run("delete pod/set-0");
    ns.serving("shop");
    ns.serving("set");

    // The pod keeps its sidecar, which must not go on serving.
    ns.run("delete mcpc/set");
    let url = pod_url(&ns.get("pod/set-0"));
    eventually(|| call(&url, KEY, "product"), |reply| reply.status == 503);
}
