//! The operator: keeps a sidecar beside the workload that each `McpConnection` names, and a Deployment for
//! each `McpGateway`.
//!
//! [`cluster`] observes and writes, [`decide`] is pure, and [`reconcile`] takes one connection through both,
//! once [`judge`] has validated its spec. A reconcile does the most urgent work first: the configuration,
//! which carries revocations, then the Service and the workload, and last the status.

mod admin;
mod cluster;
mod connection;
mod controller;
mod decide;
mod directory;
mod judge;
mod metrics;
mod reconcile;
mod strays;
mod uninstall;
mod upkeep;

use std::{collections::BTreeMap, net::IpAddr, process::ExitCode, sync::Arc};

use clap::{Args, Parser, Subcommand};
use futures::future::join_all;
use k8s_openapi::api::core::v1::ResourceRequirements;
use kube::Client;
use outrigger_spec::names;
use serde::de::DeserializeOwned;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing::{Level, error, info, warn};

use crate::{
    cluster::{Issuer, Lease, Prober, Scope},
    decide::{ChartSettings, Pacer},
    directory::SharedDirectory,
    judge::Judge,
    metrics::Metrics,
    reconcile::Shared,
};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// A namespace to manage; repeat it for more. Default: all.
    #[arg(long = "namespace", global = true, value_name = "NAME")]
    namespaces: Vec<String>,
    /// error, warn, info or debug.
    #[arg(long, global = true, default_value = "info")]
    log_level: Level,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Reconciles connections while this replica holds the lease.
    Run(Box<Run>),
    /// Takes the finalizer off every connection and gateway, so that nothing waits for an operator that is gone.
    RemoveFinalizers {
        /// Also deletes this Lease, in the operator's own namespace.
        #[arg(long, value_name = "NAME")]
        lease: Option<String>,
    },
    #[command(hide = true)]
    JudgeWorker(judge::Limits),
}

#[derive(Args)]
struct Run {
    /// The sidecar's image.
    #[arg(long, value_name = "IMAGE")]
    sidecar_image: String,
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    sidecar_pull_policy: String,
    /// The sidecar's default CPU and memory.
    #[arg(long, default_value = "{}", value_name = "JSON", value_parser = json::<ResourceRequirements>)]
    sidecar_resources: ResourceRequirements,
    /// The sidecar's environment variables, as an object.
    #[arg(long, default_value = "{}", value_name = "JSON", value_parser = json::<BTreeMap<String, String>>)]
    sidecar_env: BTreeMap<String, String>,
    /// Whether the sidecar has the RuntimeDefault seccomp profile.
    #[arg(long, default_value_t = true, value_name = "BOOL", action = clap::ArgAction::Set)]
    sidecar_seccomp_profile: bool,
    /// How many workloads roll at once when the settings above change.
    #[arg(long, default_value_t = 1, value_name = "N")]
    max_concurrent_upgrades: usize,
    /// The Lease that replicas compete for, in the operator's own namespace.
    #[arg(long, default_value = "outrigger", value_name = "NAME")]
    lease: String,
    /// This replica's name in the Lease and in Events.
    #[arg(long, env = "POD_NAME")]
    identity: String,
    /// The address that serves /healthz and /metrics.
    #[arg(long, env = "POD_IP", default_value = "127.0.0.1", value_name = "IP")]
    admin_address: IpAddr,
    #[arg(long, default_value_t = 8080, value_name = "PORT")]
    admin_port: u16,
}

fn json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text)
}

type Fatal = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = tracing_subscriber::fmt().json().with_span_list(false).with_writer(std::io::stderr);
    logs.with_max_level(cli.log_level).init();
    match execute(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!(%error, "exiting");
            ExitCode::FAILURE
        }
    }
}

fn execute(Cli { namespaces, command, .. }: Cli) -> Result<(), Fatal> {
    match command {
        Command::JudgeWorker(limits) => Ok(judge::work(limits)?),
        Command::Run(options) => {
            in_cluster(namespaces, async |client, scopes| run(client, scopes, *options).await)
        }
        Command::RemoveFinalizers { lease } => in_cluster(namespaces, async |client, scopes| {
            uninstall::remove_finalizers(scopes).await?;
            if let Some(name) = lease {
                uninstall::remove_lease(client, &name).await?;
            }
            Ok(())
        }),
    }
}

fn in_cluster(
    namespaces: Vec<String>,
    job: impl AsyncFnOnce(Client, &[Scope]) -> Result<(), Fatal>,
) -> Result<(), Fatal> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?.block_on(async {
        let client = cluster::connect().await?;
        let scopes = Scope::each(&client, namespaces);
        job(client, &scopes).await
    })
}

async fn run(client: Client, scopes: &[Scope], options: Run) -> Result<(), Fatal> {
    let metrics = Arc::new(Metrics::new()?);
    let listener = TcpListener::bind((options.admin_address, options.admin_port)).await?;
    tokio::spawn(admin::serve(listener, metrics.clone()));
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let mut lease = Lease::new(client.clone(), &options.lease, &options.identity);
    let campaign = async {
        loop {
            lease.acquire().await;
            info!("leading");
            metrics.set_leading(true);
            tokio::select! {
                // Poll the lease first, so that a stalled process notices losing it before any write.
                biased;
                () = lease.hold() => warn!("lost the lease"),
                () = lead(&client, scopes, &options, &metrics) => {}
            }
            metrics.set_leading(false);
        }
    };
    tokio::select! {
        () = campaign => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    lease.release().await;
    Ok(())
}

/// Everything that only the leader does. Dropping the future stops all of it.
async fn lead(client: &Client, scopes: &[Scope], options: &Run, metrics: &Arc<Metrics>) {
    let shared = Arc::new(Shared {
        chart: ChartSettings {
            image: options.sidecar_image.clone(),
            pull_policy: options.sidecar_pull_policy.clone(),
            resources: options.sidecar_resources.clone(),
            env: options.sidecar_env.clone(),
            omits_seccomp_profile: !options.sidecar_seccomp_profile,
        },
        pacer: Pacer::new(options.max_concurrent_upgrades, std::time::Instant::now()).into(),
        directory: SharedDirectory::new(scopes.len()),
        issuer: Issuer::fetch(client.clone()).await,
        prober: Prober::new(),
        judge: Judge::new(client.clone()),
        identity: options.identity.clone(),
        metrics: metrics.clone(),
    });
    let start = |(number, scope)| controller::run(scope, number, shared.clone());
    tokio::join!(join_all(scopes.iter().cloned().enumerate().map(start)), shared.issuer.follow());
}
