//! Everything that Outrigger decides, with no I/O.
//!
//! A [`manifest::Connection`] compiles to a [`Catalog`], which says what is offered, and to an
//! [`access::Policy`], which says to whom. The operator compiles both to judge a spec, and the
//! sidecar to serve it. A call then passes through pure steps: [`tool::Input`] checks its arguments,
//! [`request`] makes an HTTP request of them, and [`response`] makes a result of the answer.

mod binding;
mod catalog;
pub mod gateway;
pub mod import;
mod input;
pub mod limits;
pub mod login;
pub mod manifest;
mod masking;
pub mod mcp;
mod notice;
pub mod operation;
pub mod pagination;
pub mod placeholder;
pub mod plan;
pub mod redact;
pub mod relay;
mod reply;
pub mod request;
pub mod resource;
pub mod response;
pub mod search;
pub mod settings;
mod soap;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod tool;

pub use self::{
    catalog::Catalog,
    import::{openapi, wsdl},
};
