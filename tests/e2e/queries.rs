//! `run_query`: what it lists, whom its calls act as, and what it says when it fails.

mod commands;
mod exports;
mod limits;
mod outlines;
mod pages;
mod rules;

use serde_json::{Value, json};

use crate::{
    gateway::{file, gateway, member},
    support::*,
};

const SHOP: &str = "
query: true
tools:
  - {name: orders, request: {path: /orders}}
  - {name: user, request: {path: '/users/{id}'}, arguments: [{name: id, type: integer, required: true}]}
  - {name: checked, request: {path: /orders}, confirm: true}
  - {name: cancel, request: {method: POST, path: /cancel}}
";

async fn shop() -> Upstream {
    Upstream::new(|seen| match seen.target.as_str() {
        "/orders" => json(json!([{"id": 1, "user": 7, "total": 5}, {"id": 2, "user": 8, "total": 6.5}])),
        "/users/7" => json(json!({"name": "Ada", "token": seen.header("authorization")})),
        "/users/8" => json(json!({"name": "Bob"})),
        _ => reply(404, &[], ""),
    })
    .await
}

async fn query(client: &Client, program: &str) -> Answer {
    client.call("run_query", json!({"jq": program})).await
}

#[tokio::test]
async fn joins_tools_and_audits_each_call_under_one_request_id() {
    let upstream = shop().await;
    let sidecar = Sidecar::start(&upstream, SHOP).await;
    let answer =
        query(&sidecar, r#"[records("orders") | {total, by: call("user"; {id: .user}).name}]"#).await;
    assert_eq!(answer.value(), json!([{"total": 5, "by": "Ada"}, {"total": 6.5, "by": "Bob"}]));

    let id = answer.headers["x-request-id"].to_str().unwrap();
    let lines = sidecar.audit(4).await;
    let lines = Vec::from_iter(lines.iter().map(|it| json!([it["tool"], it["outcome"], it["request_id"]])));
    assert_eq!(lines, ["user", "user", "orders", "run_query"].map(|tool| json!([tool, "success", id])));
    assert!(upstream.seen().iter().all(|seen| seen.header("x-request-id") == Some(id)));
}

#[tokio::test]
async fn joins_the_members_of_a_gateway_and_hides_their_own_query_tools() {
    let upstream = shop().await;
    let (shop, people) =
        (member("retail/shop", &upstream.url, SHOP), member("people/hr", &upstream.url, SHOP));
    let sidecar = Sidecar::serve(&file(&[&gateway("query: true"), &shop, &people])).await;
    let tools = sidecar.tool_names().await;
    assert_eq!(Vec::from_iter(tools.iter().filter(|name| name.contains("query"))), ["run_query"]);
    let program = r#"[records("shop__orders") | call("hr__user"; {id: .user}).name] | join(" and ")"#;
    assert_eq!(query(&sidecar, program).await.text(), "Ada and Bob");
    assert_eq!(query(&sidecar.modern(json!({})), program).await.text(), "Ada and Bob");
    assert_contains(query(&sidecar, r#"call("shop__run_query"; {jq: "1"})"#).await.failure(), "unknown tool");
    assert_contains(query(&sidecar, r#"call("shop__cancel")"#).await.failure(), "changes data");
    assert_contains(query(&sidecar, r#"call("shop__checked")"#).await.failure(), "confirmation");
}

#[tokio::test]
async fn is_listed_only_with_the_setting_and_for_callers_who_have_a_tool() {
    let upstream = shop().await;
    let without = Sidecar::start(&upstream, &SHOP.replace("query: true", "")).await;
    assert!(!without.tool_names().await.contains(&"run_query".into()));
    assert_eq!(query(&without, "1").await.refusal(), (200, -32602));

    let all = clients(&[("ada", "x"), ("bob", "y")]);
    let all = all.replace("tools: ['*'], resources: ['*'], x", "tools: [user]");
    let all = all.replace("tools: ['*'], resources: ['*'], y", "resources: ['*']");
    let sidecar = Sidecar::start(&upstream, &format!("{SHOP}access: {{clients: {all}}}")).await;
    let (ada, bob) = (sidecar.bearer("ada"), sidecar.bearer("bob"));
    assert_eq!(
        (ada.tool_names().await, bob.tool_names().await),
        (vec!["user".into(), "run_query".into()], vec![])
    );
    assert_eq!(query(&bob, "1").await.status, 403);
    assert_eq!(query(&sidecar.anonymous(), "1").await.status, 401);
    assert_contains(query(&ada, r#"[records("orders")]"#).await.failure(), "not granted the tool orders");
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn calls_only_reads_and_sees_no_credential() {
    let upstream = shop().await;
    let auth = "upstream: {auth: {bearer: {secretRef: {name: up, key: token}}}}";
    let spec = format!("{SHOP}{auth}{}", secret("up", &[("token", "hush-0123456789")]));
    let sidecar = Sidecar::start(&upstream, &spec).await;
    for (program, words) in [
        (r#"call("cancel")"#, "changes data"),
        (r#"[records("cancel")]"#, "changes data"),
        (r#"call("checked")"#, "confirmation"),
        (r#"call("run_query"; {jq: "1"})"#, "cannot run another"),
        ("$secrets", "not valid"),
        ("$cookies", "not valid"),
        ("$caller", "not valid"),
    ] {
        assert_contains(query(&sidecar, program).await.failure(), words);
    }
    assert!(upstream.seen().is_empty());
    let spelt = query(&sidecar, r#"call("user"; {id: 7}).token | ascii_upcase"#).await.text();
    assert!(spelt.contains("[REDACTED]") && !spelt.contains("HUSH"), "{spelt}");
    let spelt = query(&sidecar, r#"records("user"; {id: 7}; .token) | ascii_upcase"#).await.text();
    assert!(spelt.contains("[REDACTED]") && !spelt.contains("HUSH"), "{spelt}");
}

#[tokio::test]
async fn a_failed_call_fails_the_query_unless_it_is_caught() {
    let upstream = shop().await;
    let sidecar = Sidecar::start(&upstream, SHOP).await;
    let failure = query(&sidecar, r#"[7, 9] | map(call("user"; {id: .}).name)"#).await;
    assert_contains(failure.failure(), "404");
    assert_eq!(failure.outcome()["cause"], "query");
    let caught = query(&sidecar, r#"[7, 9] | map(try call("user"; {id: .}).name catch null)"#).await;
    assert_eq!(caught.value(), json!(["Ada", Value::Null]));
}

#[tokio::test]
async fn says_where_the_program_failed_and_which_fields_there_are() {
    let upstream = shop().await;
    let sidecar = Sidecar::start(&upstream, SHOP).await;
    let failure = query(&sidecar, "[records(\"orders\")\n | .user.name]").await.failure();
    for words in [".user.name", "line 2", "{id,user,total}"] {
        assert_contains(&failure, words);
    }
    let misspelt = query(&sidecar, r#"[records("orders") | .amount] | add"#).await.text();
    assert!(misspelt.starts_with("null\nThe query never found .amount"), "{misspelt}");
}

#[tokio::test]
async fn each_call_counts_against_the_rate_limit() {
    let upstream = shop().await;
    let spec = format!("{SHOP}limits: {{perCaller: {{requests: 4, per: 1h}}}}");
    let sidecar = Sidecar::start(&upstream, &spec).await;
    assert_contains(query(&sidecar, r#"[range(9) | call("orders")]"#).await.failure(), "rate limit");
    assert_eq!(upstream.seen().len(), 3);
}

#[tokio::test]
async fn a_caller_cannot_claim_to_be_a_gateway_that_takes_whole_results() {
    let upstream = Upstream::new(|_| json(json!(vec![1; 1000]))).await;
    let spec = "limits: {resultBytes: 300}\ntools: [{name: get, request: {path: /x}}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let params = json!({"name": "get", "_meta": {"mcp.outrigger.dev/audience": "query"}});
    assert_contains(sidecar.request("tools/call", params).await.text(), "was cut");
}

#[tokio::test]
async fn describe_tool_gives_the_fields_of_the_answer() {
    let user = json!({"properties": {"login": {"type": "string"}}});
    let list = json!({"type": "array", "items": {"properties": {"id": {"type": "integer"}, "user": user}}});
    let get = json!({"operationId": "list", "responses": {"200": {"content": {"application/json": {"schema": list}}}}});
    let document = json!({"openapi": "3.0.3", "paths": {"/list": {"get": get}}});
    let upstream = Upstream::new(move |_| json(&document)).await;
    let own = Sidecar::start(&upstream, "openapi: {path: /doc, discovery: search}").await;
    let shop = member("retail/shop", &upstream.url, "openapi: {path: /doc}");
    let behind = Sidecar::serve(&file(&[&gateway("discovery: search"), &shop])).await;
    for (sidecar, name) in [(own, "list"), (behind, "shop__list")] {
        let described = sidecar.call("describe_tool", json!({"name": name})).await.value();
        assert_eq!(described["answer"], "[{id,user:{login}}]");
        let several = sidecar.call("describe_tool", json!({"name": format!("{name}, {name}")})).await;
        assert_eq!(several.value(), json!([described, described]));
        assert_contains(
            sidecar.call("describe_tool", json!({"name": format!("{name},x")})).await.failure(),
            "\"x\"",
        );
    }
}
