//! Everything that Outrigger decides, with no I/O.
//!
//! A [`manifest::Connection`] compiles to a [`Catalog`], which says what is offered, and to an
//! [`access::Policy`], which says to whom. The operator compiles both to judge a spec, and the
//! sidecar to serve it. A call then passes through pure steps: [`tool::Input`] checks its arguments,
//! [`request`] makes an HTTP request of them, and [`response`] makes a result of the answer.

mod catalog;
pub mod gateway;
pub mod limits;
pub mod manifest;
pub mod mcp;
pub mod relay;
pub mod search;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use self::catalog::Catalog;
