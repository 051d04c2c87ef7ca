//! Tracks the memory of running queries, and picks the one to stop when they take too much together.

use std::collections::HashMap;

/// The caller and the bytes of each query, by its id.
#[derive(Default)]
pub struct Ledger(HashMap<u64, (u64, usize)>);

impl Ledger {
    pub fn set(&mut self, query: u64, caller: u64, bytes: usize) {
        self.0.insert(query, (caller, bytes));
    }

    pub fn remove(&mut self, query: u64) {
        self.0.remove(&query);
    }

    pub fn total(&self) -> usize {
        self.0.values().map(|(_, bytes)| bytes).sum()
    }

    /// The largest query of the caller who has the most, if all of them take more than `budget`.
    pub fn excess(&self, budget: usize) -> Option<u64> {
        let of_caller =
            |caller| self.0.values().filter(|(it, _)| *it == caller).map(|(_, bytes)| bytes).sum::<usize>();
        let queries = (self.total() > budget).then(|| self.0.iter())?;
        queries
            .max_by_key(|(query, (caller, bytes))| (of_caller(*caller), *bytes, **query))
            .map(|(query, _)| *query)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_small_queries_of_one_caller_give_way_before_a_larger_one_of_another() {
        let mut ledger = Ledger::default();
        for (query, caller, bytes) in [(1, 7, 30), (2, 8, 20), (3, 8, 25)] {
            ledger.set(query, caller, bytes);
        }
        assert_eq!((ledger.excess(75), ledger.excess(74)), (None, Some(3)));
        ledger.remove(3);
        assert_eq!((ledger.excess(50), ledger.excess(49)), (None, Some(1)));
    }
}
