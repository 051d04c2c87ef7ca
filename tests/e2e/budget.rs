//! What calls hold while they wait counts against one budget of memory.

use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::json;

use crate::support::*;

const OVER_BUDGET: &str = "too many large bodies are in memory";

#[tokio::test]
async fn counts_the_pages_that_a_call_has_joined() {
    let upstream = Upstream::slow(|seen| {
        let page = match seen.target.as_str() {
            "/list?page=1" => Some(json!(["a".repeat(3 << 20)])),
            "/list?page=2" => Some(json!(["b".repeat(3 << 20)])),
            "/list?page=3" => Some(json!(["c"])),
            _ => None,
        };
        async move {
            match page {
                Some(page) => json(page),
                None => std::future::pending().await,
            }
        }
    })
    .await;
    let spec = "tools: [{name: list, request: {path: /list}, pagination: {type: page}}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    for calls in 1..=10 {
        let client = Client::clone(&sidecar);
        tokio::spawn(async move { client.call("list", json!({})).await });
        upstream.received(4 * calls).await;
    }
    assert_contains(sidecar.call("list", json!({})).await.failure(), OVER_BUDGET);
}

#[tokio::test]
async fn counts_an_expressions_input_and_not_only_the_body_that_made_it() {
    let csv = format!("{}\n{}", "x".repeat(20_000), "1\n".repeat(1000));
    let upstream = Upstream::new(move |_| reply(200, &[("content-type", "text/csv")], csv.clone())).await;
    let spec = "tools: [{name: spin, request: {path: /x}, response: {transform: 'last(repeat(1))'}}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let calls: FuturesUnordered<_> = (0..5).map(|_| sidecar.call("spin", json!({}))).collect();
    assert!(calls.any(async |answer| answer.failure().contains(OVER_BUDGET)).await);
}
