//! The MCP implementation for all backends and transports: messages, eras, sessions, streams, cancellation.
//!
//! rmcp provides the types, and the rules that adapt a result to a revision. Its server is not used, since it
//! drops unknown fields, which a relay must pass on.

mod answer;
mod cancellations;
mod detach;
mod exchange;
mod listener;
pub mod local;
mod message;
mod session;
pub mod session_id;
pub mod stdio;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use outrigger_catalog::mcp::McpRequest;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::cancellations::Cancellations;
pub use self::{
    answer::Answer,
    exchange::{Event, Exchange, ExchangeResult},
    message::{MAX_MESSAGE_BYTES, parse},
    session::{Session, Sessions},
};
use crate::{
    backend::{Slot, Slots},
    memory::BUDGETS,
    pipeline::{self, Admitted, Inbound, Refusal},
    registry::Registry,
};

/// How long calls in flight get to finish at shutdown. Kubernetes gives a pod 30 s by default.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

/// The process-wide state, which outlives requests and reloads.
pub struct Server {
    pub registry: Arc<Registry>,
    pub sessions: Sessions,
    /// Cancelled when the process has been asked to stop.
    pub draining: CancellationToken,
    /// Set in a pod shortly before draining, so that callers move to another pod.
    pub is_lame_duck: AtomicBool,
    /// The writes that go on without their clients. A drain waits for them too.
    pub detached: TaskTracker,
    cancellations: Cancellations,
    calls: Arc<Slots>,
    streams: Arc<Slots>,
}

impl Server {
    pub fn new(registry: Arc<Registry>, draining: CancellationToken) -> Arc<Self> {
        let (calls, streams) = (Slots::new(BUDGETS.calls), Slots::new(BUDGETS.streams));
        let (sessions, cancellations) = (Sessions::new(), Cancellations::default());
        let is_lame_duck = AtomicBool::new(false);
        Arc::new(Self {
            registry,
            sessions,
            draining,
            is_lame_duck,
            detached: TaskTracker::new(),
            cancellations,
            calls,
            streams,
        })
    }

    /// Takes a concurrency slot for `request`, or for a session's stream if it is `None`. Streams have a
    /// separate pool, so that listeners cannot crowd out calls.
    pub fn slot(&self, admitted: &Admitted, request: Option<&McpRequest>) -> Result<Slot, Refusal> {
        match request.is_none_or(|request| request.method() == "subscriptions/listen") {
            true => self.streams.take(admitted.caller.id()).ok_or(Refusal::Overloaded("open streams")),
            false => self.call_slot(admitted),
        }
    }

    pub fn call_slot(&self, admitted: &Admitted) -> Result<Slot, Refusal> {
        self.calls.take(admitted.caller.id()).ok_or(Refusal::Overloaded("calls in flight"))
    }

    /// Authenticates and admits a long-running request again, under the newest configuration.
    async fn readmit(&self, inbound: &Inbound) -> Result<Admitted, Refusal> {
        let pipeline = self.registry.snapshot().pipeline(&inbound.pipeline.id).clone();
        pipeline::admit(&Inbound::new(pipeline, inbound.transport, inbound.headers.clone())).await
    }
}
