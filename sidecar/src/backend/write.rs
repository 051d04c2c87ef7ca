//! What a backend and the guard against repeats share about one write.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_formats::json;
use outrigger_rest::{Once, Outcome};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::SetOnce,
    time::{Instant, timeout_at},
};
use uuid::Uuid;

const KEY: HeaderName = HeaderName::from_static("outrigger-idempotency-key");
const DOUBT: HeaderName = HeaderName::from_static("outrigger-repeats");

/// What stops at the deadline without having sent anything reports that itself, within this time.
const SLACK: Duration = Duration::from_millis(20);

/// A tool's `once`, with what else the guard must know of the tool.
#[derive(Clone, Copy)]
pub struct Guarded<'a> {
    pub once: &'a Once,
    pub timeout: Duration,
    /// Whether the service can tell a repeat by its `$idempotencyKey`.
    pub is_deduplicated: bool,
    /// Whether a call makes at most one write, so that a check which does not find it shows that none was made.
    pub has_one_write: bool,
    /// Whether clients may insist that a success has structured content.
    pub has_output_schema: bool,
}

/// An earlier write whose outcome is unknown. Its times are in milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Doubt {
    pub began: u64,
    pub expires: u64,
    /// Whether its request may still be open, so that the service may yet act on it.
    pub is_open: bool,
    pub was_approved: bool,
}

pub struct GuardedWrite {
    /// `$idempotencyKey`.
    pub key: Uuid,
    /// How long past its deadline the request stays open for a late answer.
    pub grace: Duration,
    pub repeats: Option<Doubt>,
    has_sent: AtomicBool,
    /// What to tell the caller, once the deadline has passed with the request still open.
    pub overdue: SetOnce<Box<Outcome>>,
}

impl GuardedWrite {
    pub fn new(key: Uuid, grace: Duration, repeats: Option<Doubt>) -> Self {
        Self { key, grace, repeats, has_sent: false.into(), overdue: SetOnce::new() }
    }

    /// Notes whether the upstream may have a write. Until it may, a caller who leaves cancels the call.
    pub fn set_sent(&self, has_sent: bool) {
        self.has_sent.store(has_sent, Relaxed);
    }

    pub fn has_sent(&self) -> bool {
        self.has_sent.load(Relaxed)
    }

    /// Awaits `answer`. If that takes past `deadline`, the caller is told `timed_out` meanwhile.
    pub async fn wait_for<T>(
        &self,
        answer: impl Future<Output = T>,
        deadline: Instant,
        timed_out: impl FnOnce() -> Outcome,
    ) -> T {
        let mut answer = pin!(answer);
        if let Ok(in_time) = timeout_at(deadline + SLACK, &mut answer).await {
            return in_time;
        }
        self.overdue.set(timed_out().into()).ok();
        answer.await
    }

    /// The headers by which a gateway tells its member the key, and of a write that this one repeats.
    pub fn headers(&self) -> impl Iterator<Item = (HeaderName, HeaderValue)> + use<> {
        let doubt = self.repeats.and_then(|doubt| serde_json::to_string(&doubt).ok());
        let texts = [(KEY, Some(self.key.to_string())), (DOUBT, doubt)];
        texts.into_iter().filter_map(|(name, text)| Some((name, text?.try_into().ok()?)))
    }

    /// Reads what [`headers`](Self::headers) wrote.
    pub fn told(headers: &HeaderMap) -> Option<(Uuid, Option<Doubt>)> {
        let key = Uuid::try_parse_ascii(headers.get(KEY)?.as_bytes()).ok()?;
        Some((key, headers.get(DOUBT).and_then(|doubt| json::parse(doubt.as_bytes()).ok())))
    }
}
