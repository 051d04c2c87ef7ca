//! Runs jq expressions in child processes, where a runaway can be stopped.
//!
//! jaq has no limit on steps, stack or memory. Memory is split between two pools: most jobs are small and share
//! several small workers, and one large worker takes big inputs and any job that a small worker could not hold.
//! With little memory, there is only the large worker. A model's [`queries`] have workers of their own.

mod plan;
pub mod queries;
mod wire;
mod worker;

use std::{process, sync::Arc, time::Duration};

use moka::sync::Cache;
use outrigger_jq::{Error, Evaluate, Job, Output};
use outrigger_worker::{Failure, Pool, Program};
use tokio::{sync::Semaphore, time::timeout};

pub use self::worker::{run_expressions, run_queries};
use self::{plan::Plan, queries::Queries};
use crate::memory::{BUDGETS, Reservation};

/// jaq's values take ten to twenty times the memory of their text.
const MAX_SMALL_INPUT: usize = 256 * 1024;

/// A worker frees nearly all of its heap after each job. By default glibc would give those pages back and fault
/// them in again, and would cache only seven freed blocks of each size.
const ALLOCATOR: &str =
    "glibc.malloc.mmap_threshold=1048576:glibc.malloc.trim_threshold=4194304:glibc.malloc.tcache_count=1024";

const MAX_RUN: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(15);
const MAX_IDLE: Duration = Duration::from_secs(30);

pub struct Sandbox {
    plan: Plan,
    small: Pool,
    large: Pool,
    pub queries: Queries,
    /// Limits the workers per expression, by its source.
    permits: Cache<Arc<str>, Arc<Semaphore>>,
}

impl Sandbox {
    /// `memory` is how many bytes all the workers together may take.
    pub fn new(memory: u64) -> Self {
        let plan = Plan::new(memory);
        Self {
            plan,
            small: pool(plan.small_workers, plan::SMALL_HEAP),
            large: pool(1, plan.large_heap),
            queries: Queries::new(BUDGETS.queries),
            permits: Cache::builder().time_to_idle(MAX_IDLE).build(),
        }
    }

    fn permits(&self, job: &Job<'_>) -> Arc<Semaphore> {
        let source = job.all().last().map(|expression| expression.source().clone()).unwrap_or_default();
        self.permits.get_with(source, || Semaphore::new(self.plan.workers_each()).into())
    }

    async fn in_worker(&self, job: Job<'_>) -> Result<Output, Error> {
        // An input waits in memory for its worker, and may be many times the body that it was made from.
        let mut memory = Reservation::default();
        memory.resize(job.input.len()).map_err(|error| Error::Unavailable(error.to_string()))?;
        let permits = self.permits(&job);
        let _permit = timeout(MAX_WAIT, permits.acquire()).await.map_err(|_| Error::Busy)?;
        let request = wire::request(&job);
        if self.plan.small_workers > 0 && request.len() <= MAX_SMALL_INPUT {
            match run(&self.small, &request).await {
                Err(Error::Exhausted) => {}
                done => return done,
            }
        }
        match run(&self.large, &request).await {
            Err(Error::Exhausted) if self.plan.is_reduced => {
                Err(Error::OverMemoryLimit(self.plan.large_heap / plan::MIB))
            }
            done => done,
        }
    }
}

fn pool(workers: usize, heap: u64) -> Pool {
    Pool::new(workers, program("expression-worker", heap))
}

fn program(command: &str, heap: u64) -> Program {
    let arguments = vec!["outrigger".into(), command.into(), process::id().to_string(), heap.to_string()];
    // The worker's heap limit bounds its answer.
    Program {
        arguments,
        environment: vec![("GLIBC_TUNABLES", ALLOCATOR.into())],
        deadline: MAX_RUN,
        max_answer_bytes: u64::MAX,
    }
}

async fn run(pool: &Pool, request: &[u8]) -> Result<Output, Error> {
    let lease = timeout(MAX_WAIT, pool.lease()).await.map_err(|_| Error::Busy)?;
    match lease.ask(request).await {
        Ok(line) => wire::parse_answer(&line),
        Err(Failure::Deadline(limit)) => Err(Error::TimedOut(limit)),
        Err(failure) if failure.is_exhaustion() => Err(Error::Exhausted),
        Err(failure) => Err(Error::Unavailable(failure.to_string())),
    }
}

impl Evaluate for Sandbox {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, Error> {
        match job.quick() {
            Some(output) => Ok(output),
            None => Box::pin(self.in_worker(job)).await,
        }
    }
}
