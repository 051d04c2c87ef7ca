use serde_json::{Value, json};

use super::{ERAS, Era, READER, TOKEN, relaying, server::notification, speaking, start};
use crate::support::{Client, Events, assert_contains, eventually};

const UPDATED: &str = "notifications/resources/updated";

fn updated(uri: &str) -> Value {
    notification("resources/updated", json!({"uri": uri}))
}

fn both_sides() -> impl Iterator<Item = (Era, Era)> {
    ERAS.into_iter().flat_map(|client| ERAS.map(|upstream| (client, upstream)))
}

/// A stream on which the client hears of `doc://menu`, of `doc://pay` if it may, and of the tools.
async fn subscribed(client: &Client, era: Era) -> Events {
    let (client, uris) = (speaking(client, era).await, ["doc://menu", "doc://pay"]);
    if era == Era::Legacy {
        let events = client.listen().await;
        for uri in uris {
            client.request("resources/subscribe", json!({"uri": uri})).await;
        }
        return events;
    }
    let filter = json!({"notifications": {"toolsListChanged": true, "resourceSubscriptions": uris}});
    let mut events = client.stream("subscriptions/listen", filter).await;
    let first = events.next().await.unwrap();
    assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(first["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    events
}

async fn slow_call(client: &Client) -> Events {
    let mut events = client.stream("tools/call", json!({"name": "slow"})).await;
    assert_eq!(events.next().await.unwrap()["method"], "notifications/progress");
    events
}

#[tokio::test]
async fn passes_each_event_on_redacted_before_the_next_exists() {
    for (era, upstream) in both_sides() {
        let (server, sidecar) = start(upstream, json!({})).await;
        let mut events = slow_call(&speaking(&sidecar, era).await).await;
        let call = server.last("tools/call").await;
        call.send(notification("progress", json!({"message": TOKEN})));
        assert_eq!(events.next().await.unwrap()["params"]["message"], "[redacted]");
        call.finish(json!({"content": []}));
        assert_eq!(events.next().await.unwrap()["id"], 1);
        assert_eq!(events.next().await, None);
    }
}

#[tokio::test]
async fn cancels_by_notification_or_by_hanging_up() {
    for (era, upstream) in both_sides() {
        let (server, sidecar) = start(upstream, json!({})).await;
        let client = speaking(&sidecar, era).await;
        let events = slow_call(&client).await;
        match era {
            Era::Legacy => drop(client.post(notification("cancelled", json!({"requestId": 1}))).await),
            Era::Modern => drop(events),
        }
        let call = server.last("tools/call").await;
        eventually("the stream to close", async || (!call.is_open()).then_some(())).await;
        if upstream == Era::Legacy {
            assert_eq!(
                server.last("notifications/cancelled").await.message["params"]["requestId"],
                call.message["id"]
            );
        }
        assert_eq!(sidecar.audit(1).await[0]["outcome"], "cancelled");
    }
}

#[tokio::test]
async fn carries_a_legacy_upstreams_question_or_says_that_it_cannot() {
    let question = json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": {}});
    let (server, sidecar) = start(Era::Legacy, json!({"upstream": {"maxConcurrent": 1}})).await;
    let client = speaking(&sidecar, Era::Legacy).await;
    let mut events = slow_call(&client).await;
    server.last("tools/call").await.send(question.clone());
    assert_eq!(events.next().await.as_ref(), Some(&question));
    let answer = json!({"jsonrpc": "2.0", "id": "q", "result": {"action": "accept"}});
    assert_eq!(client.post(&answer).await.status, 202);
    client.post(json!({"jsonrpc": "2.0", "id": "never asked", "result": {}})).await;
    assert_eq!(server.last("POST").await.message, answer);

    server.restart();
    let _events = slow_call(&speaking(&sidecar, Era::Modern).await).await;
    server.last("tools/call").await.send(question);
    assert_contains(server.last("POST").await.message["error"].to_string(), "cannot be asked");
}

#[tokio::test]
async fn tells_of_granted_resources_only_and_again_after_a_restart() {
    for (era, upstream) in both_sides() {
        let (server, sidecar) = start(upstream, json!({})).await;
        let mut events = subscribed(&sidecar.bearer(READER), era).await;
        for _ in ["before", "after"] {
            let asked = server
                .last(if upstream == Era::Legacy { "resources/subscribe" } else { "subscriptions/listen" })
                .await;
            assert!(!asked.message.to_string().contains("pay"), "{}", asked.message);
            drop(asked);
            server.broadcast(1, updated("doc://pay")).await;
            server.broadcast(1, updated("doc://menu")).await;
            let update =
                eventually("an update", async || events.next().await.filter(|it| it["method"] == UPDATED));
            assert_eq!(update.await["params"]["uri"], "doc://menu");
            server.restart();
        }
    }
}

#[tokio::test]
async fn tells_when_the_upstream_or_the_manifest_changes_the_tools() {
    for (era, upstream) in both_sides() {
        let (server, sidecar) = start(upstream, json!({})).await;
        let mut events = subscribed(&sidecar, era).await;
        sidecar.call("echo", json!({})).await.text();
        server.state().tools[0]["inputSchema"] = json!({"required": ["other"]});
        server.broadcast(1, notification("tools/list_changed", json!({}))).await;
        assert_eq!(events.next().await.unwrap()["method"], "notifications/tools/list_changed");
        assert_contains(sidecar.call("echo", json!({})).await.failure(), "other");
        sidecar.rewrite(&relaying(&server, json!({"mcp": {"exclude": ["wipe"]}}))).await;
        assert_eq!(events.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
}

#[tokio::test]
async fn ends_streams_when_their_caller_is_shut_out() {
    for (era, edit) in
        [(Era::Legacy, json!({"access": {"clients": []}})), (Era::Modern, json!({"enabled": false}))]
    {
        let (server, sidecar) = start(era, json!({})).await;
        let (mut news, mut call) =
            (subscribed(&sidecar, era).await, slow_call(&speaking(&sidecar, era).await).await);
        sidecar.rewrite(&relaying(&server, edit)).await;
        assert_eq!(call.next().await.unwrap()["error"]["code"], -32000);
        while let Some(last) = news.next().await {
            assert_eq!(last["result"]["resultType"], "complete");
        }
        server.broadcast(0, Value::Null).await;
    }
}

#[tokio::test]
async fn a_drain_ends_subscriptions_and_lets_calls_finish() {
    let (server, mut sidecar) = start(Era::Legacy, json!({})).await;
    let mut news = subscribed(&sidecar, Era::Legacy).await;
    let mut call = slow_call(&speaking(&sidecar, Era::Legacy).await).await;
    sidecar.terminate();
    assert_eq!(news.next().await, None);
    server.last("tools/call").await.finish(json!({"content": []}));
    assert_eq!(call.next().await.unwrap()["result"], json!({"content": []}));
    assert!(sidecar.exited().await.success());
}
