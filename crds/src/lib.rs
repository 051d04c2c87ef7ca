//! The `McpConnection` and `McpGateway` resources, and the messages between the operator and a sidecar.
//!
//! These types define the syntax, and the other crates validate the meaning. Doc comments on fields
//! become descriptions in the CRD, so they are written for `kubectl explain`.

mod access;
mod definition;
mod gateway;
#[cfg(test)]
mod generated;
pub mod handoff;
mod identity;
mod keyword;
mod mcp;
mod method;
mod openapi;
mod operation;
mod people;
mod pod;
mod reference;
pub mod report;
mod resource;
mod schema;
mod signing;
mod spec;
mod status;
mod step;
pub mod test;
mod tool;
mod upstream;
mod writes;
mod wsdl;

pub use self::{
    access::*, definition::*, gateway::*, identity::*, mcp::*, method::Method, openapi::*, operation::*,
    people::*, pod::*, reference::*, resource::*, signing::*, spec::*, status::*, step::*, tool::*,
    upstream::*, writes::*, wsdl::*,
};
