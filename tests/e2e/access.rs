//! API keys, grants, public tools, origins and rates, on the wire.

use serde_json::json;

use crate::support::*;

const TOOLS: &str = "
tools:
  - {name: list_orders, request: {path: /orders}}
  - {name: refund, request: {method: POST, path: /refund}}
  - {name: hours, request: {path: /hours}}";

async fn shop(upstream: &Upstream, rest: &str) -> Sidecar {
    let keys = secret("keys", &[("reader", "reader-key\n"), ("other", "other-key"), ("blank", "\n")]);
    Sidecar::start(upstream, &format!("{TOOLS}\n{rest}{keys}")).await
}

const READER: &str = "{name: reader, apiKeyRef: {name: keys, key: reader}, tools: ['list_*']}";

#[tokio::test]
async fn challenges_a_caller_with_no_or_a_wrong_credential() {
    let upstream = Upstream::ok().await;
    let sidecar = shop(&upstream, &format!("access: {{clients: [{READER}]}}")).await;
    let anonymous = sidecar.anonymous();
    for stranger in [
        anonymous.clone(),
        anonymous.bearer("reader-ke"),
        anonymous.bearer("reader-key2"),
        anonymous.header("authorization", "Bearer"),
        anonymous.header("authorization", "Basic reader-key"),
    ] {
        let answer = stranger.request("tools/list", json!({})).await;
        let metadata = format!("{}/mcp/.well-known/oauth-protected-resource", sidecar.origin);
        assert_eq!(answer.status, 401);
        assert_eq!(
            answer.headers["www-authenticate"],
            format!(r#"Bearer realm="mcp",resource_metadata="{metadata}""#)
        );
    }
    anonymous.header("authorization", "bearer reader-key").call("list_orders", json!({})).await.text();
    assert_eq!(upstream.seen().len(), 1);
}

#[tokio::test]
async fn is_closed_without_access_or_with_a_blank_key() {
    let upstream = Upstream::ok().await;
    let blank = "access: {clients: [{name: b, apiKeyRef: {name: keys, key: blank}, tools: ['*']}]}";
    for access in ["access: {}", blank] {
        let spec = format!("{TOOLS}\n{access}{}", secret("keys", &[("blank", "\n")]));
        let sidecar = Sidecar::serve(&manifest(&upstream.url, &spec)).await;
        for caller in [sidecar.anonymous(), sidecar.bearer(""), sidecar.bearer(KEY)] {
            assert_eq!(caller.call("hours", json!({})).await.status, 401);
        }
    }
}

#[tokio::test]
async fn lists_and_calls_only_what_is_granted() {
    let upstream = Upstream::ok().await;
    let sidecar = shop(&upstream, &format!("access: {{clients: [{READER}]}}")).await;
    let reader = sidecar.bearer("reader-key");
    assert_eq!(reader.tool_names().await, ["list_orders"]);
    let refused = reader.call("refund", json!({})).await;
    assert_eq!((refused.refusal(), &refused.json()["id"]), ((403, -32000), &json!(1)));
    assert_eq!(reader.modern(json!({})).call("refund", json!({})).await.status, 403);
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn decides_on_the_body_however_it_is_dressed() {
    let upstream = Upstream::ok().await;
    let sidecar = shop(&upstream, &format!("access: {{clients: [{READER}]}}")).await;
    let reader =
        sidecar.bearer("reader-key").header("mcp-name", "list_orders").header("mcp-method", "tools/list");
    let call = |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":1,{rest}}}"#);
    for (body, status) in [
        (call(r#""method":"tools/call","params":{"name":"refund"}"#), 403),
        (call(r#""method":"tools\/call","params":{"n\u0061me":"r\u0065fund"}"#), 403),
        (call(r#""method":"tools/call","params":{"name":"list_orders","name":"refund"}"#), 400),
        (call(r#""method":"tools/list","method":"tools/call","params":{"name":"refund"}"#), 400),
        (call(r#""method":"tools/call","params":["refund"]"#), 400),
        (format!("[{}]", call(r#""method":"tools/call","params":{"name":"refund"}"#)), 400),
    ] {
        assert_eq!(reader.post(&body).await.refusal().0, status, "{body}");
    }
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn an_anonymous_client_gets_just_the_public_tools() {
    let upstream = Upstream::ok().await;
    let spec = "
        tools:
          - {name: granted, request: {path: /x}}
          - {name: studio, request: {path: /x}, meta: {mcp.studio: {public_tool: true}}}
          - {name: mesh, request: {path: /x}, meta: {mcp.mesh: {public_tool: true}}}
          - {name: private, request: {path: /x}, meta: {mcp.studio: {public_tool: 'true'}}}
        access: {public: {tools: [granted]}}";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let anonymous = sidecar.anonymous().initialized(json!({})).await;
    assert_eq!(anonymous.tool_names().await, ["granted", "studio", "mesh"]);
    assert_eq!(anonymous.tools().await[1]["_meta"], json!({"mcp.studio": {"public_tool": true}}));
    anonymous.call("mesh", json!({})).await.text();
    for tool in ["private", "absent"] {
        assert_eq!(anonymous.call(tool, json!({})).await.status, 401);
    }
    assert_eq!(sidecar.bearer("wrong").call("granted", json!({})).await.status, 401);
}

#[tokio::test]
async fn refuses_foreign_origins_and_gives_cors_to_listed_ones() {
    let upstream = Upstream::ok().await;
    let sidecar =
        shop(&upstream, "access: {public: {tools: [hours]}, allowedOrigins: ['https://app.example']}").await;
    let from = |origin: &str| sidecar.anonymous().header("origin", origin);
    for foreign in [
        from("https://evil.example"),
        from("null"),
        from("http://evil.example").header("host", "evil.example"),
    ] {
        let answer = foreign.call("hours", json!({})).await;
        assert_eq!(answer.refusal(), (403, -32000));
        assert!(!answer.headers.contains_key("access-control-allow-origin"));
    }
    let page = from("https://app.example");
    let preflight = page.header("access-control-request-headers", "authorization").send("OPTIONS").await;
    assert_eq!(
        (preflight.status, preflight.headers["access-control-allow-headers"].to_str().unwrap()),
        (204, "authorization")
    );
    for answer in [preflight, page.call("hours", json!({})).await, page.call("refund", json!({})).await] {
        assert_eq!(answer.headers["access-control-allow-origin"], "https://app.example");
    }
    assert_eq!(upstream.seen().len(), 1);
}

#[tokio::test]
async fn limits_each_caller_and_the_connection() {
    let upstream = Upstream::ok().await;
    let rest = format!(
        "access: {{clients: [{READER}, {{name: other, apiKeyRef: {{name: keys, key: other}}, tools: ['*']}}]}}\n\
         limits: {{perCaller: {{requests: 2, per: 2h}}, connection: {{requests: 3, per: 3h}}}}"
    );
    let sidecar = shop(&upstream, &rest).await;
    let mut answers = Vec::new();
    for key in ["reader-key", "reader-key", "reader-key", "other-key", "other-key"] {
        answers.push(sidecar.bearer(key).call("list_orders", json!({})).await);
    }
    assert_eq!(answers.iter().map(|answer| answer.status).collect::<Vec<_>>(), [200, 200, 429, 200, 429]);
    let wait: u64 = answers[2].headers["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((3500..=3600).contains(&wait), "{wait}");

    sidecar.rewrite(&std::fs::read_to_string(&sidecar.file).unwrap()).await;
    assert_eq!(
        sidecar.bearer("reader-key").call("list_orders", json!({})).await.status,
        429,
        "a reload is no refill"
    );
}
