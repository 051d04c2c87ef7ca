//! What the process shares: the parts that last, and the snapshot that each reload replaces.

use std::sync::Arc;

use outrigger_crds::report::Report;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    auth::Authenticator,
    limiter::Limiter,
    mcp::{Approvals, Polls},
    offer::Offer,
    relay::Directory,
    sandbox::Sandbox,
    telemetry::Telemetry,
    tls::Transport,
};

pub struct Sidecar {
    pub states: watch::Sender<Arc<State>>,
    pub telemetry: Telemetry,
    pub limiter: Limiter,
    pub sandbox: Sandbox,
    pub approvals: Approvals,
    pub polls: Polls,
    pub directory: Directory,
    /// Cancelled when the process has been asked to stop.
    pub draining: CancellationToken,
}

/// One consistent view of the configuration. The default is that of a sidecar that has read none.
#[derive(Default)]
pub struct State {
    /// `namespace/name`.
    pub id: String,
    pub uid: String,
    pub generation: i64,
    pub enabled: bool,
    pub authenticator: Authenticator,
    pub offer: Option<Arc<Offer>>,
    pub transport: Transport,
    /// All but the upstream's health, which is probed when asked for.
    pub report: Report,
}

impl Sidecar {
    pub fn new(telemetry: Telemetry) -> Arc<Self> {
        Arc::new(Self {
            states: watch::Sender::default(),
            telemetry,
            limiter: Limiter::default(),
            sandbox: Sandbox::new(),
            approvals: Approvals::default(),
            polls: Polls::default(),
            directory: Directory::default(),
            draining: CancellationToken::new(),
        })
    }

    pub fn state(&self) -> Arc<State> {
        self.states.borrow().clone()
    }
}
