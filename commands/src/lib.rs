//! The commands that need no cluster: `serve`, and those that check, list and call the tools of `-f` files.
//!
//! They are all that the sidecar's image has. The `outrigger` that people install adds its own to them.

mod call;
mod check;
mod config_map;
mod diff;
mod init;
mod lock;
mod offers;
mod record;
mod serve;
mod tools;
pub mod trace;
mod yaml;

use std::{
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{Args, Subcommand};
use outrigger_sidecar::{
    Failure, announce,
    workbench::{ActAs, Config, Files, Interceptor, Workbench},
};

/// One thread handles more calls than a legacy service can take. A second keeps a large body from blocking
/// other calls, and more threads would only cost memory on a large node.
const MAX_THREADS: usize = 2;

#[derive(Subcommand)]
pub enum Command {
    /// Serve the connections, and reload them when a file changes
    Serve(serve::Serve),
    /// Report every problem in a manifest, with its field path
    Check(check::Check),
    /// Show the tools as an agent will see them
    Tools(tools::Tools),
    /// Call one tool
    Call(call::CallTool),
    /// Print a starting manifest for an OpenAPI or WSDL document, or for recorded requests
    Init(init::Init),
    /// Print a ConfigMap that records the tools that the upstream offers now, for spec.lockRef
    Lock(lock::LockOffer),
    /// Show how the upstream's tools differ from the lock, and fail if they do
    Diff(diff::Diff),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    ExpressionWorker { parent: u32, heap: u64 },
    #[command(hide = true)]
    QueryWorker { parent: u32, heap: u64 },
    /// The preStop hook of the sidecar that serves MCP on this port
    #[command(hide = true)]
    Drain { port: u16 },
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

#[derive(Args)]
struct Impersonation {
    /// Act as this entry of access.clients, with its grants, rules and upstream credential
    #[arg(long = "as", value_name = "CLIENT")]
    client: Option<String>,
}

pub fn arguments() -> Vec<OsString> {
    call::separate_files(std::env::args_os())
}

impl Command {
    /// `program` describes the whole command line, for completions.
    pub fn run(self, program: fn() -> clap::Command) -> ExitCode {
        let result = match self {
            Self::ExpressionWorker { parent, heap } => {
                outrigger_sidecar::run_expressions(parent, heap).map_err(Failure::from)
            }
            Self::QueryWorker { parent, heap } => {
                outrigger_sidecar::run_queries(parent, heap).map_err(Failure::from)
            }
            Self::Serve(serve) => return serve.run(),
            Self::Drain { port } => block_on(async { Ok(announce(port).await?) }),
            Self::Check(check) => check.run(),
            Self::Tools(tools) => block_on(tools.run()),
            Self::Call(call) => block_on(call.run()),
            Self::Init(init) => block_on(init.run()),
            Self::Lock(lock) => block_on(lock.run()),
            Self::Diff(diff) => block_on(diff.run()),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut program(), "outrigger", &mut script);
                print(String::from_utf8_lossy(&script))
            }
        };
        conclude(result)
    }
}

pub fn conclude(result: Result<(), Failure>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(reasons)) => {
            reasons.iter().for_each(|reason| eprintln!("error: {reason}"));
            ExitCode::FAILURE
        }
    }
}

pub fn block_on(command: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(command);
    // Do not wait for blocking tasks: a read of stdin or a DNS lookup may never return.
    runtime.shutdown_background();
    result
}

/// Writes a line to stdout. A broken pipe, as from `head`, is not an error.
pub fn print(text: impl std::fmt::Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl Manifest {
    fn files(&self) -> Files {
        Files::new(&self.files, self.connection.clone())
    }

    /// Loads the files. With `is_traced`, tracing starts first, to capture the fetch of imported documents.
    async fn load(&self, is_traced: bool) -> Result<Workbench, Failure> {
        let workbench = Workbench::new(Interceptor::default(), io::sink());
        if is_traced {
            workbench.interceptor.trace.begin(None);
        }
        let warnings = workbench.load(&Config::read_all(&mut self.files(), &[])).await?;
        warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(workbench)
    }
}

impl Impersonation {
    fn act_as(&self) -> ActAs {
        ActAs { client: self.client.clone(), claims: None }
    }
}
