//! Bounds the requests in flight, by their number and by the memory that they hold.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Response, envelope::Envelope};
use crate::{
    admission::Refusal,
    body::{self, Share},
};

const MAX_CALLS: usize = 2048;
const MAX_STREAMS: usize = 1024;

/// Streams have slots of their own, so that listeners cannot crowd out calls.
pub struct Slots {
    calls: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

pub struct Slot {
    _permit: OwnedSemaphorePermit,
    _parsed: Share,
}

impl Slots {
    pub fn new() -> Self {
        Self { calls: Semaphore::new(MAX_CALLS).into(), streams: Semaphore::new(MAX_STREAMS).into() }
    }

    pub fn take(&self, method: &Method, envelope: &Envelope<'_>) -> Result<Slot, Refusal> {
        let is_stream = method == Method::GET || envelope.method == "subscriptions/listen";
        let (slots, what) =
            if is_stream { (&self.streams, "open streams") } else { (&self.calls, "calls in flight") };
        let _permit = slots.clone().try_acquire_owned().map_err(|_| Refusal::Overloaded(what))?;
        let mut _parsed = Share::default();
        if _parsed.resize(envelope.size.bytes()).is_err() || body::is_swamped() {
            return Err(Refusal::Overloaded("large bodies in memory"));
        }
        Ok(Slot { _permit, _parsed })
    }
}

/// Counts a large answer against the budget until its client has taken it. The work is done, so it is
/// never refused; later requests are.
pub fn count(response: Response) -> Response {
    struct Counted(Bytes, #[expect(dead_code, reason = "held until it is dropped")] Share);

    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    let counted = |bytes: Bytes| {
        let mut share = Share::default();
        share.resize(bytes.len()).ok();
        Bytes::from_owner(Counted(bytes, share))
    };
    match response.body().size_hint().exact() {
        Some(size) if size <= body::FREE_BYTES as u64 => response,
        size => {
            let mut response =
                response.map(|body| body.map_frame(move |frame| frame.map_data(counted)).boxed());
            response.headers_mut().extend(size.map(|size| (http::header::CONTENT_LENGTH, size.into())));
            response
        }
    }
}
