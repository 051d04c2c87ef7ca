//! The socket through which the preStop hook tells the supervisor that the pod is terminating.
//!
//! The kubelet signals a native sidecar only after the application has exited, and refreshes no volume
//! meanwhile, so a revocation would never arrive. But it runs the preStop hook at once.

use std::io;

use rustix::process::getuid;
use tokio::net::{UnixListener, UnixStream};

/// An abstract socket needs no file, which a read-only container could not write. Like the MCP port that it is
/// named after, it belongs to the pod's network namespace.
fn address(port: u16) -> String {
    format!("\0outrigger-drain-{port}")
}

/// Notifies the supervisor. The preStop hook runs this.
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
            // With `hostNetwork`, any process on the node can connect, so the peer's user ID is checked.
            if peer.peer_cred().is_ok_and(|peer| peer.uid() == getuid().as_raw()) {
                return;
            }
        }
        std::future::pending().await
    }
}
