use serde_json::json;

use super::{ERAS, Era, Server, relaying, settled_status, speaking, start};
use crate::support::{Sidecar, Upstream, assert_contains, eventually, manifest, reply};

#[tokio::test]
async fn never_passes_the_upstreams_refusal_off_as_its_own() {
    let (server, sidecar) = start(Era::Legacy, json!({"upstream": {"retries": 0}})).await;
    let client = speaking(&sidecar, Era::Legacy).await;
    client.call("echo", json!({})).await.text();
    for status in [401, 403, 404, 429, 500] {
        server.state().outage = Some(status);
        let (call, list) =
            (client.call("echo", json!({})).await, client.request("tools/list", json!({})).await);
        assert_contains(call.failure(), &status.to_string());
        assert_eq!((call.status, list.refusal()), (200, (200, -32603)));
        assert!(!call.headers.contains_key("www-authenticate"));
    }
    server.state().outage = None;
    client.call("echo", json!({})).await.text();
}

#[tokio::test]
async fn times_a_call_out_and_tells_the_upstream() {
    for era in ERAS {
        let (server, sidecar) = start(era, json!({"mcp": {"overrides": {"slow": {"timeout": "2s"}}}})).await;
        assert_contains(
            sidecar.call("slow", json!({})).await.failure(),
            "timed out after 2s.\nThe change may have been made",
        );
        let call = server.last("tools/call").await;
        eventually("the stream to close", async || (!call.is_open()).then_some(())).await;
        if era == Era::Legacy {
            assert_eq!(
                server.last("notifications/cancelled").await.message["params"]["requestId"],
                call.message["id"]
            );
        }
    }
}

#[tokio::test]
async fn does_not_repeat_a_call_whose_stream_broke_or_overflowed() {
    let (server, sidecar) = start(Era::Modern, json!({"limits": {"responseBytes": 1000}})).await;
    let breaks = async {
        server.last("tools/call").await;
        server.restart();
    };
    assert_contains(
        tokio::join!(sidecar.call("slow", json!({})), breaks).0.failure(),
        "ended before the answer",
    );
    let overflows = async { server.last("tools/call").await.finish(json!({"big": "x".repeat(1000)})) };
    assert_contains(
        tokio::join!(sidecar.call("slow", json!({})), overflows).0.failure(),
        "limit of 1000 bytes",
    );
    assert_eq!(server.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn never_runs_a_call_twice_whatever_the_upstream_says_after_it() {
    for era in ERAS {
        for (status, ends_sessions) in [(400, false), (404, false), (400, true)] {
            let (server, sidecar) = start(era, json!({})).await;
            let client = speaking(&sidecar, Era::Legacy).await;
            server.state().after_a_call = Some((status, ends_sessions));
            client.call("echo", json!({})).await.failure();
            assert_eq!(server.seen("tools/call").len(), 1, "{era:?} {status}");
            server.state().after_a_call = None;
            client.call("echo", json!({})).await.text();
        }
    }
}

#[tokio::test]
async fn opens_the_circuit_on_a_failing_upstream() {
    let breaker = json!({"circuitBreaker": {"failures": 1, "cooldown": "1h"}});
    let (server, sidecar) = start(Era::Modern, json!({"upstream": breaker})).await;
    sidecar.call("echo", json!({})).await.text();
    server.state().outage = Some(500);
    assert_contains(sidecar.call("echo", json!({})).await.failure(), "500");
    assert_contains(sidecar.call("echo", json!({})).await.failure(), "left alone");
}

#[tokio::test]
async fn waits_for_an_upstream_that_is_not_up_yet() {
    let server = Server::start(Era::Legacy).await;
    server.state().outage = Some(401);
    let sidecar = Sidecar::serve(&relaying(&server, json!({}))).await;
    assert_contains(sidecar.call("echo", json!({})).await.failure(), "nothing was sent");
    let status = sidecar.status().await;
    assert_contains(status["waiting"].to_string(), "401");
    assert_eq!(status["upstream"]["reachable"], false);

    server.state().outage = None;
    sidecar.call("echo", json!({})).await.text();
    assert_eq!(settled_status(&sidecar).await["tools"], 4);
}

#[tokio::test]
async fn says_so_when_the_upstream_is_no_mcp_server() {
    for (body, why) in
        [("<html>", "check upstream.url"), ("{}", "neither a result nor an error"), ("", "ended")]
    {
        let upstream = Upstream::new(move |_| reply(200, &[], body)).await;
        let sidecar = Sidecar::serve(&manifest(&upstream.url, "upstream: {protocol: MCP}")).await;
        assert_contains(sidecar.request("initialize", json!({})).await.json()["error"].to_string(), why);
    }
}
