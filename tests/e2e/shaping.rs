//! Expressions, output schemas and the limit on results.

#[cfg(target_os = "linux")]
mod runaways;

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn transforms_with_arguments_that_the_upstream_never_sees() {
    let body = r#"[{"id": 12345678901234567890123, "kind": "a\tb", "price": 1.10}, {"id": 2, "kind": "c"}]"#;
    let upstream = Upstream::new(move |_| reply(201, &[("X-Total", "2")], body)).await;
    let spec = r#"
        tools:
          - name: list
            request: {path: /x}
            arguments: [{name: kind, in: none}]
            response: {transform: '[$status, $headers["x-total"], (.[] | select(.kind == $args.kind))]'}"#;
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_eq!(
        sidecar.call("list", json!({"kind": "a\tb"})).await.text(),
        r#"[201,"2",{"id":12345678901234567890123,"kind":"a\tb","price":1.10}]"#
    );
    assert_eq!(upstream.last().line(), "GET /x");
}

#[tokio::test]
async fn gives_each_of_many_calls_its_own_result() {
    let upstream = Upstream::ok().await;
    let spec = "tools: [{name: echo, request: {path: /x}, arguments: [{name: n, in: none}], response: {transform: $args.n}}]";
    let sidecar = &Sidecar::start(&upstream, spec).await;
    let calls = (0..40).map(async |n| {
        let text = format!("{n}\n").repeat(n * 1000 + 1);
        assert!(sidecar.call("echo", json!({"n": text})).await.text() == text, "call {n}");
    });
    futures::future::join_all(calls).await;
}

#[tokio::test]
async fn finds_an_error_inside_a_200() {
    let upstream =
        Upstream::new(|seen| json([r#"{"error":{"code":7}}"#, r#"{"error":null,"n":1}"#][seen.number])).await;
    let spec = "tools: [{name: get, request: {path: /x}, response: {errorWhen: .error, transform: '{n}', pretty: true}}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_contains(sidecar.call("get", json!({})).await.failure(), r#"{"code":7}"#);
    assert_eq!(sidecar.call("get", json!({})).await.text(), "{\n  \"n\": 1\n}");
}

#[tokio::test]
async fn gives_structured_content_that_matches_the_schema() {
    let upstream =
        Upstream::new(|seen| json([r#"{"n":12345678901234567890123}"#, r#"{"n":"x"}"#][seen.number])).await;
    let spec = "tools: [{name: get, request: {path: /x}, outputSchema: {type: object, properties: {n: {type: integer}}}}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_eq!(sidecar.tools().await[0]["outputSchema"]["properties"]["n"]["type"], "integer");

    let good = sidecar.call("get", json!({})).await;
    assert_eq!(good.text(), r#"{"n":12345678901234567890123}"#);
    assert_eq!(good.result()["structuredContent"].to_string(), good.text());

    let bad = sidecar.call("get", json!({})).await;
    assert_contains(bad.failure(), "at /n");
    assert_eq!(bad.result().get("structuredContent"), None);
}

#[tokio::test]
async fn check_names_the_field_of_each_bad_expression() {
    let spec = "
        tools:
          - {name: a, request: {path: /x}, response: {transform: lenght, errorWhen: env.HOME}}
          - {name: b, request: {method: POST, path: /x, body: '{a: $arg}'}}
          - {name: c, request: {path: /x}, pagination: {type: cursor, next: '.['}}
        resources:
          - {name: d, uri: 'd://d', request: {path: /x}, response: {transform: halt}}";
    let (code, stdout, stderr) = run("check", manifest("http://127.0.0.1:1", spec), &[]).await;
    assert_eq!(code, 1);
    for problem in [
        "spec.tools[0].response.transform: unknown function `lenght/0`",
        "spec.tools[0].response.errorWhen: `env` is not available",
        "spec.tools[1].request.body: unknown variable `$arg`",
        "spec.tools[2].pagination.next: expected closing bracket",
        "spec.resources[0].response.transform: `halt` is not available",
    ] {
        assert_contains(format!("{stdout}{stderr}"), problem);
    }
}

#[tokio::test]
async fn limits_the_result_and_not_what_it_was_made_from() {
    let upstream = Upstream::new(|_| json(json!(vec!["é"; 100_000]))).await;
    let spec = "
        limits: {resultBytes: 2000}
        tools:
          - {name: all, request: {path: /x}}
          - {name: count, request: {path: /x}, response: {transform: length}}";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let cut = sidecar.call("all", json!({})).await.text();
    assert!(cut.starts_with(r#"["é","#) && cut.len() < 2200, "{cut}");
    assert_contains(cut, "the first 399 of 100000 records, to fit in 2000 bytes. Narrow the call");
    assert_eq!(sidecar.call("count", json!({})).await.text(), "100000");
}
