//! Divides the sandbox's memory among its workers.

pub(super) const MIB: u64 = 1024 * 1024;
const MAX_MEMORY: u64 = 176 * MIB;
pub(super) const SMALL_HEAP: u64 = 12 * MIB;
pub(super) const STACK: u64 = 4 * MIB;

/// With less than this, a worker cannot compile an expression and run it on a small answer.
const MIN_MEMORY: u64 = 10 * MIB;
const MAX_SMALL_WORKERS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub small_workers: usize,
    pub large_heap: u64,
    /// Whether a higher memory limit would give the workers more.
    pub is_reduced: bool,
}

impl Plan {
    pub fn new(memory: u64) -> Self {
        let memory = memory.clamp(MIN_MEMORY, MAX_MEMORY);
        let small_workers = memory * MAX_SMALL_WORKERS / MAX_MEMORY;
        Self {
            small_workers: small_workers as usize,
            large_heap: memory - small_workers * (SMALL_HEAP + STACK) - STACK,
            is_reduced: memory < MAX_MEMORY,
        }
    }

    /// How many workers one expression may hold, so that a burst of runaways leaves some for the others.
    pub fn workers_each(self) -> usize {
        self.small_workers.div_ceil(2).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_hands_out_more_than_it_has() {
        for (memory, small_workers, large_heap) in [(20, 0, 16), (44, 1, 24), (100, 2, 64), (9999, 4, 108)] {
            let plan = Plan::new(memory * MIB);
            assert_eq!((plan.small_workers, plan.large_heap), (small_workers, large_heap * MIB));
        }
        for memory in (MIN_MEMORY..=MAX_MEMORY).step_by(100_000) {
            let plan = Plan::new(memory);
            assert_eq!(plan.small_workers as u64 * (SMALL_HEAP + STACK) + plan.large_heap + STACK, memory);
            assert!(plan.small_workers == 0 || plan.large_heap > SMALL_HEAP);
        }
    }
}
