//! Things to try Outrigger with: two REST services that know nothing of MCP, and an agent that knows
//! nothing of them.

pub mod agent;
mod helpdesk;
mod rest;
mod shop;

pub use self::{
    helpdesk::Helpdesk,
    rest::{Api, Call, serve},
    shop::Shop,
};
