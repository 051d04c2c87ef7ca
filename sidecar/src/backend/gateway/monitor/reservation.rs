//! Bounds the memory that members' lists take together.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::{backend::mcp::Error, memory::BUDGETS};

/// One member's reservation in the memory budget for all lists.
pub struct ListReservation {
    bytes: usize,
    of_all: Arc<AtomicUsize>,
}

impl ListReservation {
    pub fn of(of_all: Arc<AtomicUsize>) -> Self {
        Self { bytes: 0, of_all }
    }

    pub fn resize(&mut self, bytes: usize) -> Result<(), Error> {
        let limit = BUDGETS.total / 4;
        let resized = |all: usize| Some(all - self.bytes + bytes).filter(|all| *all <= limit);
        let too_large = |_| {
            Error::TooLarge(format!(
                "all members' lists may take {} MiB, a quarter of the gateway's memory",
                limit >> 20
            ))
        };
        self.of_all.fetch_update(Relaxed, Relaxed, resized).map_err(too_large)?;
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for ListReservation {
    fn drop(&mut self) {
        self.resize(0).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_whose_lists_do_not_fit_takes_no_room() {
        let of_all = Arc::<AtomicUsize>::default();
        let [mut one, mut other] = [(); 2].map(|()| ListReservation::of(of_all.clone()));
        one.resize(BUDGETS.total / 4).unwrap();
        assert!(other.resize(1).is_err());
        drop(one);
        other.resize(1).unwrap();
        assert_eq!(of_all.load(Relaxed), 1);
    }
}
