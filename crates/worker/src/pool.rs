//! A bounded set of workers, which start when they are needed and end when they have been idle.

use std::{
    sync::{Arc, Once, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep, timeout},
};

use crate::process::{Failure, Process, Program};

const MAX_IDLE: Duration = Duration::from_secs(30);

/// A stack, so that spare workers stay unused and are retired.
type Idle = Mutex<Vec<(Process, Instant)>>;

pub struct Pool {
    program: Program,
    permits: Semaphore,
    idle: Arc<Idle>,
    retirement: Once,
}

/// The right to use one of a pool's workers.
pub struct Lease<'a> {
    pool: &'a Pool,
    _permit: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new(workers: usize, program: Program) -> Self {
        Self { program, permits: Semaphore::new(workers), idle: Arc::default(), retirement: Once::new() }
    }

    /// Waits for a free worker, first come, first served.
    pub async fn lease(&self) -> Lease<'_> {
        Lease { pool: self, _permit: self.permits.acquire().await.expect("the semaphore is never closed") }
    }

    fn take(&self) -> Result<Process, Failure> {
        while let Some((mut process, _)) = self.idle.lock().pop() {
            if process.is_running() {
                return Ok(process);
            }
        }
        self.retirement.call_once(|| drop(tokio::spawn(retire(Arc::downgrade(&self.idle)))));
        Process::start(&self.program).map_err(Failure::NotStarted)
    }
}

impl Lease<'_> {
    /// Sends `request` and reads one line. The worker is reused only after a whole answer: a failure or a
    /// cancellation kills it.
    pub async fn ask(&self, request: &[u8]) -> Result<String, Failure> {
        let (mut process, program) = (self.pool.take()?, &self.pool.program);
        let answer = timeout(program.deadline, process.ask(request, program.max_answer_bytes)).await;
        let answer = answer.map_err(|_| Failure::Deadline(program.deadline))??;
        self.pool.idle.lock().push((process, Instant::now()));
        Ok(answer)
    }

    /// Ends the idle workers, so that their memory is freed and the next request gets a fresh process.
    pub fn end_idle_workers(&self) {
        self.pool.idle.lock().clear();
    }
}

async fn retire(idle: Weak<Idle>) {
    loop {
        sleep(MAX_IDLE / 3).await;
        let Some(idle) = idle.upgrade() else { return };
        idle.lock().retain(|(_, since)| since.elapsed() < MAX_IDLE);
    }
}
