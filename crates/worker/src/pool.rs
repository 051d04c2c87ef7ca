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

use crate::{
    Meter,
    process::{Failure, Process, Program},
};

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

/// One worker, kept for several requests. Dropping this kills it.
pub struct Conversation<'a> {
    pool: &'a Pool,
    process: Process,
}

impl Pool {
    pub fn new(workers: usize, program: Program) -> Self {
        Self { program, permits: Semaphore::new(workers), idle: Arc::default(), retirement: Once::new() }
    }

    /// Waits for a free worker, first come, first served.
    pub async fn lease(&self) -> Lease<'_> {
        Lease { pool: self, _permit: self.permits.acquire().await.expect("the semaphore is never closed") }
    }

    pub fn idle_workers(&self) -> usize {
        self.idle.lock().len()
    }

    /// Ends the idle workers, so that their memory is freed and the next request gets a fresh process.
    pub fn end_idle_workers(&self) {
        self.idle.lock().clear();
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

impl<'a> Lease<'a> {
    /// Sends `request` and reads one line. The worker is reused only after a whole answer: a failure or a
    /// cancellation kills it.
    pub async fn ask(&self, request: &[u8]) -> Result<String, Failure> {
        let mut conversation = self.converse()?;
        let answer = conversation.ask(request).await?;
        conversation.end();
        Ok(answer)
    }

    pub fn end_idle_workers(&self) {
        self.pool.end_idle_workers();
    }

    /// Keep the lease until the conversation ends.
    pub fn converse(&self) -> Result<Conversation<'a>, Failure> {
        Ok(Conversation { pool: self.pool, process: self.pool.take()? })
    }
}

impl Conversation<'_> {
    /// Sends `request` and reads one line, within the program's deadline.
    pub async fn ask(&mut self, request: &[u8]) -> Result<String, Failure> {
        let Program { deadline, max_answer_bytes, .. } = self.pool.program;
        let answer = timeout(deadline, self.process.ask(request, max_answer_bytes)).await;
        answer.map_err(|_| Failure::Deadline(deadline))?
    }

    pub fn meter(&self) -> Meter {
        self.process.meter()
    }

    /// Returns the worker to its pool.
    pub fn end(self) {
        self.pool.idle.lock().push((self.process, Instant::now()));
    }
}

async fn retire(idle: Weak<Idle>) {
    loop {
        sleep(MAX_IDLE / 3).await;
        let Some(idle) = idle.upgrade() else { return };
        idle.lock().retain(|(_, since)| since.elapsed() < MAX_IDLE);
    }
}
