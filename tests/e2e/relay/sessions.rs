use std::collections::HashSet;

use serde_json::json;

use super::{Era, READER, Server, relaying, speaking, start};
use crate::support::eventually;

#[tokio::test]
async fn a_session_belongs_to_its_caller_and_ends_upstream_too() {
    let (server, sidecar) = start(Era::Legacy, json!({"instructions": "Ours."})).await;
    let welcome =
        sidecar.bearer(READER).request("initialize", json!({"protocolVersion": "2025-06-18"})).await;
    let (id, result) = (welcome.headers["mcp-session-id"].to_str().unwrap(), welcome.result());
    assert_eq!(
        (&result["protocolVersion"], &result["instructions"]),
        (&json!("2025-06-18"), &json!("Ours."))
    );
    assert_eq!(result["capabilities"], json!({"tools": {}, "resources": {"subscribe": true}}));
    let upstreams = server.state().sessions.clone();
    assert_eq!((upstreams.len(), upstreams.contains(id)), (1, false));

    let (owner, other) =
        (sidecar.bearer(READER).header("mcp-session-id", id), sidecar.header("mcp-session-id", id));
    assert_eq!(other.request("tools/list", json!({})).await.status, 404);
    assert_eq!((other.send("GET").await.status, other.send("DELETE").await.status), (404, 404));
    assert_eq!(owner.tool_names().await, ["echo", "slow"]);
    assert_eq!(owner.send("DELETE").await.status, 200);
    let has_ended = async || server.state().sessions.is_disjoint(&upstreams).then_some(());
    eventually("the upstream's session to end", has_ended).await;
    assert_eq!(owner.request("tools/list", json!({})).await.status, 404);
    assert_eq!(sidecar.send("GET").await.status, 405);
}

#[tokio::test]
async fn callers_without_a_session_never_share_one_upstream() {
    let (server, sidecar) = start(Era::Legacy, json!({"access": {"public": {"tools": ["echo"]}}})).await;
    let (reader, anonymous) = (sidecar.bearer(READER), sidecar.anonymous());
    for client in [&*sidecar, &reader, &anonymous, &anonymous, &sidecar.modern(json!({}))] {
        client.call("echo", json!({})).await.text();
    }
    let calls = server.seen("tools/call");
    let sessions: Vec<_> = calls.iter().map(|call| call.header("mcp-session-id")).collect();
    assert_eq!((HashSet::<_>::from_iter(&sessions).len(), sessions[0]), (4, sessions[4]));
    assert_ne!(calls[0].message["id"], calls[4].message["id"]);
    // What remains is one for each known caller, and the sidecar's own.
    eventually("anonymous sessions to end", async || (server.state().sessions.len() == 3).then_some(()))
        .await;
}

#[tokio::test]
async fn a_session_outlives_a_restart_an_upgrade_and_a_move_of_the_upstream() {
    let (server, sidecar) = start(Era::Legacy, json!({})).await;
    let client = speaking(&sidecar, Era::Legacy).await;
    client.request("logging/setLevel", json!({"level": "error"})).await.result();
    for era in [Era::Legacy, Era::Modern, Era::Legacy] {
        server.restart();
        server.state().era = era;
        client.call("echo", json!({})).await.text();
        sidecar.modern(json!({})).call("echo", json!({})).await.text();
        let calls = server.seen("tools/call");
        let level = match era {
            Era::Legacy => server.last("logging/setLevel").await.message["params"]["level"].clone(),
            Era::Modern => calls[0].message["params"]["_meta"]["io.modelcontextprotocol/logLevel"].clone(),
        };
        assert_eq!((calls.len(), level), (2, json!("error")));
    }
    let moved = Server::start(Era::Legacy).await;
    sidecar.rewrite(&relaying(&moved, json!({}))).await;
    client.call("echo", json!({})).await.text();
    assert_eq!(moved.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn refuses_to_keep_a_huge_handshake() {
    let (_server, sidecar) = start(Era::Legacy, json!({})).await;
    assert_eq!(sidecar.request("initialize", json!({"capabilities": {"a": vec![0; 501]}})).await.status, 413);
}

#[tokio::test]
async fn a_caller_with_too_many_sessions_loses_its_own_stalest() {
    let (server, sidecar) = start(Era::Legacy, json!({})).await;
    let (other, first) =
        (speaking(&sidecar.bearer(READER), Era::Legacy).await, speaking(&sidecar, Era::Legacy).await);
    for _ in 0..511 {
        sidecar.request("initialize", json!({})).await.result();
    }
    assert_eq!(first.request("ping", json!({})).await.status, 404);
    other.request("ping", json!({})).await.result();
    eventually("its upstream session to end", async || (server.state().sessions.len() == 512).then_some(()))
        .await;
}
