//! A lock records the tools that an upstream offered, so that a later change is reviewed before agents get it.
//!
//! A [`Lock`] holds an [`Entry`] for each tool. A [`Drift`] says how a tool differs from its entry, and a
//! [`Survey`] collects the drifts of a whole offer for the status.

mod changes;
mod contract;
mod difference;
mod drift;
mod entry;
pub mod fingerprints;
mod lock;
pub mod shape;
mod survey;
#[cfg(test)]
mod tests;

pub use self::{
    changes::changes,
    drift::{Admission, Drift, Side},
    entry::Entry,
    lock::{Error, Lock, MAX_BYTES},
    survey::{Readers, Survey},
};
