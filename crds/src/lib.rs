//! The `McpConnection` resource, and what the operator and a sidecar tell each other about one.
//!
//! These types say what can be written; `outrigger-catalog` says whether it makes sense. Every doc
//! comment on a field becomes its description in the CRD, so they are written for `kubectl explain`.

mod access;
mod definition;
#[cfg(test)]
mod generated;
pub mod handoff;
mod keyword;
mod mcp;
mod openapi;
mod operation;
mod reference;
pub mod report;
mod resource;
mod schema;
mod spec;
mod status;
mod tool;
mod upstream;

pub use self::{
    access::*, definition::*, mcp::*, openapi::*, operation::*, reference::*, resource::*, spec::*,
    status::*, tool::*, upstream::*,
};
