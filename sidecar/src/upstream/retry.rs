//! Retries reads after transient failures, with backoff. A write gets one attempt.

mod budget;

use std::time::{Duration, SystemTime};

use http::{StatusCode, header};
use outrigger_rest::Reply;
use tokio::time::Instant;

pub use self::budget::Budget;
use super::{CallOptions, Error, Upstream};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// If `Retry-After` is longer than this, there is no retry and the model gets the upstream's response.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// The outcome of an attempt, as the retry policy and the circuit breaker see it.
pub trait Attempt {
    fn status(&self) -> Result<StatusCode, &Error>;

    fn retry_after(&self) -> Option<Duration> {
        None
    }
}

impl Attempt for Reply {
    fn status(&self) -> Result<StatusCode, &Error> {
        Ok(self.status)
    }

    fn retry_after(&self) -> Option<Duration> {
        retry_after(self, SystemTime::now())
    }
}

impl Attempt for Error {
    fn status(&self) -> Result<StatusCode, &Error> {
        Err(self)
    }
}

impl Upstream {
    /// Runs `attempt`, with a permit each time, until the outcome is final or no more retries are allowed.
    pub async fn retrying<T, E, F>(
        &self,
        options: CallOptions,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T, E>
    where
        T: Attempt,
        E: Attempt + From<Error>,
        F: Future<Output = Result<T, E>>,
    {
        self.retries.deposit();
        let (mut permit, mut retry) = (self.permit(options).await?, 0);
        loop {
            let result = attempt().await;
            let status = result.as_ref().map_or_else(E::status, T::status);
            permit.end(status, options);
            let asked = result.as_ref().map_or_else(E::retry_after, T::retry_after);
            let Some(wait) = self.pause(retry, status, asked, options) else { return result };
            tokio::time::sleep(wait).await;
            // The last failure is more informative than an open circuit or a timeout waiting for a permit.
            let Ok(next) = self.permit(options).await else { return result };
            (permit, retry) = (next, retry + 1);
        }
    }

    /// How long to wait before retry number `retry`, or `None` if there should be no retry.
    fn pause(
        &self,
        retry: u8,
        attempt: Result<StatusCode, &Error>,
        asked: Option<Duration>,
        options: CallOptions,
    ) -> Option<Duration> {
        let backoff = || (FIRST_BACKOFF * (1 << retry)).mul_f32(0.5 + fastrand::f32()).min(MAX_WAIT);
        let wait = match attempt {
            _ if !options.is_read || retry >= self.settings.retries => return None,
            Ok(status) if matches!(status.as_u16(), 429 | 502..=504) => asked.unwrap_or_else(backoff),
            Err(error) if error.is_transient() => backoff(),
            _ => return None,
        };
        (wait <= MAX_WAIT && Instant::now() + wait < options.deadline && self.retries.withdraw())
            .then_some(wait)
    }
}

/// The delay that the `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(reply: &Reply, now: SystemTime) -> Option<Duration> {
    let text = reply.headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(now).unwrap_or_default());
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
