//! A gateway's state on a Valkey or Redis server.

use std::{collections::BTreeSet, error::Error, time::Duration};

use async_trait::async_trait;
use outrigger_people::{Durability, Incarnation};
use redis::{Cmd, FromRedisValue};
use tokio::time::timeout;

use super::{Store, connect};

const FSYNC_TIMEOUT: Duration = Duration::from_secs(8);

/// Compares and swaps. An empty text stands for no value, and 0 for no expiry.
const SWAP: &str = "
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1])
elseif ARGV[3] == '0' then redis.call('SET', KEYS[1], ARGV[2])
else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
return 1";

impl Store {
    async fn run<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, String> {
        self.send(command).await?.map_err(|refusal| refusal.to_string())
    }

    /// Empty if the server does not allow the command.
    async fn info(&self) -> Result<String, String> {
        Ok(self.send(&redis::cmd("INFO")).await?.unwrap_or_default())
    }

    async fn swap_on_disk(&self, swap: Cmd) -> Result<bool, String> {
        let mut commands = redis::pipe();
        commands.add_command(swap).cmd("WAITAOF").arg(&[1, 0, 0]);
        // WAITAOF blocks its connection until the next fsync, so it gets one of its own.
        let swapping = async {
            let (mut connection, driver) = connect(&self.made_from.0, &self.mounts).await?;
            tokio::select! {
                answer = commands.query_async::<(bool, (u8, u8))>(&mut connection) => Ok(answer?.0),
                () = driver => Err(Box::<dyn Error + Send + Sync>::from("it closed the connection")),
            }
        };
        let swapped = timeout(FSYNC_TIMEOUT, swapping)
            .await
            .map_err(|_| format!("no fsync within {FSYNC_TIMEOUT:?}"))?;
        swapped.map_err(|error| error.to_string())
    }
}

#[async_trait]
impl outrigger_people::Store for Store {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, String> {
        self.run(redis::cmd("GET").arg(format!("outrigger:{key}"))).await
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        lifetime: Option<Duration>,
        durability: Durability,
    ) -> Result<bool, String> {
        let milliseconds = lifetime.map_or(0, |it| it.as_millis().max(1) as u64);
        let mut script = redis::cmd("EVAL");
        script.arg(SWAP).arg(1).arg(format!("outrigger:{key}"));
        script.arg(old.unwrap_or_default()).arg(new.unwrap_or_default()).arg(milliseconds);
        match durability {
            Durability::Usual => self.run(&script).await,
            Durability::OnDisk => self.swap_on_disk(script).await,
        }
    }

    async fn incarnation(&self) -> Result<Incarnation, String> {
        let info = self.info().await?;
        let id = value(&info, "run_id").ok_or("it must allow INFO, by which a restart is noticed")?;
        Ok(Incarnation { id: id.into(), is_durable: is_durable(&info) })
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, String> {
        // The prefix has only Kubernetes names, so nothing in it is a pattern. A scan may repeat a key.
        let (pattern, mut cursor, mut all) = (format!("outrigger:{prefix}*"), 0, BTreeSet::new());
        loop {
            let mut scan = redis::cmd("SCAN");
            let keys: Vec<String>;
            (cursor, keys) =
                self.run(scan.arg(cursor).arg("MATCH").arg(&pattern).arg("COUNT").arg(1000)).await?;
            all.extend(keys.iter().filter_map(|key| Some(key.strip_prefix("outrigger:")?.to_owned())));
            if cursor == 0_u64 {
                return Ok(all.into_iter().collect());
            }
        }
    }

    async fn warnings(&self) -> Result<Vec<String>, String> {
        Ok(risks(&self.info().await?).into_iter().map(|risk| format!("spec.store: {risk}")).collect())
    }
}

fn value<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
}

/// Whether `WAITAOF` exists, and makes a change last. A replica that takes over may lag, whatever is on the disk.
fn is_durable(info: &str) -> bool {
    let version =
        value(info, "redis_version").unwrap_or_default().split('.').map(|it| it.parse().unwrap_or(0));
    version.ge([7, 2])
        && value(info, "aof_enabled") == Some("1")
        && value(info, "connected_slaves") == Some("0")
}

/// What the server's `INFO` says of the ways in which it may lose data.
fn risks(info: &str) -> Vec<String> {
    let persistence = match value(info, "aof_enabled") {
        Some("1") => None,
        Some(_) => {
            Some("it does not persist each write, so a restart loses accounts; set appendonly yes".into())
        }
        None => {
            Some("it does not say whether it persists; set appendonly yes, and allow the INFO command".into())
        }
    };
    let eviction = value(info, "maxmemory_policy").filter(|policy| *policy != "noeviction");
    let eviction = eviction.map(|policy| {
        format!("it may evict sign-ins and accounts ({policy}); set maxmemory-policy noeviction")
    });
    persistence.into_iter().chain(eviction).collect()
}
