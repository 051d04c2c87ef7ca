//! Sends the requests of one exchange, and filters the responses by the caller's rules.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Map, Value};

use super::{Exchange, SendError, SendOptions, host::Evaluator};
use crate::{
    request::Outgoing,
    response::{Cause, Outcome, Reply},
};

/// The limit for one call, counting all steps, items, pages and polls.
pub(super) const MAX_REQUESTS: u16 = 1000;

/// What one call has used so far.
#[derive(Default)]
pub(super) struct Usage {
    requests: AtomicUsize,
    /// The total size of the step values, in bytes.
    pub held: AtomicUsize,
}

#[derive(Clone, Copy)]
pub(super) struct Sender<'a> {
    pub exchange: &'a Exchange,
    pub evaluator: Evaluator<'a>,
    pub usage: &'a Usage,
    pub how: SendOptions,
    /// The tool's arguments, as rules see them.
    pub given: &'a Map<String, Value>,
}

impl Sender<'_> {
    pub async fn send(self, request: Outgoing) -> Result<Reply, SendError> {
        Ok(self.screen(self.send_unscreened(request).await?).await?)
    }

    pub async fn send_unscreened(self, request: Outgoing) -> Result<Reply, SendError> {
        if self.usage.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS.into() {
            let message = format!("A call may make at most {MAX_REQUESTS} requests.");
            return Err(Outcome::error(Cause::TooLarge, message).into());
        }
        let reply = self.evaluator.host.send(request, self.how).await?;
        self.evaluator.host.observe(&|| self.exchange.shaping.decoded(&reply));
        Ok(reply)
    }

    /// Filters the response to a read. That to a write is filtered later, once its success has been judged.
    pub async fn screen(self, reply: Reply) -> Result<Reply, Outcome> {
        let Self { exchange, evaluator, how, given, .. } = self;
        let (Some(screen), true, status) = (evaluator.host.screen(), how.is_read, reply.status) else {
            return Ok(reply);
        };
        let screened =
            exchange.shaping.screen(reply, exchange.pagination.is_some(), screen, given, &evaluator);
        Box::pin(screened).await.map_err(|unshown| unshown.into_error(status))
    }
}
