//! The limits that all the requests of one call share.

use std::time::Duration;

use futures::TryFutureExt;
use outrigger_catalog::plan::Sending;
use tokio::time::{Instant, timeout_at};

use super::Error;

/// What one call may cost, over all its attempts and pages.
#[derive(Clone, Copy)]
pub struct Terms {
    pub(super) is_read: bool,
    pub(super) follows_redirects: bool,
    is_tied_to_session: bool,
    is_repeat: bool,
    pub(super) max_bytes: usize,
    timeout: Duration,
    pub(super) deadline: Instant,
}

/// What decides whether a request is sent again in a new session.
#[derive(Clone, Copy, Default)]
pub(super) struct Repeat {
    pub is_read: bool,
    pub is_tied_to_session: bool,
    pub is_repeat: bool,
}

impl Terms {
    pub fn starting_now(is_read: bool, max_bytes: usize, timeout: Duration) -> Self {
        Self {
            is_read,
            follows_redirects: true,
            is_tied_to_session: false,
            is_repeat: false,
            max_bytes,
            timeout,
            deadline: Instant::now() + timeout,
        }
    }

    /// The terms of one request of the call.
    pub fn for_request(
        self,
        Sending { is_read, follows_redirects, is_tied_to_session, is_repeat, .. }: Sending,
    ) -> Self {
        Self { is_read, follows_redirects, is_tied_to_session, is_repeat, ..self }
    }

    pub(super) fn repeat(self) -> Repeat {
        Repeat {
            is_read: self.is_read,
            is_tied_to_session: self.is_tied_to_session,
            is_repeat: self.is_repeat,
        }
    }

    /// Waits between two requests, unless the call's time would be over by then.
    pub async fn pause(self, duration: Duration) -> Result<(), Error> {
        if Instant::now() + duration >= self.deadline {
            return Err(Error::TimedOut(self.timeout));
        }
        tokio::time::sleep(duration).await;
        Ok(())
    }

    /// Gives up on `work` when the call's time is over.
    pub fn bound<T>(self, work: impl Future<Output = T>) -> impl Future<Output = Result<T, Error>> {
        timeout_at(self.deadline, work).map_err(move |_| Error::TimedOut(self.timeout))
    }
}
