//! What the end-to-end tests share.

mod client;
mod desktop;
pub mod issuer;
mod manifest;
mod programs;
pub mod refunds;
mod sidecar;
mod upstream;

use std::time::Duration;

pub use outrigger_testing::real_program;

pub use self::{
    client::{Answer, Client, Events, http},
    desktop::Desktop,
    manifest::{KEY, clients, manifest, repeatable, secret},
    programs::{free_address, listening, start_server, valkey},
    sidecar::{Sidecar, command, run},
    upstream::{Reply, Seen, Upstream, closed_port, json, reply},
};

/// Long enough for a busy machine. Nothing that passes waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `probe` gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let found = tokio::time::timeout(PATIENCE, async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    });
    found.await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}
