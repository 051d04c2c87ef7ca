//! Caches one of the upstream's lists. It is fetched on demand, and concurrent callers share one fetch.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

const FRESH_FOR: Duration = Duration::from_secs(15);

/// The minimum interval between fetches that callers can trigger.
const MIN_AGE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    Recent,
    /// Used before refusing a request because of the list, which may be stale.
    Newest,
}

pub struct Cached<T> {
    held: Mutex<Option<Held<T>>>,
    changed_at: Mutex<Option<Instant>>,
    fetching: tokio::sync::Mutex<()>,
}

/// The last list fetched successfully, and the error if the latest fetch failed.
pub struct Listed<T> {
    pub list: Option<Arc<T>>,
    pub failure: Option<Arc<str>>,
}

struct Held<T> {
    listed: Listed<T>,
    began: Instant,
    ended: Instant,
}

impl<T> Cached<T> {
    /// The list, fetched anew if it is too old or has changed.
    pub async fn get<F: Future<Output = Result<T, String>>>(
        &self,
        freshness: Freshness,
        fetch: impl FnOnce() -> F,
    ) -> Listed<T> {
        let (asked, max_age) =
            (Instant::now(), if freshness == Freshness::Newest { MIN_AGE } else { FRESH_FOR });
        if let Some(listed) = self.younger_than(max_age, asked) {
            return listed;
        }
        // Stale-while-revalidate: while one caller refreshes an expired list, the others use the old one.
        let is_renewing = freshness == Freshness::Recent && self.fetching.try_lock().is_err();
        if let Some(listed) = self.younger_than(2 * FRESH_FOR, asked).filter(|_| is_renewing) {
            return listed;
        }
        let _turn = self.fetching.lock().await;
        if let Some(listed) = self.younger_than(max_age, asked) {
            return listed;
        }
        let began = Instant::now();
        let listed = match Box::pin(fetch()).await {
            Ok(list) => Listed { list: Some(Arc::new(list)), failure: None },
            Err(why) => Listed { failure: Some(why.into()), ..self.last() },
        };
        *self.held.lock() = Some(Held { listed: listed.clone(), began, ended: Instant::now() });
        listed
    }

    /// The cached list, however old.
    pub fn last(&self) -> Listed<T> {
        self.held.lock().as_ref().map_or(Listed { list: None, failure: None }, |held| held.listed.clone())
    }

    pub fn changed(&self) {
        *self.changed_at.lock() = Some(Instant::now());
    }

    fn younger_than(&self, max_age: Duration, asked: Instant) -> Option<Listed<T>> {
        let held = self.held.lock();
        let held = held.as_ref()?;
        let has_changed = self.changed_at.lock().is_some_and(|at| held.began <= at && at <= asked);
        let (age, took) = (asked.saturating_duration_since(held.ended), held.ended - held.began);
        // A list that is slow to fetch is cached for longer.
        let is_good = match held.listed.failure {
            Some(_) => age < took.max(MIN_AGE),
            None => age < max_age.max(10 * took) && !has_changed,
        };
        is_good.then(|| held.listed.clone())
    }
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self { held: Mutex::default(), changed_at: Mutex::default(), fetching: Default::default() }
    }
}

impl<T> Clone for Listed<T> {
    fn clone(&self) -> Self {
        Self { list: self.list.clone(), failure: self.failure.clone() }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::{Freshness::*, *};

    /// What the cache gives when a fetch would give `next` after `takes`.
    async fn get(cached: &Cached<u8>, freshness: Freshness, next: Option<u8>, takes: Duration) -> Option<u8> {
        let fetch = || async move {
            sleep(takes).await;
            next.ok_or_else(|| "down".to_owned())
        };
        cached.get(freshness, fetch).await.list.as_deref().copied()
    }

    #[tokio::test(start_paused = true)]
    async fn is_fetched_again_when_it_is_old_doubted_or_changed() {
        let (cached, quick) = (Cached::default(), Duration::from_millis(1));
        assert_eq!(get(&cached, Recent, Some(1), quick).await, Some(1));
        assert_eq!(get(&cached, Newest, Some(2), quick).await, Some(1));
        sleep(MIN_AGE).await;
        assert_eq!(get(&cached, Recent, Some(2), quick).await, Some(1));
        assert_eq!(get(&cached, Newest, Some(2), quick).await, Some(2));
        cached.changed();
        assert_eq!(get(&cached, Recent, Some(3), quick).await, Some(3));
        sleep(FRESH_FOR).await;
        assert_eq!(get(&cached, Recent, None, quick).await, Some(3));
        assert_eq!(cached.last().failure.as_deref(), Some("down"));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_list_is_fetched_once_for_all_and_kept_longer() {
        let (cached, slow) = (Cached::default(), Duration::from_secs(5));
        let both = tokio::join!(get(&cached, Recent, Some(1), slow), get(&cached, Newest, Some(2), slow));
        assert_eq!(both, (Some(1), Some(1)));
        sleep(9 * slow).await;
        assert_eq!(get(&cached, Newest, Some(2), slow).await, Some(1));
    }
}
