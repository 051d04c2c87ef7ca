//! What no check could foresee is undone, and what the owner undoes stays so.

use serde_json::{Value, json};

use crate::support::*;

/// An application that takes this long to start, and exits if it cannot bind a port that no check can see.
fn needs_port(port: u16, seconds: u32) -> String {
    format!("sleep {seconds}; httpd -p 127.0.0.1:{port} || exit 1; exec {SERVE}")
}

fn without_probe(mut shop: Value) -> Value {
    shop["spec"]["template"]["spec"]["containers"][0]["readinessProbe"].take();
    shop
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn backs_out_when_pods_are_refused_after_all() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(|_| {});
    let originals = ns.shops("/spec/template");
    let _policy = ns.forbid_pods("has(object.spec.initContainers) && !request.dryRun", "not after all");
    ns.connect_shops(json!({}));
    ns.shops_report("PodsNotCreated", "back on its last working template");
    ns.shops_report("PodsNotCreated", "not after all");
    ns.shops_settled();
    probes.iter().for_each(|probe| probe.assert_restarts(1));
    assert_eq!(ns.shops("/spec/template"), originals);
    assert_eq!(ns.shops("/metadata/generation"), [3, 3, 3]);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn backs_out_of_an_edit_that_breaks_the_application_and_tries_no_more() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(|shop| *shop = scripted(shop.take(), &needs_port(9000, 0)));
    ns.connect_shops(json!({"tools": [tool("product", "/product.txt")]}));
    ns.shops_report("Serving", "");
    ns.shops_settled();
    probes.iter().for_each(|probe| probe.assert_restarts(1));
    let working = ns.shops("/spec/template");

    ns.edit_shops(json!({"sidecar": {"port": 9000}}), "ApplicationNotReady");
    ns.shops_settled();
    assert_eq!(ns.shops("/spec/template"), working);

    let generations = ns.shops("/metadata/generation");
    ns.edit_shops(json!({"instructions": "An edit that is live."}), "ApplicationNotReady");
    ns.edit_shops(json!({"sidecar": null}), "Serving");
    assert_eq!(ns.shops("/metadata/generation"), generations);
    probes.iter().for_each(|probe| probe.assert_restarts(2));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_owners_undo_stands_until_the_connection_is_edited() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(|_| {});
    let originals = ns.shops("/spec/template");
    ns.connect_shops(json!({}));
    ns.shops_report("Serving", "");
    ns.shops_settled();

    ns.run("rollout undo deployment/recreate deployment/rolling statefulset/set");
    ns.shops_report("RolledBack", "edit the connection");
    ns.shops_settled();
    probes.iter().for_each(|probe| probe.assert_restarts(2));
    assert_eq!(ns.shops("/spec/template"), originals);

    ns.edit_shops(json!({"instructions": "Try again."}), "Serving");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn stops_at_the_first_revert_by_a_workloads_controller() {
    let ns = Namespace::new();
    ns.apply([object("v1", "ConfigMap", "parent", json!({}))]);
    let uid = ns.get("configmap/parent")["metadata"]["uid"].take();
    let owner =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": uid, "controller": true});
    let shop = merged(deployment("shop", 0), json!({"metadata": {"ownerReferences": [owner]}}));
    ns.apply([secrets(), shop.clone(), connection("shop", json!({}))]);
    assert_mentions(
        &ns.wait_for("shop", "ScaledToZero")["warnings"],
        "ConfigMap parent controls Deployment shop",
    );

    eventually(|| ns.send("replace", [shop.clone()]), Result::is_ok).unwrap();
    assert_mentions(ready(&ns.wait_for("shop", "SidecarRemoved")), "leave out spec.targetRef");
    assert_eq!(sidecars(&ns.get("deployment/shop")), [""; 0]);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn backs_out_when_a_slow_application_with_no_probe_fails() {
    let ns = Namespace::new();
    ns.apply([secrets(), without_probe(scripted(shop_as("StatefulSet", "set"), &needs_port(8765, 40)))]);
    let (probe, original) = (Probe::start(&ns, "set"), ns.template("statefulset/set"));
    ns.apply([connection("set", to_script("StatefulSet", "set"))]);
    ns.until("pod/set-0", |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 1);
    ns.wait_for("set", "ApplicationNotReady");
    probe.assert_restarts(1);
    assert_eq!(ns.template("statefulset/set"), original);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn guards_a_sidecar_that_was_added_at_zero_replicas() {
    let ns = Namespace::new();
    let shop = scripted(deployment("shop", 0), &needs_port(8765, 0));
    ns.apply([secrets(), shop, connection("shop", to_script("Deployment", "shop"))]);
    ns.wait_for("shop", "ScaledToZero");

    // As Argo Rollouts does with `workloadRef`, another controller runs pods from the template.
    let follow = || {
        let mut template = ns.template("deployment/shop");
        template["metadata"]["labels"]["rollout"] = "shop".into();
        let spec = json!({"template": template, "selector": {"matchLabels": {"rollout": "shop"}}});
        ns.apply([object("apps/v1", "Deployment", "rollout", json!({"spec": spec}))]);
    };
    follow();
    ns.wait_for("shop", "ApplicationNotReady");
    assert_eq!(sidecars(&ns.get("deployment/shop")), [""; 0]);
    follow();
    Probe::start(&ns, "shop").assert_restarts(0);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn backs_out_while_its_config_map_cannot_be_written() {
    let ns = Namespace::new();
    ns.apply([secrets(), scripted(shop_as("Deployment", "recreate"), &needs_port(8765, 5))]);
    let (probe, original) = (Probe::start(&ns, "recreate"), ns.template("deployment/recreate"));
    ns.apply([connection("recreate", to_script("Deployment", "recreate"))]);
    ns.until("configmap/recreate-mcp", |_| true);
    let _policy = ns.freeze_config_maps(&["CREATE", "UPDATE", "DELETE"]);
    ns.until("deployment/recreate", |seen| !sidecars(seen).is_empty());
    ns.edit("recreate", json!({"instructions": "An edit in mid-rollout."}));

    ns.until("deployment/recreate", |seen| seen["spec"]["template"] == original);
    assert_mentions(ready(&ns.wait_for("recreate", "WriteRefused")), "ConfigMaps are frozen");
    probe.assert_restarts(1);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_pod_that_is_only_slow_is_left_to_start() {
    let ns = Namespace::new();
    // It replays its log on every start but the first.
    let mut set = scripted(
        shop_as("StatefulSet", "set"),
        &format!("[ ! -e /etc/log/entry ] || sleep 50; exec {SERVE}"),
    );
    mount_config_map(&mut set, "log");
    ns.apply([secrets(), set]);
    let probe = Probe::start(&ns, "set");
    ns.apply([object("v1", "ConfigMap", "log", json!({"data": {"entry": "1"}}))]);

    ns.apply([connection("set", to_script("StatefulSet", "set"))]);
    let replaying =
        ns.until("pod/set-0", |pod| pod["spec"]["initContainers"].is_array())["metadata"]["uid"].take();
    ns.serving("set");
    assert_eq!(ns.get("pod/set-0")["metadata"]["uid"], replaying);
    probe.assert_restarts(1);
}
