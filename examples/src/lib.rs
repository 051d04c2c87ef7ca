//! Examples to try Outrigger with: two plain REST services, and a generic MCP agent.

pub mod agent;
mod helpdesk;
mod rest;
mod shop;

pub use self::{
    helpdesk::Helpdesk,
    rest::{Api, Call, serve},
    shop::Shop,
};
