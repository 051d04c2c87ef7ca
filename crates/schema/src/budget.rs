//! The limit on the work that validating one call may do.

/// Validation runs on the server's own threads, so all of it must take only tens of milliseconds.
const MAX_STEPS: usize = 4_000_000;
/// A separate budget for error messages, so that errors can be explained after validation used up its steps.
const EXPLAINING_STEPS: usize = 1_000_000;

/// A step is roughly one keyword applied to one value. Unlike a timer, a step count gives the same verdict on
/// any machine and under any load.
#[derive(Debug)]
pub struct Budget {
    steps: usize,
    for_explaining: usize,
}

/// The budget ran out before there was a verdict.
#[derive(Debug, PartialEq, Eq)]
pub struct OverBudget;

/// The result of work that is charged to a [`Budget`].
pub type Metered<T = ()> = Result<T, OverBudget>;

impl Default for Budget {
    fn default() -> Self {
        Self { steps: MAX_STEPS, for_explaining: EXPLAINING_STEPS }
    }
}

impl Budget {
    pub(super) fn of(steps: usize) -> Self {
        Self { steps, for_explaining: steps }
    }

    pub(super) fn spend(&mut self, steps: usize) -> Metered {
        let left = self.steps.checked_sub(steps);
        self.steps = left.unwrap_or(0);
        left.map(drop).ok_or(OverBudget)
    }

    pub fn is_spent(&self) -> bool {
        self.steps == 0
    }

    pub(super) fn left(&self) -> usize {
        self.steps
    }

    /// Swaps between the validation budget and the budget for error messages.
    pub(super) fn switch(&mut self) {
        std::mem::swap(&mut self.steps, &mut self.for_explaining);
    }
}
