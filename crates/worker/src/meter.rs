//! Measures a process's memory.

use std::fs;

#[derive(Clone, Copy)]
pub struct Meter {
    pub(crate) process: Option<u32>,
}

impl Meter {
    pub fn of_this_process() -> Self {
        Self { process: Some(std::process::id()) }
    }

    /// The resident memory that the process shares with no other. It is zero except on Linux.
    pub fn bytes(self) -> usize {
        let statm = self.process.and_then(|id| fs::read_to_string(format!("/proc/{id}/statm")).ok());
        let mut pages =
            statm.iter().flat_map(|text| text.split(' ')).map(|count| count.parse().unwrap_or(0usize));
        let (resident, shared) = (pages.nth(1).unwrap_or(0), pages.next().unwrap_or(0));
        resident.saturating_sub(shared) * rustix::param::page_size()
    }
}
