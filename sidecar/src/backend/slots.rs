//! Limits concurrent requests, per caller and in total, so that one caller cannot use all the capacity.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::digest;

pub struct Slots {
    /// The limit per caller. The total limit is a quarter higher.
    limit: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_caller: HashMap<u64, usize>,
}

pub struct Slot(Arc<Slots>, u64);

impl Slots {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, taken: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, caller: &str) -> Option<Slot> {
        let (caller, mut taken) = (digest([caller]), self.taken.lock());
        let own = taken.by_caller.get(&caller).copied().unwrap_or(0);
        (own < self.limit && taken.total < self.limit + self.limit / 4).then(|| {
            taken.total += 1;
            taken.by_caller.insert(caller, own + 1);
            Slot(self.clone(), caller)
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.0.taken.lock();
        taken.total -= 1;
        match taken.by_caller.get_mut(&self.1) {
            Some(own @ 2..) => *own -= 1,
            _ => _ = taken.by_caller.remove(&self.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_at_their_limit_leaves_room_for_another() {
        let slots = Slots::new(4);
        let held = ["a", "a", "a", "a", "a", "b", "c"].map(|caller| slots.take(caller));
        assert_eq!(held.each_ref().map(Option::is_some), [true, true, true, true, false, true, false]);
        drop(held);
        assert!(slots.taken.lock().by_caller.is_empty() && slots.take("c").is_some());
    }
}
