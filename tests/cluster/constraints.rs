//! LimitRanges, quotas and policies: the sidecar fits in, or the workload is left alone.

use serde_json::{Value, json};

use crate::support::*;

fn sidecar_limits(ns: &Namespace) -> [Value; 3] {
    ns.shops("/spec/template/spec/initContainers/0/resources/limits")
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn fits_a_limit_range_and_a_quota_and_says_when_scaling_sticks() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(with_resources);
    let range =
        json!({"type": "Container", "max": {"memory": "128Mi"}, "maxLimitRequestRatio": {"memory": 2}});
    ns.apply([object("v1", "LimitRange", "small", json!({"spec": {"limits": [range]}}))]);
    // Four pods, of which one is the rolling Deployment's surge, each with the smallest sidecar.
    ns.quota(json!({"limits.memory": "768Mi", "limits.cpu": "1"}));
    ns.connect_shops(json!({}));
    for (_, name) in STRATEGIES {
        ns.serving(name);
    }
    assert_eq!(sidecar_limits(&ns), [(); 3].map(|()| json!({"cpu": "50m", "memory": "64Mi"})));
    ns.shops_settled();
    // A pod that is still terminating would free its share of the quota in the middle of what follows.
    ns.settled("rolling");
    let templates = ns.shops("/spec/template");

    ns.run("scale deployment/recreate deployment/rolling statefulset/set --replicas=3");
    ns.shops_report("PodsNotCreated", "exceeded quota");
    assert_eq!(ns.get("mcpc/set")["status"]["phase"], "error");
    probes.iter().for_each(|probe| probe.assert_restarts(1));

    ns.run("scale deployment/recreate deployment/rolling statefulset/set --replicas=1");
    ns.shops_report("Serving", "");
    assert_eq!(ns.shops("/spec/template"), templates);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn leaves_workloads_alone_until_their_new_pods_would_be_admitted() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(with_resources);
    ns.quota(json!({"limits.memory": "384Mi"}));
    ns.connect_shops(json!({}));
    ns.shops_report("PodsNotCreated", "exceed quota team; raise its limits.memory by");

    let images = "object.spec.containers.exists(c, c.image.contains('outrigger:'))";
    let _policy = ns.forbid_pods(images, "the image is not approved");
    ns.run("delete resourcequota/team");
    ns.shops_report("PodsNotCreated", "the image is not approved");

    // The canary passes this one, and only the dry run of the real pod does not.
    let policy = ns.forbid_pods("has(object.spec.initContainers)", "init containers are not approved");
    ns.edit_shops(json!({"instructions": "Try again."}), "PodsNotCreated");
    ns.shops_report("PodsNotCreated", "init containers are not approved");
    assert_eq!(ns.shops("/metadata/generation"), [1, 1, 1]);
    probes.iter().for_each(|probe| probe.assert_restarts(0));
    eventually(|| ns.run("get pods --selector=mcp.outrigger.dev/canary --output=name"), String::is_empty);

    // A failed check is repeated with no edit.
    drop(policy);
    ns.shops_report("Serving", "");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_rule_that_comes_later_keeps_no_service_down() {
    let ns = Namespace::new();
    let mut daemon = workload("DaemonSet", "daemon", json!({}));
    with_resources(&mut daemon);
    ns.apply([secrets(), daemon, connection("daemon", target("DaemonSet", "daemon"))]);
    ns.serving("daemon");
    ns.run("rollout status daemonset/daemon");

    let range = json!({"type": "Container", "max": {"memory": "128Mi"}});
    ns.apply([object("v1", "LimitRange", "small", json!({"spec": {"limits": [range]}}))]);
    ns.run("delete pods --all");
    let limit = |seen: &Value| {
        seen["spec"]["template"]["spec"]["initContainers"][0]["resources"]["limits"]["memory"].clone()
    };
    ns.until("daemonset/daemon", |seen| limit(seen) == "128Mi");
    ns.serving("daemon");

    // Without the sidecar its pod would be refused all the same, so deleting must not restart it.
    let policy = ns.forbid_pods("true", "the namespace is frozen");
    let before = lives(&ns.pods("daemon"));
    ns.run("delete mcpc/daemon --wait=false");
    assert_mentions(ready(&ns.wait_for("daemon", "PodsNotCreated")), "the namespace is frozen");
    assert_eq!(lives(&ns.pods("daemon")), before);
    drop(policy);
    ns.run("wait --for=delete mcpc/daemon --timeout=150s");
}
