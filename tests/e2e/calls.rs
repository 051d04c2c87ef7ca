//! A tool call, from the client's request to the upstream's bytes and back.

use serde_json::{Value, json};

use crate::support::*;

const GET: &str = "tools: [{name: get, request: {path: /x}}]";

#[tokio::test]
async fn sends_each_argument_to_its_place() {
    let upstream = Upstream::ok().await;
    let spec = format!(
        "
        upstream: {{url: '{}/api/'}}
        tools:
          - name: update
            request: {{method: POST, path: '/orders/{{id}}'}}
            arguments:
              - {{name: id}}
              - {{name: notify, in: query, type: boolean}}
              - {{name: unset, in: query}}
              - {{name: reason, in: header, as: X-Reason}}
              - {{name: region, in: cookie}}
              - {{name: total, type: integer}}
              - {{name: serial, type: number}}",
        upstream.url
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    let arguments = r#"{"id":"a/b é","notify":true,"unset":null,"reason":"late","region":"eu; admin=1",
        "total":2.1e7,"serial":12345678901234567890123.25}"#;
    sidecar.call("update", arguments.parse().unwrap()).await.text();

    let seen = upstream.last();
    assert_eq!(seen.line(), "POST /api/orders/a%2Fb%20%C3%A9?notify=true");
    assert_eq!(seen.header("x-reason"), Some("late"));
    assert_eq!(seen.header("cookie"), Some("region=eu%3B%20admin=1"));
    assert_eq!(seen.header("content-type"), Some("application/json"));
    assert_eq!(seen.text(), r#"{"total":21000000,"serial":12345678901234567890123.25}"#);
}

#[tokio::test]
async fn shows_each_method_with_its_effect() {
    let upstream = Upstream::new(|_| reply(204, &[], "")).await;
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"];
    let tools = methods
        .map(|it| json!({"name": it, "description": "Does it.", "request": {"method": it, "path": "/x"}}));
    let sidecar = Sidecar::start(&upstream, &json!({"tools": tools}).to_string()).await;
    let shown = |tool: &Value| {
        let hints = &tool["annotations"];
        format!(
            "{} {} {}",
            tool["description"].as_str().unwrap(),
            hints["readOnlyHint"],
            hints["destructiveHint"]
        )
    };
    let write = "MODIFIES: Does it. false false";
    let overwrite = "MODIFIES: Does it. false true";
    let expected = ["Does it. true false", write, overwrite, overwrite, "IRREVERSIBLE: Does it. false true"];
    assert_eq!(sidecar.tools().await.iter().map(shown).collect::<Vec<_>>(), expected);
    for method in methods {
        assert_contains(sidecar.call(method, json!({})).await.text(), "204");
        assert_eq!(upstream.last().method, method);
    }
    assert_eq!(upstream.seen()[1].header("content-length"), Some("0"));
    let opened = upstream.connections();
    sidecar.call("GET", json!({})).await.text();
    assert_eq!(upstream.connections(), opened, "a read takes a pooled connection");
}

#[tokio::test]
async fn keeps_numbers_and_key_order() {
    let upstream = Upstream::new(|_| json(r#"{ "z": 12345678901234567890123, "a": [1.10, 1e400] }"#)).await;
    let text = Sidecar::start(&upstream, GET).await.call("get", json!({})).await.text();
    assert_eq!(text, r#"{"z":12345678901234567890123,"a":[1.10,1e400]}"#);
}

#[tokio::test]
async fn sends_nothing_for_bad_arguments_or_an_unknown_tool() {
    let upstream = Upstream::ok().await;
    let spec =
        "tools: [{name: get, request: {path: '/x/{id}'}, arguments: [{name: id}, {name: n, type: integer}]}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_contains(
        sidecar.call("get", json!({"id": "a", "n": "5x"})).await.failure(),
        r#"n: the value is not of type "integer""#,
    );
    assert_contains(sidecar.call("get", json!({"id": ".."})).await.failure(), "id: goes in the path");
    assert_contains(sidecar.request("tools/call", json!({"name": "get"})).await.failure(), "id: is required");
    assert_eq!(sidecar.call("other", json!({})).await.refusal(), (200, -32602));
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn an_upstream_error_is_a_result_with_a_bounded_body() {
    let upstream = Upstream::new(|_| reply(500, &[], format!("out of stock{}", "!".repeat(100_000)))).await;
    let failure = Sidecar::start(&upstream, GET).await.call("get", json!({})).await.failure();
    assert!(failure.contains("500") && failure.contains("out of stock") && failure.len() < 5000, "{failure}");
}

#[tokio::test]
async fn a_refused_connection_is_a_result() {
    let (url, _socket) = closed_port();
    let sidecar = Sidecar::serve(&manifest(&url, GET)).await;
    assert_contains(sidecar.call("get", json!({})).await.failure(), "cannot connect");
    assert_eq!(sidecar.status().await["upstream"]["reachable"], false);
}

#[tokio::test]
async fn a_tool_may_have_its_own_timeout() {
    let upstream = Upstream::slow(|_| std::future::pending()).await;
    let spec = "
        upstream: {timeout: 200ms}
        tools: [{name: get, request: {path: /x}}, {name: put, request: {method: PUT, path: /x}, timeout: 100ms}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_contains(sidecar.call("get", json!({})).await.failure(), "timed out after 200ms");
    assert_contains(
        sidecar.call("put", json!({})).await.failure(),
        "timed out after 100ms.\nThe change may have been made",
    );
}

#[tokio::test]
async fn a_cancelled_call_drops_its_upstream_request() {
    let upstream = Upstream::slow(|_| std::future::pending()).await;
    let sidecar = Sidecar::start(&upstream, GET).await;
    let upstream = &upstream;
    let closed = |count| {
        eventually("the upstream request to end", async move || {
            (upstream.closed_connections() == count).then_some(())
        })
    };

    tokio::select! {
        answer = sidecar.call("get", json!({})) => panic!("{answer:?}"),
        () = upstream.received(1) => {}
    }
    closed(1).await;

    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let (answer, _) = tokio::join!(sidecar.call("get", json!({})), async {
        upstream.received(2).await;
        sidecar.post(cancel).await
    });
    assert_eq!(answer.refusal(), (200, -32800));
    closed(2).await;
    assert!(sidecar.audit(2).await.iter().all(|line| line["outcome"] == "cancelled"));
}

#[tokio::test]
async fn serves_every_revision_at_both_paths() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, &format!("{{instructions: The shop., {GET}}}")).await;
    let named =
        sidecar.at(&format!("{}/api/retail/mcp/shop", sidecar.origin)).header("host", "shop-mcp.retail.svc");
    for revision in ["2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let answer =
            named.header("accept", "application/json, text/event-stream").request("initialize", hello).await;
        assert_eq!(
            (&answer.result()["protocolVersion"], &answer.result()["instructions"]),
            (&json!(revision), &json!("The shop."))
        );
        assert!(!answer.headers.contains_key("mcp-session-id"), "any replica must be able to answer");
        named.header("mcp-protocol-version", revision).call("get", json!({})).await.text();
    }
    let modern = named.modern(json!({}));
    assert_contains(modern.request("server/discover", json!({})).await.body, "2026-07-28");
    assert_eq!(modern.call("get", json!({})).await.text(), r#"{"ok":true}"#);
    for path in ["/api/retail/mcp/other", "/api/other/mcp/shop", "/api/retail/mcp/shop/more", "/"] {
        assert_eq!(
            sidecar.at(&format!("{}{path}", sidecar.origin)).call("get", json!({})).await.status,
            404,
            "{path}"
        );
    }
}

#[tokio::test]
async fn finishes_calls_in_flight_when_told_to_stop() {
    let (release, released) = tokio::sync::watch::channel(false);
    let upstream = Upstream::slow(move |_| {
        let mut released = released.clone();
        async move { json(released.wait_for(|released| *released).await.is_ok()) }
    })
    .await;
    let mut sidecar = Sidecar::start(&upstream, GET).await;
    let (answer, ()) = tokio::join!(sidecar.call("get", json!({})), async {
        upstream.received(1).await;
        sidecar.terminate();
        sidecar.logs("draining").await;
        release.send_replace(true);
    });
    assert_eq!(answer.text(), "true");
    assert!(sidecar.exited().await.success());
    assert_eq!(sidecar.audit(1).await[0]["outcome"], "success");
}

#[tokio::test]
async fn holds_a_request_to_the_rules_of_its_revision() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, GET).await;
    let meta = |version: &str| json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
    let routed = |version, name| {
        sidecar
            .header("mcp-protocol-version", version)
            .header("mcp-method", "tools/call")
            .header("mcp-name", name)
    };
    for (client, meta, expected) in [
        (routed("2026-07-28", "other"), meta("2026-07-28"), (400, -32020)),
        ((*sidecar).clone(), meta("2026-07-28"), (400, -32020)),
        (routed("2026-07-28", "get"), meta("2025-11-25"), (400, -32020)),
        (routed("2026-07-28", "get"), json!({}), (400, -32602)),
        (routed("1999-01-01", "get"), json!({}), (400, -32022)),
    ] {
        let answer = client.request("tools/call", json!({"name": "get", "_meta": meta})).await;
        assert_eq!(answer.refusal(), expected, "{meta}");
    }
    assert_eq!(sidecar.request("acme/reindex", json!({})).await.refusal(), (200, -32601));
    assert_eq!(sidecar.modern(json!({})).request("ping", json!({})).await.refusal(), (404, -32601));
    assert_eq!(sidecar.request("tools/call", json!({"name": 7})).await.refusal(), (200, -32602));
    assert_eq!(upstream.seen().len(), 0);
}
