//! Caches the results of reads, and coalesces concurrent identical reads into one fetch.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use http::{HeaderName, HeaderValue};
use outrigger_formats::json;
use outrigger_rest::{Content, Outcome};
use ring::digest::{Context, SHA256};
use serde::Serialize;

use super::call::SharingKey;
use crate::memory::BUDGETS;

const ENTRY_OVERHEAD_BYTES: usize = 512;

type Key = [u8; 32];
type Entry = Arc<(Outcome, Duration)>;

#[derive(Default)]
pub struct Cache {
    entries: OnceLock<moka::future::Cache<Key, Entry>>,
    /// A write counter in every key, so that a read which overlaps a write is stored under an obsolete key.
    writes: AtomicU64,
}

/// A guard that clears the cache when the write ends, even by failure or cancellation.
pub struct Write<'a>(&'a Cache);

impl Drop for Write<'_> {
    fn drop(&mut self) {
        self.0.clear();
    }
}

impl Cache {
    pub fn write(&self) -> Write<'_> {
        Write(self)
    }

    pub fn clear(&self) {
        self.writes.fetch_add(1, Ordering::SeqCst);
        self.entries.get().inspect(|entries| entries.invalidate_all());
    }

    pub fn key<'a>(
        &self,
        call: impl Serialize,
        sharing_key: SharingKey,
        forwarded: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
    ) -> Key {
        let mut digest = Context::new(&SHA256);
        digest.update(&self.writes.load(Ordering::SeqCst).to_le_bytes());
        digest.update(&sharing_key);
        digest.update(&serde_json::to_vec(&call).unwrap_or_default());
        for (name, value) in forwarded {
            [name.as_ref(), &b":"[..], value.as_bytes(), b"\n"].iter().for_each(|part| digest.update(part));
        }
        digest.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }

    /// An error is shared with the callers that waited for the fetch, but is not cached.
    pub async fn get_or_run(&self, key: Key, ttl: Duration, run: impl Future<Output = Outcome>) -> Outcome {
        let entries = self.entries.get_or_init(|| {
            moka::future::Cache::builder()
                .max_capacity(BUDGETS.cache as u64)
                .weigher(weigh)
                .expire_after(OwnTtl)
                .build()
        });
        let fetch = async {
            let outcome = run.await;
            if outcome.is_error() { Err(outcome) } else { Ok(Arc::new((outcome, ttl))) }
        };
        match entries.try_get_with(key, fetch).await {
            Ok(entry) => entry.0.clone(),
            Err(error) => Arc::unwrap_or_clone(error),
        }
    }
}

fn weigh(_: &Key, entry: &Entry) -> u32 {
    let size = match &entry.0.content {
        Content::Text { text, .. } if entry.0.structured.is_some() => {
            2 * text.capacity() + json::Outline::of(text.as_bytes()).bytes()
        }
        Content::Text { text, .. } => text.capacity(),
        Content::Binary { bytes, .. } => bytes.len(),
    };
    (size + ENTRY_OVERHEAD_BYTES).try_into().unwrap_or(u32::MAX)
}

struct OwnTtl;

impl moka::Expiry<Key, Entry> for OwnTtl {
    fn expire_after_create(&self, _: &Key, entry: &Entry, _: Instant) -> Option<Duration> {
        Some(entry.1)
    }

    fn expire_after_update(
        &self,
        _: &Key,
        entry: &Entry,
        _: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        Some(entry.1)
    }
}
