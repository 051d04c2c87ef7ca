//! How the preStop hook tells the supervisor that the pod has begun to end.
//!
//! The kubelet signals a native sidecar only once the application has exited, and refreshes no volume
//! meanwhile, so no revocation would arrive. It does run the hook at once.

use std::io;

use rustix::process::getuid;
use tokio::net::{UnixListener, UnixStream};

/// An abstract socket needs no file, which a read-only container could not write. Like the MCP port that it is
/// named after, it belongs to the pod's network namespace.
fn address(port: u16) -> String {
    format!("\0outrigger-drain-{port}")
}

/// What the hook runs.
pub async fn announce(port: u16) -> io::Result<()> {
    UnixStream::connect(address(port)).await.map(drop)
}

pub(super) struct Hook(Option<UnixListener>);

impl Hook {
    /// A failure is only logged, since a sidecar that exits takes its pod down.
    pub fn listen(port: u16) -> Self {
        let listener = UnixListener::bind(address(port));
        Self(listener.inspect_err(|error| tracing::warn!("cannot listen for the preStop hook: {error}")).ok())
    }

    pub async fn has_run(&self) {
        while let Some(listener) = &self.0
            && let Ok((peer, _)) = listener.accept().await
        {
            // On the host's network, any process of the node can connect.
            if peer.peer_cred().is_ok_and(|peer| peer.uid() == getuid().as_raw()) {
                return;
            }
        }
        std::future::pending().await
    }
}
