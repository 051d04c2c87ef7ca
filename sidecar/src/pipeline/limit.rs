//! Applies the rate limits of `spec.limits` to every request that needs a grant.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, RandomState},
    net::IpAddr,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_catalog::{
    limits::{Limits, Rate},
    mcp::{McpRequest, Need},
};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::{Admitted, Refusal};
use crate::store::Store;

/// Past this many callers within one period, the others share a single bucket.
const MAX_CALLERS: usize = 50_000;
const OVERFLOW: u64 = 0;
const SWEEP_EVERY: Duration = Duration::from_secs(1);

pub async fn take(
    admitted @ Admitted { inbound, service, .. }: &Admitted,
    request: &McpRequest,
) -> Result<(), Refusal> {
    // A stored call was counted when it was asked for.
    if request.need() == Ok(Need::Nothing) || admitted.caller.decision().is_some() {
        return Ok(());
    }
    let caller = admitted.limit_key();
    let limits = &service.catalog.limits;
    // Count locally even with a shared store, so that a store outage does not allow a fresh burst.
    let own = inbound.pipeline.limiter.take(limits, caller, inbound.began);
    let shared = match &service.store {
        Some(store) => Box::pin(take_shared(store, &inbound.pipeline.id, limits, caller)).await,
        None => None,
    };
    shared.unwrap_or(own).map_err(Refusal::RateLimited)
}

async fn take_shared(
    store: &Store,
    connection: &str,
    limits: &Limits,
    caller: (&str, Option<IpAddr>),
) -> Option<Result<(), Duration>> {
    // The key is hashed, since the store does not need callers' names.
    let caller = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &serde_json::to_vec(&caller).ok()?));
    let buckets = [
        (format!("{connection}:rate"), limits.connection),
        (format!("{connection}:rate:{caller}"), limits.per_caller),
    ];
    let buckets = Vec::from_iter(buckets.into_iter().filter_map(|(key, rate)| Some((key, rate?))));
    if buckets.is_empty() { None } else { store.take(&buckets).await }
}

/// This replica's rate limiter. It outlives reloads, so that an edit does not allow a fresh burst.
#[derive(Default)]
pub struct Limiter {
    buckets: Mutex<Buckets>,
    hasher: RandomState,
}

/// Token buckets, each stored as the time at which it will be full again.
#[derive(Default)]
struct Buckets {
    rates: [Option<Rate>; 2],
    connection: Option<Instant>,
    callers: HashMap<u64, Instant>,
    swept_at: Option<Instant>,
}

impl Limiter {
    /// Counts a request against both limits, or counts it against neither and returns how long to wait.
    fn take(&self, limits: &Limits, caller: impl Hash, now: Instant) -> Result<(), Duration> {
        let rates = [limits.connection, limits.per_caller];
        if rates == [None, None] {
            return Ok(());
        }
        let mut buckets = self.buckets.lock();
        if buckets.rates != rates {
            // Bucket levels from the old rates are meaningless at the new rates.
            *buckets = Buckets { rates, ..Buckets::default() };
        }
        let key = buckets.place_for(self.hasher.hash_one(caller), now);
        let own =
            limits.per_caller.map(|rate| rate.take(buckets.callers.get(&key).copied(), now)).transpose()?;
        buckets.connection = limits.connection.map(|rate| rate.take(buckets.connection, now)).transpose()?;
        buckets.callers.extend(own.map(|full_at| (key, full_at)));
        Ok(())
    }
}

impl Buckets {
    fn place_for(&mut self, key: u64, now: Instant) -> u64 {
        let is_due = self.swept_at.is_none_or(|at| now >= at + SWEEP_EVERY);
        if is_due && self.callers.len() >= MAX_CALLERS {
            self.callers.retain(|_, full_at| *full_at > now);
            self.swept_at = Some(now);
        }
        if self.callers.len() < MAX_CALLERS || self.callers.contains_key(&key) { key } else { OVERFLOW }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn limits(connection: Option<u32>, per_caller: u32) -> Limits {
        let rate = |burst| Rate::new(burst, MINUTE);
        let (connection, per_caller) = (connection.map(rate), Some(rate(per_caller)));
        Limits { connection, per_caller, ..Limits::default() }
    }

    #[test]
    fn a_refused_caller_does_not_use_up_the_connection() {
        let (limiter, limits, now) = (Limiter::default(), limits(Some(2), 1), Instant::now());
        let admitted = ["a", "a", "a", "b", "c"].map(|caller| limiter.take(&limits, caller, now).is_ok());
        assert_eq!(admitted, [true, false, false, true, false]);
    }

    #[test]
    fn a_flood_of_callers_neither_grows_it_nor_frees_one_who_is_limited() {
        let (limiter, limits, now) = (Limiter::default(), limits(None, 1), Instant::now());
        let admitted = (0..MAX_CALLERS + 100).filter(|caller| limiter.take(&limits, caller, now).is_ok());
        assert_eq!(admitted.count(), MAX_CALLERS + 1);
        assert_eq!(limiter.take(&limits, 7_usize, now), Err(MINUTE));
        assert_eq!(limiter.take(&limits, "new", now + MINUTE), Ok(()));
        assert_eq!(limiter.buckets.lock().callers.len(), 1);
    }
}
