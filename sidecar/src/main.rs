//! The sidecar, and the command line that runs the same code on a laptop.
//!
//! [`config`] reads files into checked configuration, and [`reload`] turns each one into an immutable
//! [`state::State`] that a request keeps from start to end. A call then flows one way: [`server`]
//! has [`auth`] say who is calling and [`admission`] whether they may; [`mcp`] speaks the protocol;
//! [`call`] builds the request and shapes the answer; [`upstream`] adds credentials and sends; and
//! [`telemetry`] records what happened. For an upstream that speaks MCP itself, [`relay`] takes
//! the place of [`mcp`] and [`call`].

mod admission;
mod auth;
mod body;
mod call;
mod cli;
mod client;
mod config;
mod limiter;
mod mcp;
mod offer;
mod relay;
mod reload;
mod sandbox;
mod server;
mod state;
mod telemetry;
mod tls;
mod upstream;

fn main() -> std::process::ExitCode {
    cli::run()
}
