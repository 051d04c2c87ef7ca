//! A model writes the program, so it is bounded, and one caller's queries hold up nobody else.

use futures::future::join_all;
use serde_json::json;

use super::query;
use crate::support::*;

const TOOLS: &str = "
query: true
tools:
  - {name: get, request: {path: /get}}
  - {name: shaped, request: {path: /get}, response: {transform: '[limit(1; repeat(7))]'}}
  - {name: hangs, request: {path: /hangs}}
";

async fn start() -> (Upstream, Sidecar) {
    let upstream = Upstream::slow(|seen| {
        let hangs = seen.target == "/hangs";
        async move { if hangs { std::future::pending().await } else { json("[1]") } }
    })
    .await;
    let spec = format!("{TOOLS}access: {{clients: {}}}", clients(&[("ada", ""), ("bob", "")]));
    let limit = (256 << 20).to_string();
    let sidecar = Sidecar::serve_with(&manifest(&upstream.url, &spec), |it| {
        _ = it.env("OUTRIGGER_MEMORY_LIMIT", limit)
    })
    .await;
    (upstream, sidecar)
}

#[tokio::test]
async fn a_program_cannot_catch_its_limits() {
    let (_upstream, sidecar) = start().await;
    let ada = sidecar.bearer("ada");
    let nested = format!("{}1", r#"records("get") as $x | "#.repeat(9));
    for (program, words) in [
        ("last(repeat(1))", "computed for 5 s"),
        (r#""x" * 100000000"#, "MiB of memory"),
        ("def f: 1 + f; f", "recurses without end"),
        (r#"[range(2000) | call("get")]"#, "more than 1000 calls"),
        (&nested, "more than 8 lists"),
        (r#"call("get"; {a: ("x" * 100000)})"#, "its arguments may have"),
        (&format!("1{}", " ".repeat(40_000)), "at most 32768 bytes"),
    ] {
        assert_contains(query(&ada, &format!("try ({program}) catch 0")).await.failure(), words);
    }
    assert_eq!(query(&ada, r#"call("get")"#).await.value(), json!([1]));
}

#[tokio::test]
async fn one_callers_waiting_or_spinning_queries_hold_up_nobody_else() {
    let (upstream, sidecar) = start().await;
    let (ada, bob) = (sidecar.bearer("ada"), sidecar.bearer("bob"));
    for program in [r#"call("hangs")"#, r#"call("get") | last(repeat(1))"#] {
        let before = upstream.seen().len();
        let flood = join_all((0..100).map(|_| query(&ada, program)));
        let others = async {
            upstream.received(before + 1).await;
            assert_eq!(query(&bob, r#"call("shaped")"#).await.value(), json!([7]));
            assert_eq!(ada.call("shaped", json!({})).await.value(), json!([7]));
        };
        tokio::select! {
            _ = flood => panic!("the flood ended first"),
            () = others => {}
        }
    }
    // The workers of the abandoned queries are free again.
    assert_eq!(query(&ada, "1").await.value(), 1);
}
