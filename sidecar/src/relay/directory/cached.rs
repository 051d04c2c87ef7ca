//! One list of the upstream's, fetched when it is needed and once for everyone who waits.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::{
    relay::Error,
    upstream::{self, Upstream},
};

const FRESH_FOR: Duration = Duration::from_secs(15);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

/// The least time between two fetches that are brought about by refusals.
const MIN_AGE: Duration = Duration::from_secs(1);

pub struct Cached<T> {
    held: Mutex<Option<Held<T>>>,
    changed_at: Mutex<Option<Instant>>,
    turn: tokio::sync::Mutex<()>,
}

/// The last list that arrived, and why no newer one has.
pub struct Listed<T> {
    pub list: Option<Arc<T>>,
    pub failure: Option<Arc<str>>,
}

struct Held<T> {
    listed: Listed<T>,
    source: Weak<Upstream>,
    began: Instant,
    ended: Instant,
}

impl<T> Cached<T> {
    /// The list, fetched anew if it is old or has changed. `doubts` makes all but the newest old.
    pub async fn get<F: Future<Output = Result<T, Error>>>(
        &self,
        upstream: &Arc<Upstream>,
        doubts: bool,
        fetch: impl FnOnce() -> F,
    ) -> Listed<T> {
        let (asked, max_age) = (Instant::now(), if doubts { MIN_AGE } else { FRESH_FOR });
        if let Some(listed) = self.younger_than(max_age, asked, upstream) {
            return listed;
        }
        // While one caller renews a list that has merely aged, the others go on with it.
        let is_renewing = !doubts && self.turn.try_lock().is_err();
        if let Some(listed) = self.younger_than(2 * FRESH_FOR, asked, upstream).filter(|_| is_renewing) {
            return listed;
        }
        let _turn = self.turn.lock().await;
        if let Some(listed) = self.younger_than(max_age, asked, upstream) {
            return listed;
        }
        let (began, patience) = (Instant::now(), FETCH_TIMEOUT.min(upstream.settings.timeout));
        let fetched = timeout(patience, Box::pin(fetch())).await;
        let listed = match fetched.unwrap_or(Err(upstream::Error::TimedOut(patience).into())) {
            Ok(list) => Listed { list: Some(Arc::new(list)), failure: None },
            Err(error) => {
                Listed { failure: Some(upstream.redactor().display(error).into()), ..self.last(upstream) }
            }
        };
        let source = Arc::downgrade(upstream);
        *self.held.lock() = Some(Held { listed: listed.clone(), source, began, ended: Instant::now() });
        listed
    }

    /// Whatever is known of `upstream`, however old.
    pub fn last(&self, upstream: &Arc<Upstream>) -> Listed<T> {
        let held = self.held.lock();
        let held = held.as_ref().filter(|held| held.source.as_ptr() == Arc::as_ptr(upstream));
        held.map_or(Listed { list: None, failure: None }, |held| held.listed.clone())
    }

    pub fn changed(&self) {
        *self.changed_at.lock() = Some(Instant::now());
    }

    fn younger_than(&self, max_age: Duration, asked: Instant, upstream: &Arc<Upstream>) -> Option<Listed<T>> {
        let held = self.held.lock();
        let held = held.as_ref().filter(|held| held.source.as_ptr() == Arc::as_ptr(upstream))?;
        let has_changed = self.changed_at.lock().is_some_and(|at| held.began <= at && at <= asked);
        let (age, took) = (asked.saturating_duration_since(held.ended), held.ended - held.began);
        // What is costly to fetch is fetched less often.
        let is_good = match held.listed.failure {
            Some(_) => age < took.max(MIN_AGE),
            None => age < max_age.max(10 * took) && !has_changed,
        };
        is_good.then(|| held.listed.clone())
    }
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self { held: Mutex::default(), changed_at: Mutex::default(), turn: Default::default() }
    }
}

impl<T> Clone for Listed<T> {
    fn clone(&self) -> Self {
        Self { list: self.list.clone(), failure: self.failure.clone() }
    }
}
