//! In a pod, the process that the kubelet started outlives the server.

#![cfg(target_os = "linux")]

use std::{fs, path::Path, sync::Arc};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::sync::Notify;

use crate::support::*;

async fn in_a_pod(upstream: &Upstream) -> Sidecar {
    let spec = json!({
        "upstream": {"url": upstream.url},
        "tools": [{"name": "count", "description": "Counts.", "request": {"path": "/items"}, "response": {"transform": "length"}}],
        "access": {"public": {"tools": ["*"]}},
    });
    let handoff = json!({"revision": "r1", "connection": {"metadata": {"name": "shop"}, "spec": spec}});
    Sidecar::mounted(&[("config/config.json", handoff.to_string())]).await
}

/// The state and the parent of a process.
pub fn stat(process: &Path) -> Option<(String, u32)> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.into(), fields.next()?.parse().ok()?))
}

fn children(parent: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc").unwrap().flatten();
    let ours = all.filter(|entry| stat(&entry.path()).is_some_and(|(_, found)| found == parent));
    ours.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn send(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process as i32).unwrap(), signal).unwrap();
}

/// The server that was started `nth`, once it listens and the orphans of the others have been reaped.
pub async fn server(sidecar: &Sidecar, nth: usize) -> (u32, Client) {
    let url = async || Some(sidecar.log().split("serving MCP at ").nth(nth)?.lines().next()?.to_owned());
    let url = eventually("the server to listen", url).await;
    let only_child = async || <[u32; 1]>::try_from(children(sidecar.process.id())).ok();
    (eventually("one child", only_child).await[0], Client::new(&url))
}

async fn count(client: &Client) -> String {
    client.call("count", json!({})).await.text()
}

#[tokio::test]
async fn the_server_comes_back_however_it_ends() {
    let upstream = Upstream::new(|_| json("[1,2,3]")).await;
    let mut sidecar = in_a_pod(&upstream).await;
    let endings = [Signal::KILL, Signal::ABORT, Signal::TERM].into_iter().cycle().take(12);
    for (round, signal) in endings.enumerate() {
        let (process, client) = server(&sidecar, round + 1).await;
        assert_eq!(count(&client).await, "3");
        send(process, signal);
    }
    assert_eq!(count(&server(&sidecar, 13).await.1).await, "3");
    assert_eq!(sidecar.process.try_wait().unwrap(), None);
    assert_contains(sidecar.log(), "the server was killed by signal 9; restarting it");
}

#[tokio::test]
async fn a_call_in_flight_is_answered_before_the_container_ends() {
    let (arrived, may_answer) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let gates = (arrived.clone(), may_answer.clone());
    let upstream = Upstream::slow(move |seen: Seen| {
        let (arrived, may_answer) = gates.clone();
        async move {
            if seen.target == "/items" {
                arrived.notify_one();
                may_answer.notified().await;
            }
            json(json!([1]))
        }
    });
    let upstream = upstream.await;
    let mut sidecar = in_a_pod(&upstream).await;
    let stop = async {
        arrived.notified().await;
        sidecar.terminate();
        sidecar.logs("draining").await;
        may_answer.notify_one();
    };
    let client = sidecar.anonymous();
    assert_eq!(tokio::join!(count(&client), stop).0, "1");
    assert!(sidecar.exited().await.success());
}

#[tokio::test]
async fn the_server_does_not_outlive_its_supervisor() {
    let upstream = Upstream::ok().await;
    let mut sidecar = in_a_pod(&upstream).await;
    let process = format!("/proc/{}", server(&sidecar, 1).await.0);
    sidecar.process.kill().unwrap();
    let is_gone = || stat(Path::new(&process)).is_none_or(|(state, _)| state == "Z");
    eventually("the server to end", async || is_gone().then_some(())).await;
}
