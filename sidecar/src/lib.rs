//! The MCP server: all the I/O between a caller and an upstream.
//!
//! Each module imports only from those after it. [`Serve`] runs the server, and [`workbench`] runs the same code
//! within a command. `http` accepts and routes, and `protocol` speaks MCP. `registry` turns configuration into a
//! `pipeline` for each connection, which takes a request through its steps to a `backend`. That reaches the
//! service through `upstream`, and `telemetry` records what happened.

mod auth;
mod backend;
mod download;
mod failure;
mod http;
mod memory;
mod pipeline;
mod protocol;
mod registry;
mod sandbox;
mod serve;
mod supervisor;
mod telemetry;
mod upstream;
pub mod workbench;

pub use self::{
    download::download,
    failure::Failure,
    sandbox::work,
    serve::Serve,
    supervisor::{announce, supervise},
};
