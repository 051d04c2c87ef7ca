//! Runs jq expressions in child processes, where a runaway can be stopped.
//!
//! jaq has no limit on steps, stack or memory, and a thread cannot be killed. So the binary runs itself
//! as workers that have resource limits, a deadline and no environment.
//!
//! Memory is split between two lanes. Most jobs are small, and share several small workers. One large
//! worker takes the big inputs, and any job that a small one could not hold.

mod lane;
mod process;
mod wire;
mod worker;

use std::{sync::Arc, time::Duration};

use moka::sync::Cache;
use outrigger_catalog::expression::{Error, Evaluate, Job, Output};
use tokio::{sync::Semaphore, time::timeout};

use self::lane::Lane;
pub use self::worker::work;
use crate::body;

const MIB: u64 = 1024 * 1024;

// With their stacks, all the workers together can take 176 MiB.
const SMALL_WORKERS: usize = 4;
const SMALL_HEAP: u64 = 12 * MIB;
const LARGE_HEAP: u64 = 108 * MIB;
const STACK: u64 = 4 * MIB;

/// jaq's values take ten to twenty times the memory of their text.
const MAX_SMALL_INPUT: usize = 256 * 1024;

/// How many workers one expression may hold, so that a burst of runaways leaves some for the others.
const WORKERS_EACH: usize = SMALL_WORKERS / 2;

const MAX_RUN: Duration = Duration::from_secs(5);
const MAX_WAIT: Duration = Duration::from_secs(15);
const MAX_IDLE: Duration = Duration::from_secs(30);

/// A pool of workers, which start when they are needed and end when they have been idle.
pub struct Sandbox {
    small: Arc<Lane>,
    large: Arc<Lane>,
    turns: Cache<Arc<str>, Arc<Semaphore>>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            small: Lane::new(SMALL_WORKERS, SMALL_HEAP),
            large: Lane::new(1, LARGE_HEAP),
            turns: Cache::builder().time_to_idle(MAX_IDLE).build(),
        }
    }

    fn turns(&self, job: &Job<'_>) -> Arc<Semaphore> {
        let source = job.all().last().map(|expression| expression.source().clone()).unwrap_or_default();
        self.turns.get_with(source, || Semaphore::new(WORKERS_EACH).into())
    }
}

impl Evaluate for Sandbox {
    async fn evaluate(&self, job: Job<'_>) -> Result<Output, Error> {
        // An input waits in memory for its worker, and may be many times the body that it was made from.
        let mut memory = body::Share::default();
        memory.resize(job.input.len()).map_err(|error| Error::Unavailable(error.to_string()))?;
        let turns = self.turns(&job);
        let _turn = timeout(MAX_WAIT, turns.acquire()).await.map_err(|_| Error::Busy)?;
        let request = wire::request(&job);
        if request.len() <= MAX_SMALL_INPUT {
            match self.small.run(&request).await {
                Err(Error::Exhausted) => {}
                done => return done,
            }
        }
        self.large.run(&request).await
    }
}
