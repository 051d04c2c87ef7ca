//! Edits reach running pods. Each check follows `Ready` at once, since that is what it promises.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_each(pods: &[Value], key: &str, tool: &str, holds: impl Fn(&Reply) -> bool) {
    for pod in pods {
        let reply = call(&pod_url(pod), key, tool);
        assert!(holds(&reply), "{reply:?}");
    }
}

#[track_caller]
fn await_each(pods: &[Value], key: &str, holds: impl Fn(&Reply) -> bool) {
    for pod in pods {
        eventually(|| call(&pod_url(pod), key, "product"), &holds);
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn edits_and_rotations_reach_every_pod_with_no_restart_or_failed_call() {
    let ns = Namespace::new().with_shop(2, json!({}));
    let pods = ns.pods("shop");
    let traffic = Traffic::start(&ns.serving("shop"), |url| curl_call(url, KEY, "product"));

    ns.edit("shop", json!({"tools": [tool("product", "/products/P001"), tool("added", "/products")]}));
    let status = ns.wait_for("shop", "Serving");
    assert_eq!((&status["tools"], &status["pods"]), (&json!(2), &json!({"current": 2, "total": 2})));
    assert_each(&pods, KEY, "added", Reply::has_product);

    ns.patch("secret/shop", json!({"stringData": {"guest": "first-key-of-the-guest\n"}}));
    ns.edit("shop", json!({"access": {"clients": [client("agent"), client("guest")]}}));
    ns.wait_for("shop", "Serving");
    assert_each(&pods, "first-key-of-the-guest", "product", Reply::has_product);

    ns.patch("secret/shop", json!({"stringData": {"guest": "second-key-of-the-guest"}}));
    await_each(&pods, "second-key-of-the-guest", Reply::has_product);
    assert_each(&pods, "first-key-of-the-guest", "product", |reply| reply.status == 401);

    ns.edit("shop", json!({"access": {"clients": [client("agent")]}}));
    ns.wait_for("shop", "Serving");
    assert_each(&pods, "second-key-of-the-guest", "product", |reply| reply.status == 401);

    traffic.assert_all(Reply::has_product);
    assert_eq!(lives(&ns.pods("shop")), lives(&pods));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_rotated_upstream_token_is_used() {
    let ns = Namespace::new().with_shop(1, json!({}));
    let pods = ns.pods("shop");
    ns.patch("secret/shop", json!({"stringData": {"token": "one-that-the-shop-refuses"}}));
    await_each(&pods, KEY, |reply| reply.status == 200 && reply.body.contains("401"));
    ns.patch("secret/shop", json!({"stringData": {"token": TOKEN}}));
    await_each(&pods, KEY, Reply::has_product);

    ns.run("delete secret/shop");
    await_each(&pods, KEY, |reply| matches!(reply.status, 401 | 503));
    assert_eq!(lives(&ns.pods("shop")), lives(&pods));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_disabled_connection_answers_503_with_no_restart() {
    let ns = Namespace::new().with_shop(1, json!({}));
    let pods = ns.pods("shop");
    ns.edit("shop", json!({"enabled": false}));
    assert_eq!(ns.wait_for("shop", "Disabled")["phase"], "inactive");
    assert_each(&pods, KEY, "product", |reply| reply.status == 503);

    ns.edit("shop", json!({"enabled": true}));
    ns.wait_for("shop", "Serving");
    assert_each(&pods, KEY, "product", Reply::has_product);
    assert_eq!(lives(&ns.pods("shop")), lives(&pods));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn an_invalid_edit_keeps_the_last_good_tools_but_not_a_revoked_key() {
    let ns = Namespace::new().with_shop(1, json!({}));
    ns.edit("shop", broken_tools());
    let status = ns.wait_for("shop", "InvalidSpec");
    assert_eq!(status["phase"], "error");
    assert_mentions(ready(&status), "spec.tools[0].response.transform");

    ns.run("delete configmap/shop-mcp");
    ns.run("scale deployment/shop --replicas=2");
    let pods = ns.settled("shop");
    ns.until("mcpc/shop", |seen| seen["status"]["pods"]["current"] == 2);
    assert_each(&pods, KEY, "product", Reply::has_product);

    ns.edit("shop", json!({"access": null}));
    await_each(&pods, KEY, |reply| reply.status == 401);
    ns.send("apply", [connection("shop", json!({}))]).unwrap();
    ns.serving("shop");
}
