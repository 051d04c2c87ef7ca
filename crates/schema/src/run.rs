//! The state of one validation: its budget, its recursion depth and its cache of verdicts.

use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hasher},
    ptr,
};

use serde_json::Value;

use super::{
    budget::{Budget, Metered, OverBudget},
    keyword::{Id, Node},
};

/// The deepest nesting of subschemas, which keeps the stack small.
const MAX_DEPTH: usize = 320;
const MAX_REMEMBERED: usize = 28_000;
/// A verdict that took fewer steps is faster to recompute than to cache.
const STEPS_WORTH_REMEMBERING: usize = 64;

pub struct Run<'a> {
    pub nodes: &'a [Node],
    pub budget: &'a mut Budget,
    depth: usize,
    /// The stack of references being followed, for detecting cycles.
    following: Vec<Key>,
    /// The cache of verdicts. Without it, each level of a recursive `oneOf` would multiply the work.
    verdicts: HashMap<Key, Verdict, BuildHasherDefault<AddressHasher>>,
}

/// A subschema's id and a value's memory address.
type Key = (Id, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Valid,
    Invalid,
    /// Invalid, and type coercion cannot change the value.
    Inconvertible,
}

fn key(id: Id, value: &Value) -> Key {
    (id, ptr::from_ref(value).addr())
}

impl<'a> Run<'a> {
    pub fn new(nodes: &'a [Node], budget: &'a mut Budget) -> Self {
        Self { nodes, budget, depth: 0, following: Vec::new(), verdicts: HashMap::default() }
    }

    pub fn recall(&self, id: Id, value: &Value) -> Option<Verdict> {
        self.verdicts.get(&key(id, value)).copied()
    }

    /// Caches a verdict if it was costly. `steps_before` is the budget that was left when its work began.
    pub fn remember(&mut self, id: Id, value: &Value, verdict: Verdict, steps_before: usize) {
        if steps_before - self.budget.left() >= STEPS_WORTH_REMEMBERING {
            if self.verdicts.len() >= MAX_REMEMBERED {
                self.verdicts.clear();
            }
            self.verdicts.insert(key(id, value), verdict);
        }
    }

    /// Runs `work` one subschema deeper.
    pub fn descend<T>(&mut self, work: impl FnOnce(&mut Self) -> Metered<T>) -> Metered<T> {
        self.budget.spend(1)?;
        if self.depth >= MAX_DEPTH {
            return Err(OverBudget);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Runs `work` on a reference's target. Returns `None` on a cycle: the same target with the same value.
    pub fn follow<T>(
        &mut self,
        target: Id,
        value: &Value,
        work: impl FnOnce(&mut Self) -> Metered<T>,
    ) -> Metered<Option<T>> {
        let key = key(target, value);
        let same_value = self.following.iter().rev().take_while(|(_, address)| *address == key.1);
        self.budget.spend(same_value.clone().count() / 4)?;
        if same_value.clone().any(|followed| *followed == key) {
            return Ok(None);
        }
        self.following.push(key);
        let result = work(self);
        self.following.pop();
        result.map(Some)
    }

    /// Runs `work` with a separate cache, for a temporary value whose address may be reused later.
    pub fn with_separate_cache<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let kept = std::mem::take(&mut self.verdicts);
        let result = work(self);
        self.verdicts = kept;
        result
    }
}

/// A fast hasher. Callers cannot choose addresses, so the standard hasher's HashDoS defence is not needed.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_usize(usize::from(*byte)));
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
