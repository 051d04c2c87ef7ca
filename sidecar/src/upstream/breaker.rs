//! A circuit breaker. After enough consecutive failures, it allows one trial per cooldown until one succeeds.

use std::time::Duration;

use outrigger_rest::CircuitBreaker;
use parking_lot::Mutex;
use tokio::time::Instant;

pub struct Breaker {
    settings: CircuitBreaker,
    circuit: Mutex<Circuit>,
}

#[derive(Default)]
struct Circuit {
    failures: u16,
    open_until: Option<Instant>,
}

impl Breaker {
    pub fn new(settings: CircuitBreaker) -> Self {
        Self { settings, circuit: Mutex::default() }
    }

    /// Lets a request through, or says how long the circuit stays open.
    pub fn admit(&self) -> Result<(), Duration> {
        let now = Instant::now();
        match &mut self.circuit.lock().open_until {
            Some(until) if now < *until => Err(*until - now),
            Some(until) => {
                *until = now + self.settings.cooldown;
                Ok(())
            }
            None => Ok(()),
        }
    }

    pub fn record(&self, succeeded: bool) {
        let mut circuit = self.circuit.lock();
        circuit.failures = if succeeded { 0 } else { circuit.failures.saturating_add(1) };
        let is_open = circuit.failures >= self.settings.failures;
        circuit.open_until = is_open.then(|| Instant::now() + self.settings.cooldown);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COOLDOWN: Duration = Duration::from_secs(10);

    #[tokio::test(start_paused = true)]
    async fn opens_on_failures_in_a_row_and_closes_after_a_good_trial() {
        let breaker = Breaker::new(CircuitBreaker { failures: 2, cooldown: COOLDOWN });
        [false, true, false].into_iter().for_each(|succeeded| breaker.record(succeeded));
        assert_eq!(breaker.admit(), Ok(()));
        breaker.record(false);
        assert_eq!(breaker.admit(), Err(COOLDOWN));

        tokio::time::advance(COOLDOWN).await;
        assert_eq!([breaker.admit(), breaker.admit()], [Ok(()), Err(COOLDOWN)], "one trial at a time");
        breaker.record(true);
        assert_eq!([breaker.admit(), breaker.admit()], [Ok(()), Ok(())]);
    }
}
