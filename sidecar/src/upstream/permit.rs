//! A permit for one attempt, issued by the concurrency limiter and the circuit breaker.

use std::sync::Arc;

use http::StatusCode;
use outrigger_rest::{Outgoing, Reply};
use tokio::{task::JoinHandle, time::timeout_at};

use super::{
    CallOptions, Error, Upstream,
    concurrency::{Concurrency, Slot},
};
use crate::client;

pub struct Permit<'a> {
    upstream: &'a Upstream,
    _slot: Slot,
}

impl Permit<'_> {
    pub fn end(self, attempt: Result<StatusCode, &Error>, options: CallOptions) {
        // A setup or token failure says nothing about the upstream's health, so the breaker ignores it.
        let was_tried = !matches!(attempt, Err(Error::SetUp(_) | Error::Token(_)));
        if let Some(breaker) = self.upstream.breaker.as_ref().filter(|_| was_tried) {
            let succeeded = match attempt {
                Ok(status) => !status.is_server_error(),
                Err(error) => !error.is_transient() && !matches!(error, Error::TimedOut(_)),
            };
            // An overdue write was counted at its deadline.
            if succeeded || (options.trips_breaker && !options.is_overdue()) {
                breaker.record(succeeded);
            }
        }
    }
}

impl Upstream {
    pub(super) async fn permit(&self, options: CallOptions) -> Result<Permit<'_>, Error> {
        let slot = timeout_at(options.deadline, self.concurrency.acquire());
        let slot = slot.await.map_err(|_| Error::NoSlot)?;
        self.breaker.as_ref().map(|breaker| breaker.admit()).transpose().map_err(Error::CircuitOpen)?;
        Ok(Permit { upstream: self, _slot: slot })
    }

    /// Tells the circuit breaker of a request that has passed its deadline, and is kept open.
    pub fn count_timeout(&self) {
        self.breaker.iter().for_each(|breaker| breaker.record(false));
    }

    /// Like `fetch`, but under `maxConcurrent` a cancelled request keeps a slot until it is answered or times
    /// out, since the service goes on working after its caller has left.
    pub(super) async fn fetch_with_permit(
        self: &Arc<Self>,
        request: &Outgoing,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        if self.settings.max_concurrent.is_none() {
            return self.fetch(request, options).await;
        }
        let (this, request) = (self.clone(), request.clone());
        let task = tokio::spawn(async move { this.fetch(&request, options).await });
        let mut running = Running { task: None, concurrency: &self.concurrency };
        let ended = running.task.insert(task).await;
        running.task = None;
        ended.unwrap_or_else(|error| Err(client::Error::Broken(error.to_string()).into()))
    }
}

/// A guard that keeps a concurrency slot for a spawned request if its call is cancelled.
struct Running<'a> {
    task: Option<JoinHandle<Result<Reply, Error>>>,
    concurrency: &'a Arc<Concurrency>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            let slot = self.concurrency.occupy();
            tokio::spawn(async move { drop((task.await, slot)) });
        }
    }
}
