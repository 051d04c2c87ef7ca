//! Who gets in, and where secrets do not go.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_pod_calls_with_its_service_account_token_for_this_audience_only() {
    let agent = json!({"name": "agent", "serviceAccount": {"name": "agent"}, "tools": ["*"]});
    let ns = Namespace::new().with_shop(1, json!({"access": {"clients": [agent]}}));
    ns.run("create serviceaccount agent");
    let audience = |name| format!("mcp.outrigger.dev/{}/{name}", ns.name);
    let token = |name| json!({"serviceAccountToken": {"path": name, "audience": audience(name)}});
    let tokens =
        json!({"sources": [token("shop"), token("helpdesk"), {"serviceAccountToken": {"path": "api"}}]});
    let script = format!(
        "call() {{ wget -qO- --header 'Content-Type: application/json' --post-data '{}' \
           --header \"Authorization: Bearer $(cat /tokens/$1)\" http://shop-mcp/mcp 2>&1; }}
         call shop || exit; echo; call helpdesk; call api; true",
        call_body("product")
    );
    let pod = json!({"serviceAccountName": "agent", "volumes": [{"name": "tokens", "projected": tokens}]});
    let output = ns.run_in_pod(pod, json!([{"name": "tokens", "mountPath": "/tokens"}]), &script);
    assert_mentions(&output, "P001");
    assert_eq!(output.matches("401 Unauthorized").count(), 2, "{output}");

    let stranger = ns.run(&format!("create token default --audience={}", audience("shop")));
    let refused = call(&pod_url(&ns.pods("shop")[0]), stranger.trim(), "product");
    assert!(matches!(refused.status, 401 | 403), "{refused:?}");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn serves_tls_on_port_443_and_follows_a_renewal() {
    let (ns, files) = (Namespace::new(), tempfile::tempdir().unwrap());
    let host = format!("shop-mcp.{}.svc", ns.name);
    let (certificate, key) = (files.path().join("tls.crt"), files.path().join("tls.key"));
    let issue = || {
        let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=shop";
        let mut openssl = on_node(&format!("{request} -addext subjectAltName=DNS:{host}"));
        openssl.arg("-out").arg(&certificate).arg("-keyout").arg(&key).succeed();
        let read = |path| fs::read_to_string(path).unwrap();
        ns.apply([secret("tls", json!({"tls.crt": read(&certificate), "tls.key": read(&key)}))]);
    };
    issue();
    ns.apply([
        secrets(),
        deployment("shop", 1),
        connection("shop", json!({"sidecar": {"tls": {"secretRef": {"name": "tls"}}}})),
    ]);
    let endpoint = format!("https://{host}/mcp");
    assert_eq!(ns.wait_for("shop", "Serving")["endpoint"], endpoint);

    let resolve = format!("{host}:443:{}", ns.service_ip("shop-mcp"));
    let trusting_the_latest = || {
        reply(
            curl_call(&endpoint, KEY, "product").args(["--resolve", &resolve, "--cacert"]).arg(&certificate),
        )
    };
    eventually(trusting_the_latest, Reply::has_product);
    let before = lives(&ns.settled("shop"));
    issue();
    eventually(trusting_the_latest, Reply::has_product);
    assert_eq!(lives(&ns.pods("shop")), before);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn planted_credentials_appear_nowhere_not_even_in_etcd() {
    let ns = Namespace::new();
    let planted =
        ["planted-upstream-token", "planted-client-key", "planted-signature", "planted-not-a-certificate"];
    let [token, key, signature, ca] = planted;
    let mut shop = deployment("shop", 1);
    shop["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "API_TOKEN", "valueFrom": {"secretKeyRef": {"name": "shop", "key": "token"}}}]);
    let headers = json!([{"name": "X-Signature", "secretRef": {"name": "shop", "key": "signature"}}]);
    let values = json!({"token": token, "agent": key, "signature": signature, "ca": ca});
    ns.apply([secret("shop", values), shop, connection("shop", json!({"upstream": {"headers": headers}}))]);
    ns.wait_for("shop", "Serving");
    let pod = ns.settled("shop").remove(0);

    let replies = [(key, "product"), (key, "unknown"), (token, "product")]
        .map(|(key, tool)| call(&pod_url(&pod), key, tool));
    assert!(replies[0].has_product() && replies[2].status == 401, "{replies:?}");
    // An error about a Secret's value is the likeliest place to quote it.
    let tls = json!({"caRef": {"name": "shop", "key": "ca"}});
    ns.edit("shop", json!({"upstream": {"url": "https://127.0.0.1:8080/api", "tls": tls}}));
    ns.wait_for("shop", "RejectedBySidecar");

    let admin = |path| reply(&mut curl(&pod_url(&pod).replace("8765/mcp", path))).body;
    let etcd = on_node("env ETCDCTL_API=3 etcdctl get --prefix /registry/").succeed();
    let encrypted = format!("/registry/secrets/{}/shop\nk8s:enc:aesgcm:", ns.name);
    let operator_logs = "kubectl -n outrigger logs --selector=app.kubernetes.io/component=operator --tail=-1";
    // Each place comes with something that it must hold, so that an empty one cannot pass.
    for (text, witness) in [
        (format!("{replies:?}"), "P001"),
        (ns.run("get mcpc -o json"), "RejectedBySidecar"),
        (ns.run("get events -o json"), "serving generation 1"),
        (ns.run("get configmaps -o json"), "X-Signature"),
        (ns.run("get deployments,pods,services -o json"), "outrigger-shop"),
        (ns.run("logs deployment/shop --container=outrigger-shop"), "product"),
        (on_node(operator_logs).succeed(), &ns.name),
        (admin("8766/metrics"), "connection_proxy_requests_total"),
        (admin("8766/status"), "no certificate"),
        (etcd, &encrypted),
    ] {
        assert!(text.contains(witness), "{witness:?} is missing");
        for form in planted.iter().flat_map(|value| [value.to_string(), BASE64_STANDARD.encode(value)]) {
            assert!(!text.contains(&form), "{form} is beside {witness:?}");
        }
    }
}
