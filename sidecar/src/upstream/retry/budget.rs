//! The retry budget: caps retries at a share of calls, so that a failing upstream's load does not triple.

use parking_lot::Mutex;
use tokio::time::Instant;

/// The maximum and initial balance, in retries.
const RESERVE: f64 = 20.0;
const PER_CALL: f64 = 0.2;
const PER_SECOND: f64 = 2.0;

pub struct Budget(Mutex<(f64, Instant)>);

impl Default for Budget {
    fn default() -> Self {
        Self(Mutex::new((RESERVE, Instant::now())))
    }
}

impl Budget {
    pub fn deposit(&self) {
        let (balance, _) = &mut *self.0.lock();
        *balance = RESERVE.min(*balance + PER_CALL);
    }

    /// Spends one retry, or returns false if the budget is empty.
    pub fn withdraw(&self) -> bool {
        let (balance, counted_at) = &mut *self.0.lock();
        let elapsed = std::mem::replace(counted_at, Instant::now()).elapsed();
        *balance = RESERVE.min(*balance + elapsed.as_secs_f64() * PER_SECOND);
        let has_one = *balance >= 1.0;
        *balance -= f64::from(has_one);
        has_one
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn calls_and_time_earn_retries_up_to_the_reserve() {
        let budget = Budget::default();
        let spend = || std::iter::from_fn(|| budget.withdraw().then_some(())).count();
        assert_eq!(spend(), 20);
        (0..51).for_each(|_| budget.deposit());
        assert_eq!(spend(), 10);
        for (seconds, earned) in [(3, 6), (3600, 20)] {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            assert_eq!(spend(), earned);
        }
    }
}
