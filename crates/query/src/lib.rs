//! Queries, with no I/O: the tool `run_query`, the run of its program, and the outline of a large result.
//!
//! A program [`run`]s in a worker process. It sends each `call` and `records` to the sidecar as a [`Request`], and
//! the sidecar's [`Reply`] has only what the caller could have seen.

mod list;
mod message;
mod notices;
mod outline;
mod run;
mod session;
mod stream;
#[cfg(test)]
mod tests;
mod tool;
mod witness;

pub use self::{
    message::{Finished, Reply, Request},
    notices::Notices,
    outline::{Origin, outline},
    run::run,
    tool::{TOOL, definition, inner_arguments, program},
};
