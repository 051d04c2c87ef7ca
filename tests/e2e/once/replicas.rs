//! The guard over several processes, with a real Valkey.

use super::*;
use crate::gateway::apart::{gateway_process, member_process};

#[tokio::test]
async fn replicas_share_what_they_know_through_the_store_and_it_holds_no_answer_in_the_clear() {
    let (service, address, folder) = (Refunds::start().await, free_address(), tempfile::tempdir().unwrap());
    let Some(mut store) = valkey(&address, folder.path(), &["--appendonly", "yes"]).await else { return };
    let spec = format!("limits: {{store: {{url: 'redis://{address}'}}}}\n{}", tools("timeout: 500ms"));
    let spec = spec + "  - {name: patient, request: {method: POST, path: /refunds}}";
    let [one, other] =
        [Sidecar::start(&service.server, &spec).await, Sidecar::start(&service.server, &spec).await];
    let refund = async |replica: &Sidecar, order: u8| replica.call("refund", json!({"order": order})).await;

    service.next(Fate::MadeAndFails);
    refund(&one, 1).await.failure();
    assert_held(&refund(&other, 1).await);

    service.next(Fate::Slow);
    refund(&one, 2).await.failure();
    service.release();
    audited(&one, "late_answer").await;
    assert_contains(refund(&other, 2).await.text(), r#""refund":2"#);
    assert_eq!(refund(&one, 2).await.value()["refund"], 3);
    let files = std::fs::read_dir(folder.path().join("appendonlydir")).unwrap();
    let stored = String::from_iter(
        files.map(|it| String::from_utf8_lossy(&std::fs::read(it.unwrap().path()).unwrap()).into_owned()),
    );
    assert!(stored.contains("outrigger:once:") && !stored.contains("card") && !stored.contains("refund"));

    // Without the store, each replica still guards its own writes.
    service.next(Fate::Slow);
    let sent = service.sent();
    let outage = async { (service.has_received(sent + 1).await, store.kill().await, service.release()) };
    tokio::join!(one.call("patient", json!({})), outage).0.text();
    service.next(Fate::MadeAndFails);
    refund(&one, 3).await.failure();
    assert_held(&refund(&one, 3).await);

    // The store comes back with the write that was under way, and is told how that ended.
    let _store = valkey(&address, folder.path(), &["--appendonly", "yes"]).await;
    sleep(Duration::from_secs(4)).await;
    assert_eq!(other.call("patient", json!({})).await.value()["refund"], 6);
}

#[tokio::test]
async fn a_gateway_remembers_the_write_of_a_member_that_was_killed() {
    let service = Refunds::start().await;
    let spec = member("retail/shop", &service.server.url, &tools(CHECK));
    let address = free_address();
    let first = member_process(&spec, &address).await;
    let company = gateway_process(&gateway(""), &[("shop", &format!("http://{address}/mcp"))]).await;
    eventually("the tools", async || company.tools().await.pop()).await;

    service.next(Fate::Slow);
    let kill = async { (service.has_received(1).await, drop(first)) };
    let (lost, _) = tokio::join!(company.call("shop__refund", json!({"order": 7})), kill);
    assert_eq!(lost.outcome()["write"], "unknown");

    let _second = member_process(&spec, &address).await;
    let repeat = async || company.call("shop__refund", json!({"order": 7})).await;
    let held = eventually("the member", async || {
        Some(repeat().await).filter(|it| it.outcome()["write"] != "notSent")
    })
    .await;
    assert_contains(held.failure(), "may still be working on it");
    service.state.lock().made.push(json!({"order": 7}));
    assert_contains(repeat().await.text(), "was made");
    assert_eq!(service.sent(), 1);
}
