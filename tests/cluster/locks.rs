//! A document changes under a running connection, first with no lock and then with one.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn document(operations: &[&str]) -> Value {
    let paths =
        operations.iter().map(|name| (format!("/products/{name}"), json!({"get": {"operationId": name}})));
    let text = json!({"openapi": "3.0.3", "paths": Value::from_iter(paths)}).to_string();
    object("v1", "ConfigMap", "api", json!({"data": {"api.json": text}}))
}

/// Runs `outrigger lock` on these objects, and applies what it prints.
fn lock(ns: &Namespace, objects: [&Value; 2]) {
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_outrigger-operator")).with_file_name("outrigger");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, objects.map(Value::to_string).join("\n---\n")).unwrap();
    let lock = Command::new(program).args(["lock", "-f"]).arg(file.path()).succeed();
    ns.kubectl("apply -f -").attempt(&lock).unwrap();
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_change_is_an_event_and_a_lock_holds_it_back() {
    let ns = Namespace::new();
    let spec = json!({"openapi": {"configMapRef": {"name": "api", "key": "api.json"}}});
    let shop = connection("shop", spec);
    ns.apply([secrets(), document(&["P001"]), deployment("shop", 1), shop.clone()]);
    ns.wait_for("shop", "Serving");
    ns.settled("shop");

    let changes = || ns.list("events --field-selector=reason=ToolsChanged");
    assert_eq!(changes().len(), 0);
    ns.apply([document(&["P001", "P002"])]);
    let events = eventually(changes, |all| !all.is_empty());
    assert_mentions(&events[0]["message"], "have changed; new: P002");

    lock(&ns, [&shop, &document(&["P001", "P002"])]);
    ns.edit("shop", json!({"lockRef": {"name": "shop-lock", "key": "tools"}}));
    assert_eq!(ns.wait_for("shop", "Serving")["tools"], 3);
    let pods = ns.settled("shop");
    assert_eq!(changes().len(), 1);

    let upgraded = document(&["P001", "P002", "P003"]);
    ns.apply([upgraded.clone()]);
    let warned =
        |it: &Value| it["status"]["warnings"].to_string().contains("P003: withheld, since it is new");
    assert_eq!(ns.until("mcpc/shop", warned)["status"]["tools"], 3);
    let url = ns.serving("shop");
    assert_mentions(call(&url, KEY, "P003").body, "-32602");

    lock(&ns, [&shop, &upgraded]);
    ns.until("mcpc/shop", |it| it["status"]["tools"] == 4 && !warned(it));
    assert_mentions(call(&url, KEY, "P003").body, "P003");
    assert_eq!(lives(&ns.pods("shop")), lives(&pods));
}
