//! Runs work that cannot be trusted to end, in child processes with limits on memory and time.
//!
//! A thread cannot be killed or given a memory limit, so the program starts itself again with a hidden
//! subcommand. The parent keeps such workers in a [`Pool`], writes a request to one, and reads one line back. The
//! worker sets its own [`limits`]. The sidecar runs jq this way, and the operator checks specs.

pub mod limits;
mod meter;
mod pool;
mod process;

pub use self::{
    meter::Meter,
    pool::{Conversation, Lease, Pool},
    process::{Failure, Program},
};
