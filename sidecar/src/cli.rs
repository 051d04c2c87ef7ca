//! The command line.

mod call;
mod check;
mod init;
mod relayed;
mod serve;
mod tools;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use clap::{Args, CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use crate::{
    config::{Config, Files},
    offer::Offer,
    reload::Reloader,
    sandbox,
    state::Sidecar,
    telemetry::Telemetry,
};

/// One thread carries more calls than a legacy service can take. A second keeps a large body from
/// holding up the others, and more would only cost memory on a large node.
const MAX_THREADS: usize = 2;

/// Offers a REST service to AI agents as MCP tools and resources.
#[derive(Parser)]
#[command(name = "outrigger", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a connection, and reload it when a file changes
    Serve(serve::Serve),
    /// Report every problem in a manifest, with its field path
    Check(check::Check),
    /// Show the tools as an agent will see them
    Tools(tools::Tools),
    /// Call one tool
    Call(call::CallTool),
    /// Print a starting manifest for an OpenAPI document
    Init(init::Init),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    ExpressionWorker,
}

#[derive(Args)]
struct Manifest {
    /// A YAML or JSON file with a McpConnection, and the Secrets and ConfigMaps that it names
    #[arg(short = 'f', long = "file", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Which McpConnection, when the files hold several
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
}

/// Why a command failed, a line for each reason.
struct Failure(Vec<String>);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl Failure {
    fn new(reason: impl ToString) -> Self {
        Self(vec![reason.to_string()])
    }
}

pub fn run() -> ExitCode {
    let result = match Cli::parse_from(call::separate_files(std::env::args_os())).command {
        Command::ExpressionWorker => return sandbox::work(),
        Command::Serve(serve) => block_on(serve.run()),
        Command::Check(check) => check.run(),
        Command::Tools(tools) => block_on(tools.run()),
        Command::Call(call) => block_on(call.run()),
        Command::Init(init) => block_on(init.run()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "outrigger", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(reasons)) => {
            reasons.iter().for_each(|reason| eprintln!("error: {reason}"));
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(command);
    // A read of stdin, or a DNS lookup, may never return.
    runtime.shutdown_background();
    result
}

/// Writes a line to stdout. A reader that has seen enough, as `head` does, is no failure.
fn print(text: impl std::fmt::Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl Manifest {
    fn files(&self) -> Files {
        Files::new(&self.files, self.connection.clone())
    }

    /// Loads the connection once, as `serve` would, and insists that all of it is valid.
    async fn load(&self) -> Result<(Arc<Sidecar>, Arc<Offer>), Failure> {
        let config = Config::default().reread(&mut self.files());
        let sidecar = Sidecar::new(Telemetry::start(io::sink(), LevelFilter::OFF));
        Reloader::new(sidecar.clone()).start(&config, Duration::MAX).await;
        let state = sidecar.state();
        let reasons: Vec<_> = state.report.problems.iter().chain(&state.report.waiting).cloned().collect();
        state.report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        match &state.offer {
            Some(offer) if reasons.is_empty() => Ok((sidecar.clone(), offer.clone())),
            _ => Err(Failure(reasons)),
        }
    }
}
