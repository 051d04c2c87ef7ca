//! The deadline, size limit and retry flags for the upstream requests of one call.

use std::time::Duration;

use futures::TryFutureExt;
use outrigger_rest::SendOptions;
use tokio::time::{Instant, timeout_at};

use super::Error;
use crate::client::body::Limit;

/// The limits of one call. The deadline covers all of its attempts and pages.
#[derive(Clone, Copy)]
pub struct CallOptions {
    pub is_read: bool,
    pub follows_redirects: bool,
    /// Whether a failure counts towards opening the circuit.
    pub trips_breaker: bool,
    is_tied_to_session: bool,
    is_repeat: bool,
    pub body: Limit,
    timeout: Duration,
    pub deadline: Instant,
    /// How long past the deadline a request that was sent in time may stay open.
    grace: Duration,
}

/// The flags that decide whether a request is resent in a new session.
#[derive(Clone, Copy, Default)]
pub struct Repeat {
    pub is_read: bool,
    pub is_tied_to_session: bool,
    pub is_repeat: bool,
}

impl CallOptions {
    pub fn starting_now(is_read: bool, max_bytes: usize, timeout: Duration) -> Self {
        Self {
            is_read,
            follows_redirects: true,
            trips_breaker: true,
            is_tied_to_session: false,
            is_repeat: false,
            body: max_bytes.into(),
            timeout,
            deadline: Instant::now() + timeout,
            grace: Duration::ZERO,
        }
    }

    /// The same limits, with the flags of one request of the call.
    pub fn for_request(self, how: SendOptions) -> Self {
        let SendOptions { is_read, follows_redirects, is_tied_to_session, is_repeat, .. } = how;
        Self { is_read, follows_redirects, is_tied_to_session, is_repeat, ..self }
    }

    /// The same limits, with a new deadline.
    pub fn restarted(self) -> Self {
        Self { deadline: Instant::now() + self.timeout, ..self }
    }

    pub fn with_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    pub fn is_overdue(self) -> bool {
        !self.grace.is_zero() && Instant::now() > self.deadline
    }

    /// The limits of a request that is on its way.
    pub fn once_sent(self) -> Self {
        Self { deadline: self.deadline + self.grace, grace: Duration::ZERO, ..self }
    }

    pub fn repeat(self) -> Repeat {
        let Self { is_read, is_tied_to_session, is_repeat, .. } = self;
        Repeat { is_read, is_tied_to_session, is_repeat }
    }

    /// Sleeps between two requests, or fails at once if the sleep would pass the deadline.
    pub async fn pause(self, duration: Duration) -> Result<(), Error> {
        if Instant::now() + duration >= self.deadline {
            return Err(Error::TimedOut(self.timeout));
        }
        tokio::time::sleep(duration).await;
        Ok(())
    }

    /// Cancels `work` at the call's deadline.
    pub fn bound<T>(self, work: impl Future<Output = T>) -> impl Future<Output = Result<T, Error>> {
        timeout_at(self.deadline, work).map_err(move |_| Error::TimedOut(self.timeout))
    }
}
