//! Upgrading, uninstalling and reinstalling the chart.

use std::{fs, process::Command};

use serde_json::{Value, json};

use super::*;

pub(super) const CRD: &str = "crd/mcpconnections.mcp.outrigger.dev";

pub(super) fn helm(words: &str) -> Command {
    on_node(&format!("helm --namespace=outrigger {words}"))
}

pub(super) fn install(values: &str) -> Command {
    helm(&format!(
        "upgrade --install --reset-values --force-conflicts --wait outrigger charts/outrigger {values}"
    ))
}

/// Takes the cluster, and waits for the connections of earlier tests, which would compete for turns.
pub(super) fn quiet_namespace() -> Namespace {
    let ns = Namespace::alone();
    eventually(|| on_node("kubectl get mcpc,mcpg --all-namespaces --no-headers").succeed(), String::is_empty);
    ns
}

/// An OTLP endpoint at /cgi-bin/otlp that logs what it is sent.
fn collector() -> [Value; 2] {
    let script = "busybox mkdir /cgi-bin; cat >/cgi-bin/otlp <<'END'
#!/bin/sh
busybox head -c $CONTENT_LENGTH >/proc/1/fd/1; echo >/proc/1/fd/1; printf 'Content-Type: application/json\\r\\n\\r\\n{}'
END
busybox chmod +x /cgi-bin/otlp; exec httpd -f -p 8080";
    let containers =
        json!([{"name": "collector", "image": "localhost/busybox:local", "args": ["-c", script]}]);
    let spec = json!({"template": {"spec": {"containers": containers}}});
    [workload("Deployment", "collector", spec), service("collector", "collector")]
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn an_upgrade_updates_the_crd_and_rolls_one_workload_at_a_time() {
    let ns = quiet_namespace();
    let _restore = Undo(install(""));
    let names = ["a", "b", "c"];
    let shops =
        names.iter().flat_map(|name| [deployment(name, 1), connection(name, target("Deployment", name))]);
    ns.apply(shops.chain([secrets()]).chain(collector()));
    let urls = names.map(|name| ns.serving(name));
    let having = |text: &str| {
        let deployments = ns.list("deployments");
        deployments.iter().filter(|found| found["spec"].to_string().contains(text)).count()
    };

    // An image that cannot be had stops at the first workload's canary.
    ns.patch(CRD, json!({"spec": {"names": {"shortNames": ["mcpc", "outdated"]}}}));
    install("--set=sidecar.image=localhost/outrigger:absent,image.pullPolicy=Never").succeed();
    assert_eq!(ns.get(CRD)["spec"]["names"]["shortNames"], json!(["mcpc"]));
    let standing = |found: &Value| {
        let waits = found["status"]["warnings"].to_string().contains("waiting for its turn");
        format!("{} {waits}", ready(&found["status"])["reason"].as_str().unwrap())
    };
    let standings = || {
        let mut all: Vec<_> = ns.list("mcpc").iter().map(standing).collect();
        all.sort();
        all
    };
    eventually(standings, |all| *all == ["Serving true", "Serving true", "SidecarNotStarting false"]);
    assert_eq!(having("outrigger:absent"), 0);
    assert!(urls.iter().all(|url| call(url, KEY, "product").has_product()));

    let endpoint = format!("http://collector.{}.svc/cgi-bin/otlp", ns.name);
    install(&format!("--set=sidecar.otel.endpoint={endpoint},sidecar.otel.protocol=http/json")).succeed();
    let rolling = |found: &&Value| found["status"]["replicas"] != found["status"]["updatedReplicas"];
    let progress = || {
        assert!(ns.list("deployments").iter().filter(rolling).count() <= 1, "two workloads rolled at once");
        having(&endpoint)
    };
    eventually(progress, |upgraded| *upgraded == names.len());
    ns.settled("a");
    ns.serving("a");
    eventually(|| ns.run("logs deployment/collector"), |spans| spans.contains("mcp.proxy.callTool"));
}

/// Removes a namespace and leaves its contents, as people do with one that is stuck.
fn remove_by_force(ns: &Namespace) {
    let (name, bare) = (&ns.name, object("v1", "Namespace", &ns.name, json!({})));
    ns.send(&format!("replace --raw /api/v1/namespaces/{name}/finalize"), [bare]).unwrap();
    ns.run(&format!("delete namespace {name} --wait=false"));
    // With no finalizer left, the next write removes it.
    ns.run(&format!("label namespace {name} forced=true"));
    assert_mentions(ns.kubectl(&format!("get namespace {name}")).attempt("").unwrap_err(), "NotFound");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn uninstalling_keeps_connections_and_a_packaged_namespaced_install_takes_them_over() {
    let ns = quiet_namespace().with_shop(1, json!({}));
    let _restore = Undo(install(""));
    let (doomed, unwatched) = (ns.sibling(), ns.sibling());
    doomed.apply([connection("shop", json!({})), gateway(json!({"sidecar": {"replicas": 0}}))]);
    doomed.until("mcpg/company", |seen| seen["metadata"]["finalizers"].is_array());
    doomed.wait_for("shop", "SecretNotFound");
    let (url, before) = (ns.serving("shop"), lives(&ns.pods("shop")));
    let stranded = ns.sibling();
    stranded.apply([connection("shop", json!({}))]);
    stranded.wait_for("shop", "SecretNotFound");
    remove_by_force(&stranded);
    // Dropped first, so that the namespace is there to be deleted with its connection.
    let _revive = Undo(on_node(&format!("kubectl create namespace {}", stranded.name)));

    helm("uninstall outrigger --timeout=120s").succeed();
    assert_eq!(operator_kubectl("get leases,roles,rolebindings -o name"), "");
    on_node(&format!("kubectl delete namespace {} --timeout=120s", doomed.name)).succeed();
    assert_eq!(ns.get("mcpc/shop")["metadata"]["finalizers"], Value::Null);
    assert!(call(&url, KEY, "product").has_product());

    let package = tempfile::tempdir().unwrap();
    helm("package charts/outrigger --destination").arg(package.path()).succeed();
    let archive = fs::read_dir(package.path()).unwrap().next().unwrap().unwrap().path();
    let values = format!("--set=watchNamespaces={{{},default}},networkPolicy.enabled=true", ns.name);
    helm(&format!("install --wait {values} outrigger")).arg(archive).succeed();
    let may_read_secrets = |namespace: &Namespace| {
        namespace
            .kubectl("auth can-i get secrets --as=system:serviceaccount:outrigger:outrigger")
            .attempt("")
            .is_ok()
    };
    assert_eq!((may_read_secrets(&ns), may_read_secrets(&unwatched)), (true, false));

    unwatched.apply([connection("shop", json!({}))]);
    ns.edit("shop", json!({"tools": [tool("product", "/products/P001"), tool("added", "/products")]}));
    ns.wait_for("shop", "Serving");
    assert!(call(&url, KEY, "added").has_product());
    assert_eq!(lives(&ns.pods("shop")), before);

    // A gateway in one watched namespace finds its members in another, and none beyond.
    let entries = [&ns.name, &unwatched.name]
        .map(|namespace| json!({"namespace": namespace, "name": "shop", "prefix": namespace}));
    let in_default = |words: &str| on_node(&format!("kubectl --namespace=default {words}"));
    let _remove = Undo(in_default("delete mcpg/company"));
    in_default("apply -f -")
        .attempt(&gateway(json!({"connections": entries, "access": null})).to_string())
        .unwrap();
    ns.edit("shop", consent("default"));
    eventually(
        || in_default("get mcpg/company -o jsonpath={.status.members[*].state}").succeed(),
        |states| states == "Ready NotFound",
    );
    assert_eq!(unwatched.get("mcpc/shop")["status"], json!({"observedGeneration": -1}));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn refuses_a_sidecar_that_would_give_the_application_another_user() {
    let ns = Namespace::alone();
    let _restore = Undo(install(""));
    let _policy = ns.assign_users_by_seccomp();
    ns.apply([secrets(), shop_as("Deployment", "rolling")]);
    let probe = Probe::start(&ns, "rolling");
    ns.apply([connection("rolling", target("Deployment", "rolling"))]);
    assert_mentions(
        ready(&ns.wait_for("rolling", "ApplicationChanged")),
        "securityContext of container shop",
    );
    assert_eq!(ns.get("deployment/rolling")["metadata"]["generation"], 1);

    install("--set=sidecar.seccompProfile=false").succeed();
    ns.serving("rolling");
    assert_eq!(ns.settled("rolling")[0]["spec"]["containers"][0]["securityContext"], Value::Null);
    probe.assert_restarts(0);
}
