//! The client for the Valkey or Redis server where replicas share rate limits, used confirmations and recent
//! writes.
//!
//! Such a query may return `None`, and the replica then falls back to its local state. A gateway's `state` has
//! no fallback, and is on this server or in a `file`. No call waits for a server that is known to be down.

mod file;
mod state;
#[cfg(test)]
mod tests;

use std::{error::Error, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use outrigger_catalog::limits::{self, Rate};
use outrigger_spec::{Mounts, Secret};
use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, Cmd, FromRedisValue, RedisConnectionInfo, RedisResult, aio::MultiplexedConnection,
};
use tokio::{
    net::TcpStream,
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_rustls::TlsConnector;
use tokio_util::{either::Either, task::AbortOnDropHandle};

pub use self::file::StateFile;
use crate::client::tls;

const PATIENCE: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// A Lua script that applies [`Rate::take`] to all keys or to none, using the server's clock. It returns the
/// microseconds to wait, or 0.
const TAKE: &str = "
local time = redis.call('TIME')
local now, owed = time[1] * 1000000 + time[2], {}
for i, key in ipairs(KEYS) do
  owed[i] = math.max((tonumber(redis.call('GET', key)) or now) - now, 0) + ARGV[2 * i - 1]
  if owed[i] > tonumber(ARGV[2 * i]) then return owed[i] - ARGV[2 * i] end
end
for i, key in ipairs(KEYS) do
  redis.call('SET', key, string.format('%.0f', now + owed[i]), 'PX', string.format('%.0f', owed[i] / 1000 + 1))
end
return 0";

/// Sets or deletes one field of a hash, unless it must hold a value that it does not. An empty text stands for none.
const SET_FIELD: &str = "
if ARGV[2] ~= '' and redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
if ARGV[3] == '' then redis.call('HDEL', KEYS[1], ARGV[1]) return 1 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[4]) then redis.call('PEXPIRE', KEYS[1], ARGV[4]) end
return 1";

/// The store's settings, password and CA. The connection is reused until they change.
type MadeFrom = (limits::Store, [Option<Secret>; 2]);

pub struct Store {
    made_from: MadeFrom,
    mounts: Mounts,
    /// `None` until the first attempt to connect has ended.
    connection: watch::Sender<Option<Result<MultiplexedConnection, String>>>,
    has_failed: Arc<Notify>,
    /// Why the server refused the last rate or claim. The connection stays, since a gateway's state shares it.
    last_refusal: Mutex<Option<String>>,
    _task: AbortOnDropHandle<()>,
}

impl Store {
    pub fn reuse_or_new(before: Option<&Arc<Self>>, settings: &limits::Store, mounts: &Mounts) -> Arc<Self> {
        let secrets = [&settings.spec.password_ref, &settings.spec.ca_ref];
        let made_from = (settings.clone(), secrets.map(|at| mounts.secret(at.as_ref()?).ok().cloned()));
        before.filter(|it| it.made_from == made_from).cloned().unwrap_or_else(|| {
            let (connection, has_failed) = (watch::Sender::default(), Arc::<Notify>::default());
            let task =
                stay_connected(settings.clone(), mounts.clone(), connection.clone(), has_failed.clone());
            let _task = AbortOnDropHandle::new(tokio::spawn(task));
            Arc::new(Self {
                made_from,
                mounts: mounts.clone(),
                connection,
                has_failed,
                last_refusal: Mutex::default(),
                _task,
            })
        })
    }

    /// Charges one request to all of `buckets`. If any is empty, charges none and returns the time to wait.
    pub async fn take(&self, buckets: &[(String, Rate)]) -> Option<Result<(), Duration>> {
        let mut script = redis::cmd("EVAL");
        script.arg(TAKE).arg(buckets.len());
        // The key includes the rate, since a bucket's state is meaningless at another rate.
        let micros = |rate: &Rate| [rate.interval, rate.period].map(|it| (it.as_micros() as u64).max(1));
        for (key, [interval, period]) in buckets.iter().map(|(key, rate)| (key, micros(rate))) {
            script.arg(format!("outrigger:{key}:{interval}:{period}"));
        }
        for (_, rate) in buckets {
            script.arg(&micros(rate));
        }
        let wait: u64 = self.ask(&script).await?;
        Some(if wait == 0 { Ok(()) } else { Err(Duration::from_micros(wait)) })
    }

    /// Claims `key` for `period`. Returns false if a replica has already claimed it.
    pub async fn claim(&self, key: &str, period: Duration) -> Option<bool> {
        let mut set = redis::cmd("SET");
        set.arg(format!("outrigger:{key}")).arg(1).arg("NX").arg("EX").arg(period.as_secs());
        Some(self.ask::<Option<String>>(&set).await?.is_some())
    }

