//! A change waits until it can be made safely, and in one restart.

use serde_json::{Value, json};

use crate::support::*;

fn generation(ns: &Namespace, workload: &str) -> Value {
    ns.get(workload)["metadata"]["generation"].take()
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn waits_for_a_secret_for_every_pod_to_be_ready_and_for_the_disruption_budget() {
    let ns = Namespace::new();
    let mut set = workload("StatefulSet", "set", json!({"replicas": 2, "podManagementPolicy": "Parallel"}));
    set = scripted(
        set,
        &format!("[ $HOSTNAME != set-0 ] || until [ -e /etc/cure/cure ]; do sleep 1; done; exec {SERVE}"),
    );
    mount_config_map(&mut set, "cure");
    let budget = json!({"spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "set"}}}});
    let budget = object("policy/v1", "PodDisruptionBudget", "strict", budget);
    ns.apply([set, budget.clone(), connection("set", to_script("StatefulSet", "set"))]);
    let probe = Probe::start(&ns, "set");

    assert_eq!(condition(&ns.wait_for("set", "SecretNotFound"), "SidecarReady")["reason"], "WaitingForMount");
    ns.apply([secrets()]);
    ns.wait_for("set", "WorkloadUnhealthy");
    ns.apply([object("v1", "ConfigMap", "cure", json!({"data": {"cure": "1"}}))]);
    ns.run("delete pod/set-0");
    assert_mentions(ready(&ns.wait_for("set", "DisruptionNotAllowed")), "PodDisruptionBudget strict");
    assert_eq!(generation(&ns, "statefulset/set"), 1);
    probe.assert_restarts(0);

    ns.run("delete pdb/strict");
    ns.serving("set");
    ns.run("rollout status statefulset/set");
    ns.apply([budget]);
    ns.until("pdb/strict", |seen| seen["status"]["expectedPods"] == 2);
    ns.run("delete mcpc/set --wait=false");
    assert_mentions(ready(&ns.wait_for("set", "DisruptionNotAllowed")), "the endpoint is closed");
    assert_eq!(generation(&ns, "statefulset/set"), 2);
    ns.run("delete pdb/strict");
    ns.run("wait --for=delete mcpc/set --timeout=120s");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn avoids_the_ports_that_a_service_targets_or_a_pod_answers_on() {
    let ns = Namespace::new();
    let metrics =
        merged(service("metrics", "rolling"), json!({"spec": {"ports": [{"port": 80, "targetPort": 8766}]}}));
    ns.apply([
        secrets(),
        metrics,
        scripted(shop_as("Deployment", "rolling"), &format!("httpd -p 8765 || exit 1; exec {SERVE}")),
    ]);
    let probe = Probe::start(&ns, "rolling");
    let stated = merged(to_script("Deployment", "rolling"), json!({"sidecar": {"port": 8765}}));
    ns.apply([connection("rolling", stated)]);
    assert_mentions(ready(&ns.wait_for("rolling", "PortConflict")), "8765 is used by a running pod");

    ns.edit("rolling", json!({"sidecar": null}));
    ns.serving("rolling");
    let ports = ns.template("deployment/rolling")["spec"]["initContainers"][0]["ports"].take();
    assert_eq!([&ports[0]["containerPort"], &ports[1]["containerPort"]], [8767, 8768]);
    assert_eq!(generation(&ns, "deployment/rolling"), 2);
    probe.assert_restarts(0);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn connections_that_arrive_together_restart_a_workload_once_and_a_replace_does_not_undo_them() {
    let ns = Namespace::new();
    // The Deployment's old pod is gone before the operator has seen the replace. The StatefulSet's takes its
    // time, since a StatefulSet lets a pod that it has created become ready before it replaces that one.
    let timed = |shop: &mut Value| {
        let name = shop["metadata"]["name"].clone();
        let pod = &mut shop["spec"]["template"]["spec"];
        if name == "recreate" {
            pod["terminationGracePeriodSeconds"] = 0.into();
            pod["containers"][0]["readinessProbe"]["initialDelaySeconds"] = 20.into();
        } else if name == "set" {
            pod["terminationGracePeriodSeconds"] = 11.into();
            pod["containers"][0]["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 10}}});
        }
    };
    let probes = ns.probed_shops(timed);
    let names = STRATEGIES
        .map(|(kind, name)| ["a", "b", "c"].map(|end| (format!("{name}-{end}"), target(kind, name))));
    let connections = names.as_flattened().iter().map(|(name, target)| connection(name, target.clone()));
    ns.apply([secrets()].into_iter().chain(connections));
    let all_serve = || names.as_flattened().iter().for_each(|(name, _)| drop(ns.serving(name)));
    all_serve();
    ns.shops_settled();
    assert_eq!(ns.shops("/metadata/generation"), [2, 2, 2]);
    probes.iter().for_each(|probe| probe.assert_restarts(1));

    let mut shops = STRATEGIES.map(|(kind, name)| shop_as(kind, name));
    shops.iter_mut().for_each(timed);
    ns.send("replace", shops).unwrap();
    let recreate = ns.until("deployment/recreate", |seen| sidecars(seen).len() == 3 || is_rolled_out(seen));
    assert_eq!(sidecars(&recreate).len(), 3, "it came back up before it was repaired");
    for (kind, name) in STRATEGIES {
        ns.until(&format!("{kind}/{name}"), |seen| sidecars(seen).len() == 3);
    }
    ns.shops_settled();
    all_serve();
    probes.iter().for_each(|probe| probe.assert_restarts(2));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_canary_joins_no_service() {
    let ns = Namespace::new();
    let shop = merged(
        deployment("shop", 1),
        json!({"spec": {"template": {"metadata": {"labels": {"tier": "web"}}}}}),
    );
    let spec =
        json!({"selector": {"tier": "web"}, "publishNotReadyAddresses": true, "ports": [{"port": 80}]});
    ns.apply([secrets(), shop, object("v1", "Service", "web", json!({"spec": spec}))]);
    let _policy = ns.forbid_pods(
        "'mcp.outrigger.dev/canary' in object.metadata.labels && object.metadata.labels.?tier.orValue('web') == 'web'",
        "the canary lacks the label, or the Service selects it",
    );
    ns.apply([connection("shop", json!({}))]);
    ns.serving("shop");
}
