//! Everything that Outrigger decides, with no I/O.

pub mod document;
pub mod problem;