    pub async fn fields(&self, key: &str) -> Option<Vec<(String, String)>> {
        self.ask(redis::cmd("HGETALL").arg(format!("outrigger:{key}"))).await
    }

    /// Sets a field for at least a number of milliseconds, or deletes it. Returns false if it is `expected` to hold
    /// something else.
    pub async fn set_field(
        &self,
        key: &str,
        field: &str,
        expected: Option<String>,
        new: Option<(String, u64)>,
    ) -> Option<bool> {
        let (value, milliseconds) = new.unwrap_or_default();
        let mut script = redis::cmd("EVAL");
        script.arg(SET_FIELD).arg(1).arg(format!("outrigger:{key}")).arg(field);
        self.ask(script.arg(expected.unwrap_or_default()).arg(value).arg(milliseconds.max(1))).await
    }

    pub fn problem(&self) -> Option<String> {
        let why = self.connection.borrow().clone()?.err().or_else(|| self.last_refusal.lock().clone())?;
        let field = &self.made_from.0.field;
        Some(format!("{field}: each replica counts for itself, since the store cannot be used: {why}"))
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let answer = self.send(command).await.ok()?;
        *self.last_refusal.lock() = answer.as_ref().err().map(ToString::to_string);
        answer.ok()
    }

    /// The outer error says why there was no answer. The inner one is the server's refusal of this command.
    async fn send<T: FromRedisValue>(&self, command: &Cmd) -> Result<RedisResult<T>, String> {
        let mut connections = self.connection.subscribe();
        let asking = async {
            let known = connections.wait_for(Option::is_some).await.map(|it| it.clone());
            let mut connection = known.ok().flatten().unwrap_or_else(|| Err("it is closed".into()))?;
            match command.query_async(&mut connection).await {
                // After a failover, only a new connection reaches the new primary.
                Err(error) if error.code().is_none_or(|code| code == "READONLY") => {
                    Err(self.reconnect(error.to_string()))
                }
                answer => Ok(answer),
            }
        };
        let late = |_| Err(self.reconnect(format!("no answer within {PATIENCE:?}")));
        timeout(PATIENCE, asking).await.unwrap_or_else(late)
    }

    fn reconnect(&self, why: String) -> String {
        self.connection.send_replace(Some(Err(why.clone())));
        self.has_failed.notify_waiters();
        why
    }
}

async fn stay_connected(
    settings: limits::Store,
    mounts: Mounts,
    current: watch::Sender<Option<Result<MultiplexedConnection, String>>>,
    has_failed: Arc<Notify>,
) {
    loop {
        let why = match timeout(CONNECT_TIMEOUT, connect(&settings, &mounts)).await {
            Ok(Ok((connection, driver))) => {
                let failed = has_failed.notified();
                current.send_replace(Some(Ok(connection)));
                tokio::select! {
                    () = driver => Some("it closed the connection".into()),
                    () = failed => None,
                }
            }
            Ok(Err(error)) => Some(error.to_string()),
            Err(_) => Some(format!("no connection within {CONNECT_TIMEOUT:?}")),
        };
        why.map(|why| current.send_replace(Some(Err(why))));
        sleep(RECONNECT_AFTER).await;
    }
}

type Connected = (MultiplexedConnection, BoxFuture<'static, ()>);

async fn connect(
    settings: &limits::Store,
    mounts: &Mounts,
) -> Result<Connected, Box<dyn Error + Send + Sync>> {
    let mut login = RedisConnectionInfo::default().set_db(settings.database.into()).set_skip_set_lib_name();
    if let Some(user) = &settings.user {
        login = login.set_username(user);
    }
    if let Some(at) = &settings.spec.password_ref {
        login = login.set_password(String::from_utf8_lossy(mounts.secret(at)?.expose()));
    }
    let tcp = TcpStream::connect((settings.host.as_str(), settings.port)).await?;
    tcp.set_nodelay(true)?;
    let stream = if settings.uses_tls {
        let connector =
            TlsConnector::from(Arc::new(tls::client(settings.spec.ca_ref.as_ref(), None, mounts, true)?));
        Either::Left(connector.connect(settings.host.clone().try_into()?, tcp).await?)
    } else {
        Either::Right(tcp)
    };
    let config = AsyncConnectionConfig::new().set_response_timeout(None);
    let (mut connection, driver) = MultiplexedConnection::new_with_config(&login, stream, config).await?;
    let (mut driver, ping) = (Box::pin(driver), redis::cmd("PING"));
    // Send a PING, since a server that hangs or needs a password still accepts connections.
    tokio::select! {
        answer = ping.exec_async(&mut connection) => answer?,
        () = &mut driver => return Err("it closed the connection".into()),
    }
    Ok((connection, driver))
}
