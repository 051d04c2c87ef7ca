//! The workers that run models' queries, shared so that no caller can hold up another.
//!
//! A query keeps its worker while it waits for the service, and a waiting worker is small. So there are many, and
//! their memory is measured instead of being set aside. A caller is sure of one worker, may borrow a few spare
//! ones, and computes in one at a time.

mod ledger;
pub(super) mod wire;

use std::{sync::Arc, time::Duration};

use moka::sync::Cache;
use outrigger_formats::json;
use outrigger_query::{Reply, Request};
use outrigger_rest::Cause;
use outrigger_worker::{Conversation, Failure, Lease, Meter, Pool, Program};
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};

use self::ledger::Ledger;
use crate::memory;

const MIB: usize = 1 << 20;
const BYTES_PER_WORKER: usize = 3 * MIB;
const MAX_WORKERS: usize = 64;
const MAX_IDLE_WORKERS: usize = 4;
/// Room for the largest value of a query, escaped.
const MAX_REQUEST_BYTES: u64 = 5 << 20;
const MAX_WAIT: Duration = Duration::from_secs(30);
const MEASURE_EVERY: Duration = Duration::from_millis(10);
/// Longer than any query lives.
const FORGET_CALLERS_AFTER: Duration = Duration::from_secs(300);

pub struct Queries {
    budget: usize,
    pool: Pool,
    spares: Arc<Semaphore>,
    callers: Cache<u64, Arc<Share>>,
    ledger: Mutex<Ledger>,
}

/// What one caller is sure of.
struct Share {
    worker: Arc<Semaphore>,
    cpu: Semaphore,
}

pub struct Worker<'a> {
    queries: &'a Queries,
    conversation: Conversation<'a>,
    share: Arc<Share>,
    _permits: (OwnedSemaphorePermit, Lease<'a>),
}

/// One query's entry in the ledger, which is removed on drop.
pub struct Watchdog<'a> {
    queries: &'a Queries,
    query: u64,
    caller: u64,
    meter: Meter,
}

/// Each text continues "The query was stopped: ".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("too many queries are running. Try again shortly")]
    Busy,
    #[error("memory is short. Run fewer queries at once, or keep fewer fields")]
    Crowded,
    #[error("it computed for {} s without an end", .0.as_secs())]
    TimedOut(Duration),
    #[error(
        "it needs more than {0} MiB of memory, or recurses without end. Use records rather than call, and keep \
         only the fields you need, as in [records(…) | {{id}}], or use reduce"
    )]
    Exhausted(usize),
    #[error("{0}")]
    Lost(String),
}

impl Queries {
    /// `budget` is how many bytes all queries may take.
    pub fn new(budget: usize) -> Self {
        let workers = (budget / BYTES_PER_WORKER).min(MAX_WORKERS);
        let program = super::program("query-worker", budget as u64 / 2);
        Self {
            budget,
            pool: Pool::new(workers, Program { max_answer_bytes: MAX_REQUEST_BYTES, ..program }),
            spares: Semaphore::new(workers / 4).into(),
            callers: Cache::builder().time_to_idle(FORGET_CALLERS_AFTER).build(),
            ledger: Mutex::default(),
        }
    }

    /// Waits for a worker. Run the watchdog for as long as the worker is used.
    pub async fn worker(&self, caller: u64) -> Result<(Worker<'_>, Watchdog<'_>), Error> {
        let new = || Arc::new(Share { worker: Semaphore::new(1).into(), cpu: Semaphore::new(1) });
        let share = self.callers.get_with(caller, new);
        let permits = async {
            let permit = tokio::select! {
                biased;
                own = share.worker.clone().acquire_owned() => own,
                spare = self.spares.clone().acquire_owned() => spare,
            };
            (permit.expect("the semaphores are never closed"), self.pool.lease().await)
        };
        let permits = timeout(MAX_WAIT, permits).await.map_err(|_| Error::Busy)?;
        // The watchdog may be late on a sidecar that is this busy.
        if room() < self.budget / 4 {
            return Err(Error::Crowded);
        }
        let conversation = permits.1.converse().map_err(|failure| self.explain(failure))?;
        let watchdog =
            Watchdog { queries: self, query: fastrand::u64(..), caller, meter: conversation.meter() };
        Ok((Worker { queries: self, conversation, share, _permits: permits }, watchdog))
    }

    fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::Deadline(limit) => Error::TimedOut(limit),
            failure if failure.is_exhaustion() => Error::Exhausted(self.budget / 2 / MIB),
            other => Error::Lost(other.to_string()),
        }
    }
}

/// What all queries together may take now.
fn room() -> usize {
    memory::left_for_queries(Meter::of_this_process().bytes())
}

impl Worker<'_> {
    /// Runs `program` up to its first request.
    pub async fn start(&mut self, program: &str) -> Result<Request, Error> {
        self.compute(wire::program(program)).await
    }

    /// Runs the program on, up to its next request.
    pub async fn resume(&mut self, reply: Reply) -> Result<Request, Error> {
        self.compute(wire::reply(reply)).await
    }

    async fn compute(&mut self, message: Vec<u8>) -> Result<Request, Error> {
        let _turn = self.share.cpu.acquire().await;
        let line = self.conversation.ask(&message).await.map_err(|failure| self.queries.explain(failure))?;
        json::parse(&line).map_err(|error| Error::Lost(format!("a worker's request is unreadable: {error}")))
    }

    /// Keeps a worker that has finished for the next query, unless it has grown: it would not shrink again.
    pub fn release(self) {
        let Queries { pool, budget, .. } = self.queries;
        if pool.idle_workers() < MAX_IDLE_WORKERS && self.conversation.meter().bytes() <= budget / 16 {
            self.conversation.end();
        }
    }
}

impl Watchdog<'_> {
    /// Returns when this query must stop, for the sake of the others.
    pub async fn run(&self) -> Error {
        let Queries { pool, ledger, .. } = self.queries;
        loop {
            sleep(MEASURE_EVERY).await;
            let (bytes, budget, mut ledger) = (self.meter.bytes(), room(), ledger.lock());
            ledger.set(self.query, self.caller, bytes);
            if ledger.total() > budget / 2 {
                pool.end_idle_workers();
            }
            if ledger.excess(budget) == Some(self.query) {
                return Error::Crowded;
            }
        }
    }
}

impl Drop for Watchdog<'_> {
    fn drop(&mut self) {
        self.queries.ledger.lock().remove(self.query);
    }
}

impl Error {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Busy | Self::Crowded => Cause::Overloaded,
            Self::TimedOut(_) => Cause::Timeout,
            Self::Exhausted(_) => Cause::TooLarge,
            Self::Lost(_) => Cause::Query,
        }
    }
}
