//! The cache, retries, the circuit breaker and the concurrency cap.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::support::*;

const TOOLS: &str = "
tools:
  - {name: cached, request: {path: /x}, arguments: [{name: q}, {name: local, in: none}], cache: {ttl: 1h}}
  - {name: brief, request: {path: /x}, cache: {ttl: 100ms}}
  - {name: get, request: {path: /x}}
  - {name: post, request: {method: POST, path: /x}}
  - {name: trigger, request: {path: /x}, effect: write}";

async fn shop(upstream: &Upstream, settings: &str) -> Sidecar {
    Sidecar::start(upstream, &format!("{TOOLS}\nupstream: {{{settings}}}")).await
}

/// Answers `GET /x` with its number once it is given a permit, and anything else at once.
async fn gated() -> (Upstream, Arc<Semaphore>) {
    let gate = Arc::new(Semaphore::new(0));
    let permits = gate.clone();
    let upstream = Upstream::slow(move |seen| {
        let permits = permits.clone();
        async move {
            if seen.method == "GET" && seen.target.starts_with("/x") {
                permits.acquire().await.unwrap().forget();
            }
            json(seen.number)
        }
    });
    (upstream.await, gate)
}

#[tokio::test]
async fn the_cache_is_keyed_by_all_that_varies_the_result() {
    let upstream = Upstream::new(|seen| json(seen.number)).await;
    let sidecar = shop(&upstream, "forwardHeaders: [X-User]").await;
    let (ana, ben) = (sidecar.header("x-user", "a"), sidecar.header("x-user", "b"));
    for (client, arguments, expected) in [
        (&ana, json!({"q": "1", "local": "x"}), "0"),
        (&ana.header("x-other", "1"), json!({"local": "x", "q": "1"}), "0"),
        (&ben, json!({"q": "1", "local": "x"}), "1"),
        (&ana, json!({"q": "2", "local": "x"}), "2"),
        (&ana, json!({"q": "1", "local": "y"}), "3"),
    ] {
        assert_eq!(client.call("cached", arguments).await.text(), expected);
    }
}

#[tokio::test]
async fn the_cache_forgets_errors_and_is_cleared_by_time_a_write_and_a_reload() {
    let upstream =
        Upstream::new(|seen| reply(if seen.number == 0 { 500 } else { 200 }, &[], seen.number.to_string()))
            .await;
    let sidecar = shop(&upstream, "").await;
    let cached = async || sidecar.call("cached", json!({})).await;
    cached().await.failure();
    assert_eq!([cached().await.text(), cached().await.text()], ["1", "1"]);
    sidecar.call("post", json!({})).await.text();
    assert_eq!(cached().await.text(), "3");
    sidecar.rewrite(&std::fs::read_to_string(&sidecar.file).unwrap()).await;
    assert_eq!(cached().await.text(), "4");
    assert_eq!(sidecar.call("brief", json!({})).await.text(), "5");
    eventually("the entry to expire", async || {
        (sidecar.call("brief", json!({})).await.text() == "6").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_burst_makes_one_fetch_and_a_write_during_it_spoils_its_entry() {
    let (upstream, gate) = gated().await;
    let sidecar = shop(&upstream, "").await;
    let (answers, ()) = tokio::join!(join_all((0..20).map(|_| sidecar.call("cached", json!({})))), async {
        upstream.received(1).await;
        gate.add_permits(1);
    });
    assert!(answers.iter().all(|answer| answer.text() == "0") && upstream.seen().len() == 1);

    let (stale, ()) = tokio::join!(sidecar.call("cached", json!({"q": "1"})), async {
        upstream.received(2).await;
        sidecar.call("post", json!({})).await.text();
        gate.add_permits(2);
    });
    assert_eq!([stale.text(), sidecar.call("cached", json!({"q": "1"})).await.text()], ["1", "3"]);
}

#[tokio::test]
async fn retries_a_read_and_never_a_write() {
    let upstream = Upstream::new(|_| reply(503, &[], "")).await;
    let sidecar = shop(&upstream, "").await;
    for (tool, sent) in [("get", 3), ("post", 4), ("trigger", 5)] {
        assert_contains(sidecar.call(tool, json!({})).await.failure(), "503");
        assert_eq!(upstream.seen().len(), sent, "{tool}");
    }
}

#[tokio::test]
async fn honours_retry_after_or_passes_it_on() {
    let upstream = Upstream::new(|seen| match seen.number {
        0 => reply(429, &[("retry-after", "1")], ""),
        1 => json(1),
        _ => reply(429, &[("retry-after", "18446744073709551615")], ""),
    })
    .await;
    let (sidecar, began) = (shop(&upstream, "").await, Instant::now());
    assert_eq!(sidecar.call("get", json!({})).await.text(), "1");
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_contains(sidecar.call("get", json!({})).await.failure(), "asks to wait 18446744073709551615 s");
    assert_eq!(upstream.seen().len(), 3);
}

#[tokio::test]
async fn the_circuit_opens_on_failures_and_closes_after_a_rest() {
    let upstream =
        Upstream::new(|seen| reply([404, 404, 500, 500].get(seen.number).copied().unwrap_or(200), &[], ""))
            .await;
    let sidecar = shop(&upstream, "circuitBreaker: {failures: 2, cooldown: 3s}").await;
    for expected in ["404", "404", "500", "500", "keeps failing"] {
        assert_contains(sidecar.call("get", json!({})).await.failure(), expected);
    }
    eventually("a trial", async || {
        (sidecar.call("get", json!({})).await.result()["isError"] == false).then_some(())
    })
    .await;
    assert_eq!(upstream.seen().len(), 5);
}

#[tokio::test]
async fn the_cap_makes_calls_wait_their_turn() {
    let (upstream, gate) = gated().await;
    let spec = "
        upstream: {maxConcurrent: 2}
        tools: [{name: get, request: {path: /x}}, {name: hasty, request: {path: /x}, timeout: 100ms}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let (answers, ()) = tokio::join!(join_all((0..5).map(|_| sidecar.call("get", json!({})))), async {
        upstream.received(2).await;
        assert_contains(sidecar.call("hasty", json!({})).await.failure(), "waiting for its turn");
        assert_eq!(upstream.seen().len(), 2);
        gate.add_permits(5);
    });
    assert!(answers.iter().all(|answer| answer.text().len() == 1));
}

#[tokio::test]
async fn slow_calls_never_delay_an_instant_one() {
    const REPORT: &str = "tools: [{name: report, request: {path: '/{kind}'}, arguments: [{name: kind}]}]";
    for (settings, count) in [("{}", 4), ("{}", 200), ("{maxConcurrent: 5}", 4)] {
        let (upstream, gate) = gated().await;
        let sidecar = Sidecar::start(&upstream, &format!("upstream: {settings}\n{REPORT}")).await;
        let slow = join_all((0..count).map(|_| sidecar.call("report", json!({"kind": "x"}))));
        tokio::join!(slow, async {
            upstream.received(count).await;
            assert_eq!(sidecar.call("report", json!({"kind": "quick"})).await.text(), count.to_string());
            gate.add_permits(count);
        });
    }
}
