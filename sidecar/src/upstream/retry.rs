//! Tries a read again when that might help. A write gets one attempt.

use std::time::{Duration, SystemTime};

use http::{StatusCode, header};
use outrigger_catalog::{request::Outgoing, response::Reply};
use tokio::time::Instant;

use super::{Error, Terms, Upstream};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// An upstream that asks for more patience than this is passed on to the model instead.
const MAX_WAIT: Duration = Duration::from_secs(30);

impl Upstream {
    /// Sends `request` until it is answered for good, or no more attempts fit in its time.
    pub async fn exchange(&self, request: &Outgoing, terms: Terms) -> Result<Reply, Error> {
        let mut result = self.attempt(request, terms).await;
        for retry in 0..self.settings.retries {
            let asked = result.as_ref().ok().and_then(|reply| retry_after(reply, SystemTime::now()));
            let attempt = result.as_ref().map(|reply| reply.status);
            let Some(wait) = self.pause(retry, attempt, asked, terms) else { break };
            tokio::time::sleep(wait).await;
            match self.attempt(request, terms).await {
                // What opened the circuit says more than that it is open.
                Err(Error::CircuitOpen(_)) => break,
                again => result = again,
            }
        }
        result
    }

    /// How long to wait before the retry numbered `retry`, if there is to be one.
    pub fn pause(
        &self,
        retry: u8,
        attempt: Result<StatusCode, &Error>,
        asked: Option<Duration>,
        terms: Terms,
    ) -> Option<Duration> {
        let backoff = || (FIRST_BACKOFF * (1 << retry)).mul_f32(0.5 + fastrand::f32()).min(MAX_WAIT);
        let wait = match attempt {
            _ if !terms.is_read || retry >= self.settings.retries => return None,
            Ok(status) if matches!(status.as_u16(), 429 | 502..=504) => asked.unwrap_or_else(backoff),
            Err(error) if error.is_transient() => backoff(),
            _ => return None,
        };
        (wait <= MAX_WAIT && Instant::now() + wait < terms.deadline).then_some(wait)
    }
}

/// How long a refusing upstream asks to be left alone.
pub fn retry_after(reply: &Reply, now: SystemTime) -> Option<Duration> {
    let text = reply.headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(now).unwrap_or_default());
    text.parse().ok().map(Duration::from_secs).or_else(until)
}
