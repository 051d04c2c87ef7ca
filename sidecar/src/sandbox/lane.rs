//! Workers of one size, and the queue for them.

use std::sync::{Arc, Once, Weak};

use outrigger_jq::{Error, Output};
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

use super::{MAX_IDLE, MAX_RUN, MAX_WAIT, process::Process};

pub(super) struct Lane {
    heap: u64,
    seats: Semaphore,
    /// The last to be used is the next, so that the spare ones grow old and are retired.
    idle: Mutex<Vec<(Process, Instant)>>,
    retirement: Once,
}

impl Lane {
    pub fn new(workers: usize, heap: u64) -> Arc<Self> {
        Arc::new(Self {
            heap,
            seats: Semaphore::new(workers),
            idle: Mutex::default(),
            retirement: Once::new(),
        })
    }

    /// A worker is put back only after a whole answer. A timeout or a cancelled call drops, and so kills, it.
    pub async fn run(self: &Arc<Self>, request: &[u8]) -> Result<Output, Error> {
        let _seat = timeout(MAX_WAIT, self.seats.acquire()).await.map_err(|_| Error::Busy)?;
        let mut process = self.take()?;
        let answer = timeout(MAX_RUN, process.ask(request)).await.map_err(|_| Error::TimedOut(MAX_RUN))??;
        self.idle.lock().push((process, Instant::now()));
        answer
    }

    fn take(self: &Arc<Self>) -> Result<Process, Error> {
        while let Some((mut process, _)) = self.idle.lock().pop() {
            if process.is_running() {
                return Ok(process);
            }
        }
        self.retirement.call_once(|| drop(tokio::spawn(retire_idle(Arc::downgrade(self)))));
        Process::start(self.heap).map_err(|error| Error::Unavailable(format!("no worker starts: {error}")))
    }
}

async fn retire_idle(lane: Weak<Lane>) {
    loop {
        sleep(MAX_IDLE / 3).await;
        let Some(lane) = lane.upgrade() else { return };
        lane.idle.lock().retain(|(_, since)| since.elapsed() < MAX_IDLE);
    }
}
