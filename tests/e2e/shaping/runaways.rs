//! The worker processes, seen through `/proc`.

use std::fs;

use futures::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::*;

const SPEC: &str = r#"
    tools:
      - {name: simple, request: {path: /x}, response: {transform: '[.] | map(select(.ok)) | length'}}
      - {name: fine, request: {path: /x}, response: {transform: .ok | tostring | fromjson}}
      - {name: spin, request: {path: /x}, response: {transform: 'last(repeat(1))'}}
      - {name: recurse, request: {path: /x}, response: {transform: 'def f: 1 + f; f'}}
      - name: allocate
        request: {path: /x}
        arguments: [{name: n, type: integer, in: none}]
        response: {transform: '"x" * $args.n | utf8bytelength'}
      - {name: send, request: {method: POST, path: /x, body: '[range(1e12) | "x" * 100000]'}}"#;

/// The state and the parent of a process.
fn stat(pid: i32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

fn workers(sidecar: &Sidecar) -> Vec<i32> {
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| {
        stat(pid).is_some_and(|(state, parent)| state != "Z" && parent == sidecar.process.id())
    })
    .collect()
}

async fn ended(pid: i32) {
    eventually("a worker to end", async || stat(pid).is_none_or(|(state, _)| state == "Z").then_some(()))
        .await;
}

/// Starts a call that spins, and gives its worker once that is well into the loop.
async fn spin(sidecar: &Sidecar) -> (tokio::task::JoinHandle<Answer>, i32) {
    sidecar.call("fine", json!({})).await.text();
    let (client, worker) = (Client::clone(sidecar), workers(sidecar)[0]);
    let is_in = async |wanted| (stat(worker)?.0 == wanted).then_some(());
    eventually("the worker to rest", async || is_in("S").await).await;
    let call = tokio::spawn(async move { client.call("spin", json!({})).await });
    eventually("the worker to run", async || is_in("R").await).await;
    (call, worker)
}

#[tokio::test]
async fn stops_endless_loops_while_other_transforms_go_on() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, SPEC).await;
    let spin = || {
        let client = Client::clone(&sidecar);
        tokio::spawn(async move { client.call("spin", json!({})).await })
    };
    // As many as there are small workers.
    let spinning = [spin(), spin(), spin(), spin()];
    upstream.received(4).await;

    assert_eq!(sidecar.call("fine", json!({})).await.text(), "true");
    assert!(spinning.iter().all(|call| !call.is_finished()));
    for answer in join_all(spinning).await {
        assert_contains(answer.unwrap().failure(), "ran for more than 5s");
    }
}

#[tokio::test]
async fn stops_what_takes_too_much_memory_or_stack() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, SPEC).await;
    for (tool, arguments) in [
        ("send", json!({})),
        ("recurse", json!({})),
        ("allocate", json!({"n": 200_000_000})),
        ("allocate", json!({"n": 100_000_000_000_u64})),
    ] {
        assert_contains(sidecar.call(tool, arguments).await.failure(), "out of memory or stack");
        assert_eq!(sidecar.call("fine", json!({})).await.text(), "true");
    }
    assert!(upstream.seen().iter().all(|seen| seen.method == "GET"));
    // Too much for a small worker, and not for the large one.
    assert_eq!(sidecar.call("allocate", json!({"n": 30_000_000})).await.text(), "30000000");
}

#[tokio::test]
async fn starts_a_worker_on_demand_that_inherits_no_environment_and_replaces_a_lost_one() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, SPEC).await;
    assert_eq!(sidecar.call("simple", json!({})).await.text(), "1");
    assert_eq!(workers(&sidecar), [0; 0]);
    for _ in 0..3 {
        sidecar.call("fine", json!({})).await.text();
    }
    let [worker] = workers(&sidecar)[..] else { panic!("calls in turn share one worker") };
    let environment = fs::read_to_string(format!("/proc/{worker}/environ")).unwrap();
    let is_allocators = |it: &str| it.trim_start_matches("GLIBC_TUNABLES=").starts_with("glibc.malloc.");
    assert!(environment.split_terminator('\0').all(is_allocators), "{environment}");

    kill_process(Pid::from_raw(worker).unwrap(), Signal::KILL).unwrap();
    ended(worker).await;
    assert_eq!(sidecar.call("fine", json!({})).await.text(), "true");
}

#[tokio::test]
async fn a_cancelled_call_leaves_no_worker_running() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, SPEC).await;
    let (call, worker) = spin(&sidecar).await;
    call.abort();
    ended(worker).await;
    assert_eq!(sidecar.audit(2).await[1]["outcome"], "cancelled");
    assert_eq!(sidecar.call("fine", json!({})).await.text(), "true");
}

#[tokio::test]
async fn a_busy_worker_ends_with_its_parent() {
    let upstream = Upstream::ok().await;
    let mut sidecar = Sidecar::start(&upstream, SPEC).await;
    let (call, worker) = spin(&sidecar).await;
    sidecar.process.kill().unwrap();
    call.abort();
    ended(worker).await;
}
