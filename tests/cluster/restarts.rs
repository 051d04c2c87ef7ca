//! Pods restart only when they must, and not all at once.

use serde_json::{Value, json};

use crate::support::*;

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn clients_come_and_go_with_no_restart_and_deletions_take_turns() {
    let ns = Namespace::new();
    let probes = ns.probed_shops(|_| {});
    let originals = ns.shops("/spec/template");
    let guest = json!({"name": "guest", "apiKeyRef": {"name": "guests", "key": "key"}, "tools": ["*"]});
    ns.apply([secret("guests", json!({"key": "key-of-the-guest"}))]);
    ns.connect_shops(json!({"access": {"clients": [client("agent"), guest]}}));
    let urls = STRATEGIES.map(|(_, name)| ns.serving(name));
    ns.shops_settled();
    let generations = ns.shops("/metadata/generation");
    let statuses = |key| urls.each_ref().map(|url| call(url, key, "product").status);
    assert_eq!(statuses("key-of-the-guest"), [200; 3]);

    let robot = json!({"name": "robot", "apiKeySha256": sha256("key-of-the-robot"), "tools": ["*"]});
    ns.edit_shops(json!({"access": {"clients": [client("agent"), robot]}}), "Serving");
    assert_eq!((statuses("key-of-the-robot"), statuses("key-of-the-guest")), ([200; 3], [401; 3]));
    ns.edit_shops(json!({"access": {"clients": [client("agent")]}}), "Serving");
    assert_eq!(statuses("key-of-the-robot"), [401; 3]);
    assert_eq!(ns.shops("/metadata/generation"), generations);
    probes.iter().for_each(|probe| probe.assert_restarts(1));

    ns.run("delete mcpc --all --wait=false");
    let is_rolling = |shop: &&Value| !is_rolled_out(shop);
    let with_sidecar = || {
        let shops = ns.list("deployments,statefulsets");
        assert!(shops.iter().filter(is_rolling).count() <= 1, "two workloads restart at once: {shops:#?}");
        shops.iter().filter(|shop| !sidecars(shop).is_empty()).count()
    };
    for left in [2, 1, 0] {
        eventually(with_sidecar, |count| *count <= left);
    }
    assert_eq!(ns.shops("/spec/template"), originals);
    ns.shops_settled();
    probes.iter().for_each(|probe| probe.assert_restarts(2));
}
