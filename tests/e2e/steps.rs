//! Computed arguments, and tools of several steps.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::support::*;

const RENAME: &str = r#"
audit: {arguments: true}
tools:
  - name: rename
    confirm: true
    arguments: [{name: email, required: true}, {name: name}]
    steps:
      - name: found
        request: {path: /customers}
        arguments: [{name: email}]
        response: {errorWhen: "length != 1", transform: '.[0] + {etag: $headers.etag}'}
      - name: saved
        request: {method: PATCH, path: "/customers/{id}"}
        arguments:
          - {name: id, value: $steps.found.id}
          - {name: If-Match, in: header, value: $steps.found.etag}
          - {name: name, value: $args.name}
          - {name: source, value: '"agent"'}
    response: {transform: "{was: $steps.found.name, name}"}"#;

fn lines(upstream: &Upstream) -> Vec<String> {
    upstream.seen().iter().map(Seen::line).collect()
}

#[tokio::test]
async fn looks_up_and_then_acts_as_one_call() {
    let upstream = Upstream::new(|seen| match seen.target.as_str() {
        "/customers?email=a%40b" => reply(
            200,
            &[("content-type", "application/json"), ("etag", "\"7\"")],
            r#"[{"id":"x/1","name":"Al"}]"#,
        ),
        "/customers?email=nobody" => json("[]"),
        _ => json(seen.text()),
    })
    .await;
    let asking = Sidecar::start(&upstream, RENAME).await;
    assert_contains(asking.call("rename", json!({"email": "a@b"})).await.failure(), "cannot ask");
    assert_eq!(upstream.seen().len(), 0);

    let sidecar = Sidecar::start(&upstream, &RENAME.replace("confirm: true", "")).await;
    let renamed = sidecar.call("rename", json!({"email": "a@b", "name": "Bo"})).await.text();
    assert_eq!(renamed, r#"{"was":"Al","name":"Bo"}"#);
    assert_eq!(lines(&upstream), ["GET /customers?email=a%40b", "PATCH /customers/x%2F1"]);
    assert_eq!(upstream.last().header("if-match"), Some("\"7\""));
    sidecar.call("rename", json!({"email": "a@b"})).await.text();
    assert_eq!(upstream.last().text(), r#"{"source":"agent"}"#, "an absent argument clears nothing");

    let failure = sidecar.call("rename", json!({"email": "nobody"})).await.failure();
    assert!(failure.starts_with("Step found failed. No step had written before it."), "{failure}");
    assert_eq!((upstream.seen().len(), sidecar.audit(3).await.len()), (5, 3));
}

#[tokio::test]
async fn a_failure_names_the_writes_that_were_made_and_repeats_none() {
    let upstream =
        Upstream::new(|seen| reply(if seen.target == "/lines/3" { 503 } else { 204 }, &[], "")).await;
    let spec = "tools:
      - name: order
        arguments: [{name: lines, type: array}]
        steps:
          - {name: order, request: {method: POST, path: /orders}}
          - {name: gift, when: 'false', request: {method: POST, path: /gifts}}
          - name: lines
            forEach: $args.lines[]
            when: $item != 2
            request: {method: PUT, path: '/lines/{n}'}
            arguments: [{name: n, value: $item}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let failure = sidecar.call("order", json!({"lines": [1, 2, 3, 4]})).await.failure();
    assert!(failure.starts_with("Step lines failed. On item 3 of 4: The upstream answered 503"), "{failure}");
    assert_contains(&failure, "nothing was undone: order, lines (for item 1 of 4).");
    assert_contains(&failure, "Step lines wrote nothing for item 2 of 4.");
    assert_contains(failure, "Step gift was skipped");
    assert_eq!(lines(&upstream), ["POST /orders", "PUT /lines/1", "PUT /lines/3"]);
    assert_contains(sidecar.call("order", json!({"lines": vec![1; 101]})).await.failure(), "may give 100");
    assert_eq!(upstream.last().line(), "POST /orders");
}

#[tokio::test]
async fn reads_for_several_items_at_once_and_keeps_their_order() {
    let barrier = Arc::new(Barrier::new(2));
    let upstream = Upstream::slow(move |seen| {
        let barrier = barrier.clone();
        async move {
            if seen.number < 2 {
                barrier.wait().await;
            }
            json(&seen.target[1..])
        }
    })
    .await;
    let spec = "tools: [{name: all, steps: [{name: each, forEach: range(12), request: {path: '/{n}'}, arguments: [{name: n, value: $item}]}]}]";
    let text = Sidecar::start(&upstream, spec).await.call("all", json!({})).await.text();
    assert_eq!(text, json!(Vec::from_iter(0..12)).to_string());
}

#[tokio::test]
async fn waits_for_a_job_with_progress_and_within_the_timeout() {
    let upstream = Upstream::new(|seen| match seen.target.as_str() {
        "/report" => reply(200, &[("content-type", "image/png")], &b"\x89PNG"[..]),
        _ => json(json!({"done": seen.number == 3})),
    })
    .await;
    let spec = "tools:
      - name: export
        timeout: 10s
        steps:
          - {name: job, request: {method: POST, path: /jobs}}
          - {name: status, request: {path: /jobs/1}, until: {condition: .done, every: 100ms}}
          - {name: file, request: {path: /report}}";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let client = sidecar.header("accept", "text/event-stream");
    let mut events =
        client.stream("tools/call", json!({"name": "export", "_meta": {"progressToken": "p"}})).await;
    for progress in [1, 2] {
        let params = events.next().await.unwrap()["params"].take();
        assert_eq!((&params["progressToken"], &params["progress"]), (&json!("p"), &json!(progress)));
    }
    assert_eq!(events.next().await.unwrap()["result"]["content"][0]["type"], "image");

    sidecar.rewrite(&manifest(&upstream.url, &spec.replace("100ms", "1m"))).await;
    let failure = sidecar.call("export", json!({})).await.failure();
    assert_contains(
        &failure,
        r#"Its value was still {"done":false}. The wait ended: it timed out after 10s"#,
    );
    assert_contains(failure, "nothing was undone: job.");
}

#[tokio::test]
async fn a_redirected_write_is_not_confirmed_by_a_later_step() {
    let upstream = Upstream::new(|seen| {
        if seen.method == "POST" { reply(302, &[("location", "/login")], "") } else { json("{}") }
    })
    .await;
    let spec = "tools: [{name: t, steps: [{name: a, request: {method: POST, path: /a}}, {name: b, request: {path: /b}}]}]";
    let text = Sidecar::start(&upstream, spec).await.call("t", json!({})).await.text();
    assert!(text.starts_with("Step a: The upstream redirected this write to /login"), "{text}");
}

#[tokio::test]
async fn a_secret_goes_upstream_and_nowhere_else() {
    const PASSWORD: &str = "correct-horse-battery-staple";
    let upstream = Upstream::new(|seen| json(seen.text())).await;
    let spec = "
      audit: {arguments: true}
      upstream: {secrets: {password: {name: erp, key: password}}}
      tools:
        - name: field
          request: {method: POST, path: /x}
          arguments: [{name: id}, {name: password, value: $secrets.password}]
          response: {transform: '[.password[:9], $args]'}
        - {name: body, request: {method: POST, path: /x, body: '{auth: $secrets.password}'}}
        - {name: broken, request: {method: POST, path: /x, body: '$secrets.password + 1'}}";
    let spec = format!("{spec}{}", secret("erp", &[("password", PASSWORD)]));
    let sidecar = Sidecar::start(&upstream, &spec).await;
    assert_eq!(sidecar.call("field", json!({"id": "1"})).await.text(), r#"["[redacted",{"id":"1"}]"#);
    assert_eq!(upstream.last().text().parse::<Value>().unwrap(), json!({"id": "1", "password": PASSWORD}));
    assert_contains(sidecar.call("field", json!({"password": "x"})).await.failure(), "is not an argument");
    assert_eq!(sidecar.call("body", json!({})).await.text(), r#"{"auth":"[redacted]"}"#);
    let broken = sidecar.call("broken", json!({})).await.failure();
    let (_, shown, _) = run("call", manifest(&upstream.url, &spec), &["body", "--dry-run"]).await;
    assert_contains(&shown, r#"{"auth":"********"}"#);
    let all =
        format!("{broken}{shown}{:?}{:?}{}", sidecar.tools().await, sidecar.audit(4).await, sidecar.log());
    assert!(!all.contains("correct"), "{all}");
}
