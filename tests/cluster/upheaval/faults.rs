//! The operator, the API server and the kubelet stop at bad moments.

use std::process::Command;

use serde_json::{Value, json};

use super::{release::quiet_namespace, *};

fn signal(pod: &Value, signal: &str) -> Command {
    let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap();
    on_node(&format!("ctr -n k8s.io tasks kill --signal={signal} {}", id.trim_start_matches("containerd://")))
}

fn idle_shop(ns: &Namespace) {
    ns.apply([secrets(), deployment("shop", 0), connection("shop", json!({}))]);
    ns.wait_for("shop", "ScaledToZero");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_standby_takes_over_from_a_leader_that_hangs() {
    let ns = Namespace::alone();
    let first = leader();
    signal(&first, "SIGSTOP").succeed();
    let resume = Undo(signal(&first, "SIGCONT"));
    idle_shop(&ns);
    drop(resume);

    eventually(|| metric(&first, "leader"), |leading| *leading == Some(0.0));
    assert_ne!(leader()["metadata"]["name"], first["metadata"]["name"]);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn converges_when_killed_in_mid_reconcile_and_then_writes_nothing() {
    const COUNT: usize = 30;
    let ns = Namespace::alone();
    let names = || (0..COUNT).map(|number| format!("shop-{number}"));
    ns.apply(names().map(|name| deployment(&name, 0)).chain([secrets()]));
    let victim = leader();
    std::thread::scope(|scope| {
        scope.spawn(|| ns.apply(names().map(|name| connection(&name, target("Deployment", &name)))));
        ns.until("configmap/shop-2-mcp", |_| true);
        signal(&victim, "SIGKILL").succeed();
    });
    let reasons =
        || ns.list("mcpc").iter().map(|found| ready(&found["status"])["reason"].clone()).collect::<Vec<_>>();
    eventually(reasons, |reasons| *reasons == ["ScaledToZero"; COUNT]);
    for deployment in ns.list("deployments") {
        assert_eq!((sidecars(&deployment).len(), &deployment["metadata"]["generation"]), (1, &json!(2)));
    }

    // A new leader reconciles everything, with nothing in memory, and must find nothing to do. A
    // connection's first reconcile only has it judged.
    let only_ours = |all: &String| all.lines().count() == COUNT;
    eventually(|| on_node("kubectl get mcpc,mcpg --all-namespaces --no-headers").succeed(), only_ours);
    operator_kubectl(&format!("delete pods {SELECTOR}"));
    let fresh = leader();
    eventually(|| metric(&fresh, "reconciles_total"), |count| *count >= Some(2.0 * COUNT as f64));
    assert_eq!(metric(&fresh, "api_writes_total"), Some(0.0));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn pods_start_and_serve_the_last_good_tools_while_the_operator_is_gone() {
    let ns = Namespace::alone().with_shop(1, json!({}));
    ns.edit("shop", broken_tools());
    ns.wait_for("shop", "InvalidSpec");
    operator_kubectl("scale deployment/outrigger --replicas=0");
    let back = Undo(on_node("kubectl -n outrigger scale deployment/outrigger --replicas=2"));
    eventually(operator_pods, Vec::is_empty);

    ns.run("delete pods --all");
    let url = pod_url(&ns.settled("shop")[0]);
    eventually(|| call(&url, KEY, "product"), Reply::has_product);

    // The next operator has never seen the good spec.
    ns.edit("shop", json!({"instructions": "Still broken."}));
    drop(back);
    assert_mentions(ready(&ns.wait_for("shop", "InvalidSpec")), "generation 1 stay in use");
    ns.until("mcpc/shop", |seen| seen["status"]["pods"]["current"] == 1);
    assert!(call(&url, KEY, "product").has_product());
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn survives_a_restart_of_the_api_server() {
    // While the API server starts, Kubernetes can remove an earlier test's namespace and strand its connection.
    let ns = quiet_namespace().with_shop(1, json!({}));
    operator_kubectl("rollout status deployment/outrigger");
    let before = lives(&operator_pods());
    let traffic = Traffic::start(&ns.serving("shop"), |url| curl_call(url, KEY, "product"));
    local_cluster("signal KILL kube-apiserver").succeed();
    eventually(|| on_node("kubectl get --raw /readyz").attempt(""), Result::is_ok).unwrap();

    ns.edit("shop", json!({"tools": [tool("product", "/products/P001"), tool("added", "/products")]}));
    assert_eq!(ns.wait_for("shop", "Serving")["tools"], 2);
    traffic.assert_all(Reply::has_product);
    assert_eq!(lives(&operator_pods()), before);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn touches_again_until_a_kubelet_that_lags_has_caught_up() {
    let ns = Namespace::alone().with_shop(1, json!({}));
    let pod = ns.pods("shop").remove(0);
    local_cluster("signal STOP kubelet").succeed();
    let resume = Undo(local_cluster("signal CONT kubelet"));

    ns.patch("secret/shop", json!({"stringData": {"agent": "the-rotated-key"}}));
    ns.until(&format!("pod/{}", pod["metadata"]["name"].as_str().unwrap()), |seen| {
        let touch = seen["metadata"]["annotations"]["refresh.mcp.outrigger.dev/shop"].as_str();
        touch.is_some_and(|touch| touch.contains(r#""attempt":3"#))
    });
    assert_eq!(ns.wait_for("shop", "Loading")["pods"], json!({"current": 0, "total": 1}));
    assert_mentions(ready(&ns.wait_for("shop", "StaleConfig")), "can still call");

    drop(resume);
    ns.wait_for("shop", "Serving");
    eventually(|| call(&pod_url(&pod), "the-rotated-key", "product"), Reply::has_product);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_manuals_emergency_step_closes_a_connection_with_no_operator() {
    let ns = Namespace::alone().with_shop(2, json!({}));
    let (probe, pods) = (Probe::start(&ns, "shop"), ns.pods("shop"));
    let callers = Vec::from_iter(pods.iter().map(|pod| Traffic::of_caller(&pod_url(pod), KEY)));
    operator_kubectl("scale deployment/outrigger --replicas=0");
    let back = Undo(on_node("kubectl -n outrigger scale deployment/outrigger --replicas=2"));
    eventually(operator_pods, Vec::is_empty);

    let manual = std::fs::read_to_string(repository().join("docs/operations.md")).unwrap();
    let steps = manual.split_once("### Without the operator").unwrap().1.split("```").nth(1).unwrap();
    let script = steps.trim_start_matches("sh").replace("-n retail", &format!("-n {}", ns.name));
    on_node("sh -e").attempt(&script).unwrap();
    callers.iter().for_each(|caller| caller.assert_cut_off(10));

    drop(back);
    ns.wait_for("shop", "Disabled");
    callers.iter().for_each(|caller| caller.assert_cut_off(0));
    probe.assert_restarts(0);
    assert_eq!(lives(&ns.pods("shop")), lives(&pods));
}
