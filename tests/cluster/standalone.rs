//! The Deployment of a connection that has no target.

use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn is_spread_and_budgeted_and_runs_where_the_connection_says() {
    let ns = Namespace::new();
    let upstream =
        json!({"url": format!("http://shop.{}.svc/api", ns.name), "tls": {"allowPlaintext": true}});
    let placed = json!({
        "nodeSelector": {"kubernetes.io/hostname": "node"},
        "tolerations": [{"key": "dedicated", "operator": "Equal", "value": "mcp", "effect": "NoSchedule"}],
        "imagePullSecrets": [{"name": "registry"}],
        "priorityClassName": "system-cluster-critical",
    });
    let zones = json!({"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"});
    let marked = json!({"podLabels": {"team": "ai"}, "podAnnotations": {"linkerd.io/inject": "enabled"}});
    let sidecar =
        merged(merged(placed.clone(), marked), json!({"replicas": 2, "topologySpreadConstraints": [zones]}));
    let proxy = connection("proxy", json!({"targetRef": null, "upstream": upstream, "sidecar": sidecar}));
    ns.apply([secrets(), deployment("shop", 1), service("shop", "shop"), proxy]);
    let traffic = Traffic::start(&ns.serving("proxy"), |url| curl_call(url, KEY, "product"));

    let [metadata, pod] = ["metadata", "spec"].map(|part| ns.template("deployment/proxy-mcp")[part].take());
    assert_eq!(merged(pod.clone(), placed), pod);
    assert_eq!(
        [&metadata["labels"]["team"], &metadata["annotations"]["linkerd.io/inject"]],
        ["ai", "enabled"]
    );
    let own = json!({"labelSelector": ns.get("deployment/proxy-mcp")["spec"]["selector"], "matchLabelKeys": ["pod-template-hash"]});
    assert_eq!(pod["topologySpreadConstraints"], json!([merged(zones, own)]));

    // A drain takes one pod, and has to wait for the other.
    ns.until("pdb/proxy-mcp", |budget| budget["status"]["disruptionsAllowed"] == 1);
    let evict = |pod: &Value| {
        let name = pod["metadata"]["name"].as_str().unwrap();
        let words = format!("create --raw=/api/v1/namespaces/{}/pods/{name}/eviction", ns.name);
        ns.send(&words, [object("policy/v1", "Eviction", name, json!({}))])
    };
    // Its replacement cannot be created, so the second eviction does not race it.
    let pods = ns.list("pods --selector=mcp.outrigger.dev/sidecar");
    ns.run("create quota full --hard=pods=1");
    evict(&pods[0]).unwrap();
    assert_mentions(evict(&pods[1]).unwrap_err(), "disruption budget");
    ns.run("delete quota full");

    ns.edit("proxy", json!({"sidecar": null}));
    ns.run("wait --for=delete pdb/proxy-mcp --timeout=120s");
    let is_plain = |seen: &Value| seen["spec"]["template"]["spec"]["tolerations"].is_null();
    let template = ns.until("deployment/proxy-mcp", is_plain)["spec"]["template"].take();
    let pod = &template["spec"];
    assert_eq!(
        json!([
            pod["nodeSelector"],
            pod["imagePullSecrets"],
            pod["priorityClassName"],
            template["metadata"]["labels"]["team"]
        ]),
        json!([{"kubernetes.io/os": "linux"}, null, null, null])
    );
    assert_eq!(pod["topologySpreadConstraints"][0]["topologyKey"], "kubernetes.io/hostname");
    ns.run("rollout status deployment/proxy-mcp --timeout=120s");
    traffic.assert_all(Reply::has_product);

    let beside = connection("shop", json!({"sidecar": {"nodeSelector": {"pool": "a"}}}));
    assert_mentions(ns.send("create --dry-run=server", [beside]).unwrap_err(), "only without targetRef");
}
