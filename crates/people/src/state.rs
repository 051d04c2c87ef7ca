//! The gateway's state: records in the [`Store`], each of which is JSON with a format version.
//!
//! | Key, after `state:{gateway}:` | Holds |
//! |---|---|
//! | `person:{id}` | One person's grants and accounts, so that any change to them is one atomic swap. |
//! | `key:{id}` | The key that seals tokens and grants. |
//! | `tries:{id}` | The recent failures to connect an account. |
//! | `lease:{id}` | Which replica is using a refresh token. |
//! | `approval:{id}` | A call that needs approval, its decision and its result. It is sealed, as are the next three. |
//! | `call:{id}` | The latest request for one call. |
//! | `asker:{id}` | One caller's requests that may still be waiting. |
//! | `decided:{id}` | The requests that one person decided last. |

mod key;
mod lease;
mod person;
mod sealed;
mod tries;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use moka::sync::Cache;
use outrigger_formats::json;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::key::Keyring;
pub use self::{
    key::StateKey,
    person::{Person, StoredAccount},
    sealed::Expiring,
    tries::Limit,
};
use crate::{Durability, Error, Settings, Store, time::Time};

const FORMAT: u32 = 1;
const MAX_CONFLICTS: usize = 100;
/// How long calls may go by a copy of a person's record.
const FRESH_FOR: Duration = Duration::from_millis(500);
const CACHE_BYTES: u64 = 4 << 20;

pub struct State {
    pub store: Arc<dyn Store>,
    prefix: String,
    keyring: Keyring,
    /// Each record, with the time just before it was read.
    recent: Cache<String, (Instant, Arc<Person>)>,
}

trait Record: Default + Serialize + DeserializeOwned {
    /// When the record can go, or `None` if it is kept.
    fn expires(&self) -> Option<Time>;
}

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    format: u32,
    record: R,
}

impl State {
    pub fn new(store: Arc<dyn Store>, settings: &Settings, before: Option<&Self>) -> Self {
        let recent = Cache::builder().max_capacity(CACHE_BYTES).time_to_live(FRESH_FOR);
        Self {
            store,
            prefix: format!("state:{}:", settings.gateway),
            keyring: Keyring::new(settings, before.map(|it| &it.keyring)),
            recent: recent.weigher(|_, (_, person): &(_, Arc<Person>)| person.bytes() as u32).build(),
        }
    }

    pub async fn person(&self, id: &str) -> Result<Arc<Person>, Error> {
        let began = Instant::now();
        let person = Arc::new(self.read::<Person>(&format!("person:{id}")).await?);
        self.recent.insert(id.into(), (began, person.clone()));
        Ok(person)
    }

    /// Like `person`, but up to [`FRESH_FOR`] old, which saves most calls a trip to the store.
    pub async fn recent_person(&self, id: &str) -> Result<Arc<Person>, Error> {
        match self.recent.get(id).filter(|(read_at, _)| read_at.elapsed() < FRESH_FOR) {
            Some((_, person)) => Ok(person),
            None => Box::pin(self.person(id)).await,
        }
    }

    /// Applies `change` atomically. It runs again if another replica changed the record meanwhile.
    pub async fn update_person<T>(
        &self,
        id: &str,
        mut change: impl FnMut(&mut Person) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let change = |person: &mut Person| {
            person.drop_expired(Time::now());
            change(person)
        };
        let result = self.update(&format!("person:{id}"), change).await;
        self.recent.invalidate(id);
        result
    }

    /// Like `update_person`, but returns only when no replica can still be using the old record.
    pub async fn revoke<T>(&self, id: &str, mut change: impl FnMut(&mut Person) -> T) -> Result<T, Error> {
        let result = self.update_person(id, |person| Ok(change(person))).await?;
        self.wait_for_caches().await;
        Ok(result)
    }

    pub async fn wait_for_caches(&self) {
        tokio::time::sleep(FRESH_FOR).await;
    }

    pub async fn person_ids(&self) -> Result<Vec<String>, Error> {
        self.ids("person").await
    }

    /// The id of each record of one kind.
    pub async fn ids(&self, kind: &str) -> Result<Vec<String>, Error> {
        let prefix = format!("{}{kind}:", self.prefix);
        let keys = self.store.keys(&prefix).await.map_err(Error::Store)?;
        Ok(keys.iter().filter_map(|key| Some(key.strip_prefix(&prefix)?.to_owned())).collect())
    }

    async fn read<R: Record>(&self, name: &str) -> Result<R, Error> {
        decode(self.store.get(&format!("{}{name}", self.prefix)).await.map_err(Error::Store)?.as_deref())
    }

    async fn update<R: Record, T>(
        &self,
        name: &str,
        change: impl FnMut(&mut R) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.update_with(name, Durability::Usual, change).await
    }

    async fn update_with<R: Record, T>(
        &self,
        name: &str,
        durability: Durability,
        mut change: impl FnMut(&mut R) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let key = format!("{}{name}", self.prefix);
        for _ in 0..MAX_CONFLICTS {
            let old = self.store.get(&key).await.map_err(Error::Store)?;
            let mut record = decode(old.as_deref())?;
            let result = change(&mut record)?;
            let lifetime = record.expires().map(|time| time.since(Time::now()));
            let new = serde_json::to_vec(&Stored { format: FORMAT, record })
                .map_err(|error| Error::Store(error.to_string()))?;
            let new = (lifetime != Some(Duration::ZERO)).then_some(new);
            let swap = self.store.swap(&key, old.as_deref(), new.as_deref(), lifetime, durability);
            if new == old || swap.await.map_err(Error::Store)? {
                return Ok(result);
            }
        }
        Err(Error::contended())
    }
}

/// A record that cannot be read is an error, so that it is never overwritten.
fn decode<R: Record>(bytes: Option<&[u8]>) -> Result<R, Error> {
    let Some(bytes) = bytes else { return Ok(R::default()) };
    let damaged = |_| Error::Store("a record in it is damaged".into());
    match json::parse::<Stored<serde::de::IgnoredAny>>(bytes).map_err(damaged)?.format {
        FORMAT => Ok(json::parse::<Stored<R>>(bytes).map_err(damaged)?.record),
        other => Err(Error::Store(format!("a record has format {other}, which needs a newer release"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_record_from_a_newer_release_or_a_damaged_one() {
        let why = |text: &str| decode::<Person>(Some(text.as_bytes())).err().unwrap().to_string();
        assert!(why(r#"{"format":2,"record":[]}"#).ends_with("format 2, which needs a newer release"));
        assert!(why(r#"{"format":1,"record":7}"#).ends_with("damaged"));
    }
}
