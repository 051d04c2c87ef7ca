//! The OData example and the manual's OData recipe, in front of a real service on SAP's CAP.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::{ODATA, manual::recipe, serve};
use crate::support::*;

#[tokio::test]
async fn reads_pages_and_writes_an_odata_service() {
    let Some(node) = real_program("cds-node") else { return };
    let (home, modules) =
        (tempfile::tempdir().unwrap(), node.ancestors().nth(2).unwrap().join("node_modules"));
    std::fs::write(home.path().join("depot.cjs"), include_str!("depot.cjs")).unwrap();
    let mut command = Command::new(&node);
    command.arg("depot.cjs").env("NODE_PATH", modules).env("CDS_REQUIRES_AUTH_KIND", "dummy");
    let mut process = command
        .current_dir(&home)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let address = loop {
        let line = lines.next_line().await.unwrap().expect("the service ended before it listened");
        if let Some(address) = line.strip_prefix("Listening on ") {
            break address.to_owned();
        }
    };

    pages(&address).await;
    writes(&address).await;
    follows_the_recipe(&address).await;
}

async fn end_sessions(address: &str) {
    assert_eq!(http("DELETE", &format!("http://{address}/sessions"), &[], "").await.status, 200);
}

async fn pages(address: &str) {
    let (_sidecar, agent) = serve(ODATA, 4004, address).await;
    let all = agent.call("list_customers", json!({})).await.value();
    let o_hara = json!({"id": "O'HARA", "name": "O'Hara & Sons", "city": "L'Aquila"});
    assert_eq!((all.as_array().unwrap().len(), &all[44]), (45, &o_hara));
    assert_eq!(agent.call("list_customers", json!({"search": "'Hara & S"})).await.value(), json!([o_hara]));
    let injected = json!({"search": "x') or contains(name,'Customer"});
    assert_eq!(agent.call("list_customers", injected).await.value(), json!([]));

    let unpaged =
        ODATA.replace("pagination: {type: link, items: .value}", "").replace("\"map(", "\".value | map(");
    let (_sidecar, agent) = serve(&unpaged, 4004, address).await;
    assert_contains(agent.call("list_customers", json!({})).await.text(), "call again with from=20, or");
    let last = agent.call("list_customers", json!({"from": "40"})).await;
    assert_eq!((last.value().as_array().unwrap().len(), last.outcome()), (5, Value::Null));
}

async fn writes(address: &str) {
    let (_sidecar, agent) = serve(ODATA, 4004, address).await;
    let (id, new) = ("D'OR/1", json!({"id": "D'OR/1", "name": "D'Or", "city": "Liège"}));
    assert_eq!(agent.call("add_customer", new.clone()).await.value(), new);
    assert_contains(agent.call("add_customer", json!({"id": "X", "name": " "})).await.failure(), "400");
    let version = async || agent.call("get_customer", json!({"id": id})).await.value()["version"].take();

    let change = json!({"id": id, "version": version().await, "city": "Gent"});
    end_sessions(address).await;
    assert_eq!(agent.call("change_customer", change.clone()).await.value()["city"], "Gent");
    let stale = agent.call("change_customer", change).await;
    assert_contains(stale.failure(), "412");
    assert_eq!(stale.outcome()["write"], "notSent");

    let deleted = agent.call("delete_customer", json!({"id": id, "version": version().await})).await;
    assert_eq!(deleted.outcome(), json!({"write": "made"}));
    assert_contains(agent.call("get_customer", json!({"id": id})).await.failure(), "404");
}

async fn follows_the_recipe(address: &str) {
    let spec = recipe("OData with SAP's CSRF token").replace("127.0.0.1:4004", address);
    let with = |password| manifest("", &(spec.clone() + &secret("erp", &[("password", password)])));
    let sidecar = Sidecar::serve(&with("example-odata-password")).await;
    let found = sidecar.call("find_customers", json!({"city": "Bonn"})).await.value();
    assert_eq!(found.as_array().unwrap().len(), 44);

    end_sessions(address).await;
    let added = sidecar.call("add_customer", json!({"ID": "N1", "name": "Nord"})).await;
    assert_eq!((&added.value()["name"], added.outcome()), (&json!("Nord"), json!({"write": "made"})));

    let sidecar = Sidecar::serve(&with("wrong-password")).await;
    assert_contains(sidecar.call("add_customer", json!({"ID": "N2", "name": "No"})).await.failure(), "401");
}
