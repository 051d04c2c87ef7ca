//! Everything that Outrigger decides, with no I/O.
//!
//! A [`manifest::Connection`] compiles to a [`Catalog`], which says what is offered, and to an
//! [`outrigger_policy::Policy`], which says to whom. The operator compiles both to judge a spec, and the
//! sidecar to serve it. A call to a REST service then passes through [`outrigger_rest`].

mod catalog;
pub mod gateway;
pub mod limits;
pub mod locking;
pub mod manifest;
pub mod mcp;
pub mod relay;
pub mod search;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod writes;

pub use self::catalog::Catalog;
