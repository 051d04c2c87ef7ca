//! A gateway's state in one embedded file, for `outrigger serve --state`. Each commit is synced to the disk.

use std::{
    error::Error,
    fs::File,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Arc,
    time::{Duration, Instant, UNIX_EPOCH},
};

use async_trait::async_trait;
use outrigger_people::{Durability, Incarnation};
use parking_lot::Mutex;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

/// Each key's expiry, in milliseconds since the Unix epoch, and its value.
const TABLE: TableDefinition<&str, (u64, &[u8])> = TableDefinition::new("state");
const CACHE_BYTES: usize = 4 << 20;
const PURGE_EVERY: Duration = Duration::from_mins(10);

type Failure = Box<dyn Error + Send + Sync>;

pub struct StateFile {
    database: Arc<Database>,
    purged: Mutex<Option<Instant>>,
}

impl StateFile {
    /// Creates the file if it is missing, for its owner alone. Only one process can have it open.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        File::options().append(true).create(true).mode(0o600).open(path)?;
        let database = Database::builder().set_cache_size(CACHE_BYTES).create(path)?;
        let transaction = database.begin_write()?;
        transaction.open_table(TABLE)?;
        transaction.commit()?;
        Ok(Self { database: database.into(), purged: Mutex::default() })
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, String> {
        let database = self.database.clone();
        let done = tokio::task::spawn_blocking(move || work(&database)).await;
        done.map_err(Failure::from).flatten().map_err(|error| error.to_string())
    }

    fn is_purge_due(&self) -> bool {
        let mut purged = self.purged.lock();
        let is_due = purged.is_none_or(|time| time.elapsed() > PURGE_EVERY);
        *purged = if is_due { Some(Instant::now()) } else { *purged };
        is_due
    }
}

#[async_trait]
impl outrigger_people::Store for StateFile {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        let key = key.to_owned();
        self.run(move |database| live(&database.begin_read()?.open_table(TABLE)?, &key)).await
    }

    /// Each commit is on the disk when it returns, whichever durability is asked for.
    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        lifetime: Option<Duration>,
        _: Durability,
    ) -> Result<bool, String> {
        let (key, old, new, purges) =
            (key.to_owned(), old.map(Vec::from), new.map(Vec::from), self.is_purge_due());
        self.run(move |database| {
            let transaction = database.begin_write()?;
            let mut table = transaction.open_table(TABLE)?;
            if live(&table, &key)? != old {
                return Ok(false);
            }
            let expires = lifetime.map_or(u64::MAX, |it| now() + it.as_millis() as u64);
            match &new {
                Some(value) => drop(table.insert(&*key, (expires, &value[..]))?),
                None => drop(table.remove(&*key)?),
            }
            if purges {
                table.retain(|_, (expires, _)| now() < expires)?;
            }
            drop(table);
            transaction.commit()?;
            Ok(true)
        })
        .await
    }

    async fn incarnation(&self) -> Result<Incarnation, String> {
        Ok(Incarnation { id: String::new(), is_durable: true })
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, String> {
        let prefix = prefix.to_owned();
        self.run(move |database| {
            let mut keys = Vec::new();
            for entry in database.begin_read()?.open_table(TABLE)?.range(&*prefix..)? {
                let (key, value) = entry?;
                if !key.value().starts_with(&prefix) {
                    break;
                }
                keys.extend((now() < value.value().0).then(|| key.value().to_owned()));
            }
            Ok(keys)
        })
        .await
    }

    async fn warnings(&self) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }
}

fn live(
    table: &impl ReadableTable<&'static str, (u64, &'static [u8])>,
    key: &str,
) -> Result<Option<Vec<u8>>, Failure> {
    Ok(table.get(key)?.filter(|entry| now() < entry.value().0).map(|entry| entry.value().1.to_vec()))
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
