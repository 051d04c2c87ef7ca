//! From `kubectl apply` to a call, and back to the original workload.

use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn serves_the_example_to_another_pod_and_restores_its_workload() {
    let ns = Namespace::new();
    ns.run(&format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", ns.name));
    ns.run("apply --filename=examples/shop/workload.yaml");
    let original = ns.template("deployment/shop");

    ns.run("apply --filename=examples/shop/connection.yaml");
    ns.run("wait --for=condition=Ready mcpc/shop --timeout=120s");
    let endpoint = format!("http://shop-mcp.{}.svc/mcp", ns.name);
    let table = ns.run("get mcpc --no-headers");
    assert_eq!(table.split_whitespace().take(4).collect::<Vec<_>>(), ["shop", "active", "5", &endpoint]);
    eventually(
        || ns.run("events --for=mcpconnection/shop"),
        |events| events.contains("serving generation 1"),
    );

    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let script = format!(
        "set -e; for body in '{list}' '{}'; do wget -qO- --header 'Content-Type: application/json' \
         --header 'Authorization: Bearer example-reader-key' --post-data \"$body\" {endpoint}; done",
        call_body("list_orders")
    );
    let output = ns.run_in_pod(json!({}), json!([]), &script);
    assert_mentions(&output, "get_product");
    assert_mentions(&output, "O1001");

    ns.run("delete mcpc/shop");
    assert_eq!(ns.template("deployment/shop"), original);
    assert_eq!(ns.run("get service/shop-mcp configmap/shop-mcp --ignore-not-found"), "");
    assert!(!ns.run("get deployment/shop --show-managed-fields -o json").contains("outrigger-shop"));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn joins_stateful_sets_and_daemon_sets() {
    let ns = Namespace::new();
    let kinds = [("StatefulSet", "set"), ("DaemonSet", "daemon")];
    ns.apply(kinds.map(|(kind, name)| workload(kind, name, json!({}))).into_iter().chain([secrets()]));
    let templates = || kinds.map(|(kind, name)| ns.template(&format!("{kind}/{name}")));
    let originals = templates();

    ns.apply(kinds.map(|(kind, name)| connection(name, target(kind, name))));
    for (_, name) in kinds {
        ns.serving(name);
    }
    ns.run("delete mcpc --all");
    assert_eq!(templates(), originals);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn runs_a_deployment_of_its_own_without_a_target() {
    let ns = Namespace::new();
    let upstream =
        json!({"url": format!("http://shop.{}.svc/api", ns.name), "tls": {"allowPlaintext": true}});
    let spec = json!({"targetRef": null, "upstream": upstream});
    ns.apply([secrets(), deployment("shop", 1), service("shop", "shop"), connection("proxy", spec)]);
    ns.serving("proxy");
    assert_eq!(ns.get("deployment/shop")["metadata"]["generation"], 1);

    ns.edit("proxy", json!({"sidecar": {"replicas": 2, "port": 9000}}));
    ns.until("mcpc/proxy", |seen| seen["status"]["pods"] == json!({"current": 2, "total": 2}));
    ns.serving("proxy");

    ns.edit("proxy", json!({"targetRef": {"kind": "Deployment", "name": "shop"}, "sidecar": null}));
    ns.serving("proxy");
    assert_eq!(ns.run("get deployment/proxy-mcp --ignore-not-found"), "");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn reports_what_is_missing_and_heals_with_no_restart() {
    let ns = Namespace::new();
    ns.apply([connection("shop", json!({}))]);
    let status = ns.wait_for("shop", "SecretNotFound");
    assert_eq!(status["phase"], "error");
    assert_mentions(ready(&status), "Secret shop");
    assert_eq!(condition(&status, "SidecarReady")["reason"], "TargetNotFound");

    ns.apply([deployment("shop", 1), secret("shop", json!({"agent": KEY}))]);
    assert_mentions(ready(&ns.wait_for("shop", "KeyNotFound")), "key token");
    let before = lives(&ns.settled("shop"));
    ns.apply([secrets()]);
    ns.serving("shop");
    assert_eq!(lives(&ns.pods("shop")), before);
    assert_mentions(ns.run("events --types=Warning --for=mcpconnection/shop"), "SecretNotFound");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_application_is_ready_while_the_upstream_fails() {
    let ns = Namespace::new();
    let dead = json!({"upstream": {"url": "http://127.0.0.1:8081/api"}});
    ns.apply([secrets(), deployment("shop", 1), connection("shop", dead)]);
    let status = ns.wait_for("shop", "UpstreamUnreachable");
    assert_eq!(condition(&status, "SidecarReady")["status"], "True");
    let before = lives(&ns.settled("shop"));

    ns.apply([connection("shop", json!({}))]);
    ns.serving("shop");
    assert_eq!(lives(&ns.pods("shop")), before);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_spec_that_was_never_valid_touches_nothing() {
    let ns = Namespace::new();
    ns.apply([deployment("shop", 0), connection("shop", broken_tools())]);
    assert_mentions(ready(&ns.wait_for("shop", "InvalidSpec")), "spec.tools[0].response.transform");
    ns.run("delete mcpc/shop");
    assert_eq!(ns.get("deployment/shop")["metadata"]["generation"], 1);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn joins_a_root_pod_without_its_user_or_its_api_token() {
    let ns = Namespace::new();
    let as_root = json!({"template": {"spec": {"securityContext": {"runAsUser": 0}}}});
    ns.apply([secrets(), workload("Deployment", "shop", as_root), connection("shop", json!({}))]);
    ns.serving("shop");

    let pod = ns.settled("shop").remove(0);
    let has_token = |list: &str| pod["spec"][list][0]["volumeMounts"].to_string().contains("kube-api-access");
    assert_eq!((has_token("containers"), has_token("initContainers")), (true, false));
    assert_eq!(pod["spec"]["initContainers"][0]["securityContext"]["runAsUser"], 65532);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_application_answers_every_request_while_the_sidecar_comes_and_goes() {
    let ns = Namespace::new();
    // What any service needs in order to roll with no failed request.
    let mut shop = deployment("shop", 2);
    let pod = &mut shop["spec"]["template"]["spec"];
    pod["terminationGracePeriodSeconds"] = 6.into();
    pod["containers"][0]["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 5}}});
    ns.apply([secrets(), shop, service("shop", "shop")]);
    ns.settled("shop");
    let url = format!("http://{}/health", ns.service_ip("shop"));
    eventually(|| reply(&mut curl(&url)), |reply| reply.status == 200);

    let traffic = Traffic::start(&url, curl);
    ns.apply([connection("shop", json!({}))]);
    ns.serving("shop");
    ns.run("delete mcpc/shop");
    assert!(ns.settled("shop").iter().all(|pod| pod["spec"]["initContainers"] == Value::Null));
    traffic.assert_all(|reply| reply.status == 200);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn reaches_an_application_that_listens_only_on_its_pods_address() {
    let ns = Namespace::new();
    let mut shop = deployment("shop", 1);
    let container = &mut shop["spec"]["template"]["spec"]["containers"][0];
    container["args"][2] = "$(ADDRESS):8080".into();
    let address = json!({"name": "ADDRESS", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}});
    container["env"].as_array_mut().unwrap().push(address);
    ns.apply([secrets(), shop, connection("shop", json!({}))]);
    ns.wait_for("shop", "UpstreamUnreachable");

    ns.edit("shop", json!({"upstream": {"url": "http://$(POD_IP):8080/api"}}));
    ns.serving("shop");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn flux_waits_for_a_new_connection_and_not_for_a_disabled_one() {
    let ns = Namespace::new();
    let created = ns.send("create --output=json", [connection("shop", json!({"enabled": false}))]).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&created).unwrap()["status"], json!({"observedGeneration": -1}));
    assert_eq!(ready(&ns.wait_for("shop", "Disabled"))["status"], "True");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn long_and_odd_names_work() {
    let ns = Namespace::new();
    let (name, workload) = (format!("3d.{}", "n".repeat(250)), "w".repeat(70));
    ns.apply([secrets(), deployment(&workload, 1), connection(&name, target("deployment", &workload))]);
    ns.serving(&name);
    eventually(|| ns.run("events"), |events| events.contains("serving generation 1"));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn only_a_connection_with_sessions_gets_affinity() {
    let ns = Namespace::new();
    let confirmed = json!({"tools": [merged(tool("product", "/products/P001"), json!({"confirm": true}))]});
    ns.apply([secrets(), deployment("shop", 0)]);
    for (spec, affinity) in [(json!({}), "None"), (confirmed, "ClientIP"), (json!({}), "None")] {
        ns.apply([connection("shop", spec)]);
        ns.wait_for("shop", "ScaledToZero");
        assert_eq!(ns.get("service/shop-mcp")["spec"]["sessionAffinity"], affinity);
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_malformed_connection_stalls_no_other() {
    let ns = Namespace::new();
    let deep = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    let with = |fields| json!({"tools": [merged(tool("product", "/products"), fields)]});
    let malformed = [
        ("deep", with(json!({"meta": deep})), "nested"),
        ("reserved", with(json!({"meta": {"$serde_json::private::RawValue": "{"}})), "is reserved"),
        ("large", json!({"instructions": "x".repeat(950_000)}), "900 KiB"),
        ("overflow", json!({"limits": {"resultBytes": 1u64 << 40}}), "spec.limits.resultBytes"),
        ("misnamed", target("Deployment", "../pods"), "spec.targetRef.name"),
    ];
    ns.send("create", malformed.iter().map(|(name, spec, _)| connection(name, spec.clone()))).unwrap();
    ns.apply([secrets(), deployment("shop", 0), connection("shop", json!({}))]);

    ns.wait_for("shop", "ScaledToZero");
    for (name, _, cause) in malformed {
        eventually(
            || ns.run(&format!("get mcpc/{name} -o jsonpath={{.status}}")),
            |status| status.contains(cause),
        );
        assert_mentions(plugin(&format!("status -n {}", ns.name)).succeed(), cause);
    }
    ns.run("delete mcpc --all --timeout=120s");
}
