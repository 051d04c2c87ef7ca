//! A bounded table of sessions, each of which belongs to one caller.

use std::{collections::HashMap, sync::Arc, time::Duration};

use outrigger_policy::Caller;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

const MAX_IDLE: Duration = Duration::from_secs(30 * 60);
const SWEEP_EVERY: Duration = Duration::from_secs(60);

/// A session ends when its `T` is dropped.
pub struct SessionTable<T> {
    entries: Mutex<HashMap<String, Entry<T>>>,
    capacity: usize,
}

struct Entry<T> {
    owner: Arc<Caller>,
    used_at: Instant,
    value: T,
}

impl<T: Send + 'static> SessionTable<T> {
    pub fn new(capacity: usize) -> Arc<Self> {
        let table = Arc::new(Self { entries: Mutex::default(), capacity });
        let swept = Arc::downgrade(&table);
        tokio::spawn(async move {
            loop {
                sleep(SWEEP_EVERY).await;
                let Some(table) = swept.upgrade() else { return };
                table.entries.lock().retain(|_, entry| entry.used_at.elapsed() <= MAX_IDLE);
            }
        });
        table
    }

    pub fn drain(&self) -> Vec<T> {
        self.entries.lock().drain().map(|(_, entry)| entry.value).collect()
    }

    /// Calls `look` on the session `key`, first creating it with `open` if it is missing. Returns `None` for
    /// another caller's session, as if it did not exist.
    pub fn enter<R>(
        &self,
        key: &str,
        caller: &Arc<Caller>,
        open: impl FnOnce() -> Option<T>,
        look: impl FnOnce(&mut T) -> R,
    ) -> Option<R> {
        let (mut entries, now) = (self.entries.lock(), Instant::now());
        if !entries.contains_key(key) {
            let value = open()?;
            // Many clients never close a session, so evict an old session instead of refusing the new one.
            if entries.len() >= self.capacity
                && let Some(evicted) = eviction_candidate(&entries)
            {
                entries.remove(&evicted);
            }
            entries.insert(key.to_owned(), Entry { owner: caller.clone(), used_at: now, value });
        }
        // A client may open a session to look at the public tools, and log in afterwards.
        let entry =
            entries.get_mut(key).filter(|it| it.owner.id() == caller.id() || it.owner.is_anonymous())?;
        (entry.owner, entry.used_at) = (caller.clone(), now);
        Some(look(&mut entry.value))
    }
}

fn eviction_candidate<T>(entries: &HashMap<String, Entry<T>>) -> Option<String> {
    let mut held = HashMap::<&str, usize>::new();
    entries.values().for_each(|entry| *held.entry(entry.owner.id()).or_default() += 1);
    let rank = |entry: &Entry<T>| (held[entry.owner.id()], std::cmp::Reverse(entry.used_at));
    entries.iter().max_by_key(|(_, entry)| rank(entry)).map(|(key, _)| key.clone())
}

#[cfg(test)]
mod tests {
    use outrigger_policy::Policy;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn drops_a_session_once_it_has_been_idle_for_half_an_hour() {
        let (table, caller, value) =
            (SessionTable::new(8), Arc::new(Policy::default().anonymous()), Arc::new(()));
        table.enter("a", &caller, || Some(value.clone()), |_| ());
        for _ in 0..3 {
            sleep(MAX_IDLE).await;
            assert_eq!(table.enter("a", &caller, || None, |_| ()), Some(()));
        }
        sleep(MAX_IDLE + 2 * SWEEP_EVERY).await;
        assert_eq!(Arc::strong_count(&value), 1);
    }
}
