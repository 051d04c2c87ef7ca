//! Processes large answers one at a time, under a global lock. Converting one can keep a thread busy for a
//! second, so many at once would starve other callers.

use std::{
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    task::Poll,
};

use tokio::{sync::Mutex, task::yield_now};

pub const LARGE_BYTES: usize = 128 << 10;

static LOCK: Mutex<()> = Mutex::const_new(());

/// One call's flag for requesting the lock.
#[derive(Default)]
pub struct LargeAnswerLock(AtomicBool);

impl LargeAnswerLock {
    /// Makes the code that follows run under the lock, until the call next yields.
    pub async fn take(&self) {
        self.0.store(true, Relaxed);
        yield_now().await;
    }

    /// Drives `call`. The lock is held for a single poll, so it is never held while the call waits.
    pub async fn run<T>(&self, call: impl Future<Output = T>) -> T {
        let (mut call, mut guard) = (pin!(call), None);
        loop {
            let step = poll_fn(|context| {
                let polled = call.as_mut().poll(context);
                guard = None;
                match polled {
                    Poll::Pending if self.0.swap(false, Relaxed) => Poll::Ready(None),
                    polled => polled.map(Some),
                }
            });
            if let Some(done) = step.await {
                return done;
            }
            guard = Some(LOCK.lock().await);
            // Yield, so that the runtime polls its sockets before the CPU-heavy work starts.
            yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test]
    async fn a_call_has_the_turn_only_until_its_next_wait() {
        let (large_answers, is_taken) = (LargeAnswerLock::default(), || LOCK.try_lock().is_err());
        let part = async || {
            large_answers.take().await;
            let in_turn = is_taken();
            yield_now().await;
            (in_turn, is_taken())
        };
        assert_eq!(large_answers.run(join_all([part(), part()])).await, [(true, false); 2]);
        assert_eq!(large_answers.run(async { [part().await, part().await] }).await, [(true, false); 2]);
    }
}
