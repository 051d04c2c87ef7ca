//! Runs jq expressions in child processes, where a runaway can be stopped.
//!
//! jaq has no limit on steps, stack or memory, and a thread cannot be killed. So the binary runs itself
//! as workers that have resource limits, a deadline and no environment.
//!
//! Memory is split between two lanes. Most jobs are small, and share several small workers. One large
//! worker takes the big inputs, and any job that a small one could not hold. With little memory, it is
//! the only one.

mod lane;
mod plan;
mod process;
mod wire;
mod worker;

use std::{sync::Arc, time::Duration};

use moka::sync::Cache;
use outrigger_jq::{Error, Evaluate, Job, Output};
use tokio::{sync::Semaphore, time::timeout};

pub use self::worker::work;
use self::{lane::Lane, plan::Plan};
use crate::memory::Reservation;

/// jaq's values take ten to twenty times the memory of their text.
const MAX_SMALL_INPUT: usize = 256 * 1024;

const MAX_RUN: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(15);
const MAX_IDLE: Duration = Duration::from_secs(30);

/// A pool of workers, which start when they are needed and end when they have been idle.
pub struct Sandbox {
    plan: Plan,
    small: Arc<Lane>,
    large: Arc<Lane>,
    turns: Cache<Arc<str>, Arc<Semaphore>>,
}

impl Sandbox {
    /// `memory` is how many bytes all the workers together may take.
    pub fn new(memory: u64) -> Self {
        let plan = Plan::new(memory);
        Self {
            plan,
            small: Lane::new(plan.small_workers, plan::SMALL_HEAP),
            large: Lane::new(1, plan.large_heap),
            turns: Cache::builder().time_to_idle(MAX_IDLE).build(),
        }
    }

    fn turns(&self, job: &Job<'_>) -> Arc<Semaphore> {
        let source = job.all().last().map(|expression| expression.source().clone()).unwrap_or_default();
        self.turns.get_with(source, || Semaphore::new(self.plan.workers_each()).into())
    }

    async fn in_worker(&self, job: Job<'_>) -> Result<Output, Error> {
        // An input waits in memory for its worker, and may be many times the body that it was made from.
        let mut memory = Reservation::default();
        memory.resize(job.input.len()).map_err(|error| Error::Unavailable(error.to_string()))?;
        let turns = self.turns(&job);
        let _turn = timeout(MAX_WAIT, turns.acquire()).await.map_err(|_| Error::Busy)?;
        let request = wire::request(&job);
        if self.plan.small_workers > 0 && request.len() <= MAX_SMALL_INPUT {
            match self.small.run(&request).await {
                Err(Error::Exhausted) => {}
                done => return done,
            }
        }
        match self.large.run(&request).await {
            Err(Error::Exhausted) if self.plan.is_reduced => {
                Err(Error::OverMemoryLimit(self.plan.large_heap / plan::MIB))
            }
            done => done,
        }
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
