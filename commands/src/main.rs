//! What the sidecar's image runs as `outrigger`. It has no console and no Kubernetes client.

use clap::{CommandFactory, Parser};
use outrigger_commands::{Command, arguments};

/// Offers a REST service to AI agents as MCP tools and resources.
#[derive(Parser)]
#[command(name = "outrigger", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> std::process::ExitCode {
    Cli::parse_from(arguments()).command.run(Cli::command)
}
