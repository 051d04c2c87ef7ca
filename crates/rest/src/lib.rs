//! Calls a REST or SOAP service, with no I/O: from a tool's arguments to requests, and from answers to a result.
//!
//! A [`tool::Tool`] or [`resource::Resource`] compiles to a [`plan`] of one or more steps. On a call, [`input::Input`]
//! checks the arguments, [`request`] builds each HTTP request, a [`plan::Host`] sends it, and [`response`] turns the
//! answer into a result. [`redact`] keeps credentials out of all of it.

pub mod binding;
pub mod input;
pub mod login;
mod masking;
mod notice;
pub mod operation;
pub mod pagination;
pub mod placeholder;
pub mod plan;
pub mod redact;
mod reply;
pub mod request;
pub mod resource;
pub mod response;
pub mod settings;
pub mod soap;
#[cfg(test)]
mod testing;
pub mod tool;
