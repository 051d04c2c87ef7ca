//! `outrigger serve`.

use std::{io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use clap::Args;
use rmcp::ServiceExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing::level_filters::LevelFilter;

use super::{Failure, Manifest};
use crate::{
    config::{self, Mounted, Source},
    mcp::Handler,
    reload::Reloader,
    server,
    state::Sidecar,
    telemetry::Telemetry,
};

/// How long the first callers wait for an OpenAPI document before they are served without it.
const PATIENCE: Duration = Duration::from_secs(3);
const REBIND_EVERY: Duration = Duration::from_secs(1);

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false).required_unless_present("mounted")))]
pub struct Serve {
    #[command(flatten)]
    manifest: Manifest,
    /// Read the volumes that the operator mounts under this directory, in place of files
    #[arg(long, value_name = "DIR", conflicts_with_all = ["files", "connection"])]
    mounted: Option<PathBuf>,
    /// Where to serve MCP
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8765", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve /healthz, /metrics and /status [default: loopback, on the port after --listen's]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    admin_listen: Option<SocketAddr>,
    /// Serve one client on stdin and stdout, with every grant, in place of --listen
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,
    /// off, error, warn, info or debug
    #[arg(long, value_name = "LEVEL", env = "OUTRIGGER_LOG", default_value = "info")]
    log_level: LevelFilter,
}

impl Serve {
    pub async fn run(self) -> Result<(), Failure> {
        let sidecar = Sidecar::new(match self.stdio {
            true => Telemetry::start(io::stderr(), self.log_level),
            false => Telemetry::start(io::stdout(), self.log_level),
        });
        drain_on_signal(&sidecar)?;
        let result = self.serve(&sidecar).await;
        // The span exporter needs the runtime to keep turning.
        tokio::task::spawn_blocking(move || sidecar.telemetry.flush()).await?;
        result
    }

    async fn serve(&self, sidecar: &Arc<Sidecar>) -> Result<(), Failure> {
        raise_file_limit();
        let source: Box<dyn Source> = match &self.mounted {
            Some(directory) => Box::new(Mounted::new(directory.clone())),
            None => Box::new(self.manifest.files()),
        };
        let mut configs = config::watch(source);
        let (mut reloader, config) = (Reloader::new(sidecar.clone()), configs.borrow_and_update().clone());
        reloader.start(&config, PATIENCE).await;
        drop(config);
        if self.stdio && sidecar.state().offer.as_ref().is_some_and(|offer| offer.catalog.is_relayed()) {
            return Err(Failure::new("--stdio serves only upstream.protocol: REST; use --listen for MCP"));
        }
        tokio::spawn(reloader.follow(configs));

        let next_port = if self.listen.port() == 0 { 0 } else { self.listen.port().wrapping_add(1) };
        let admin = self.admin_listen.or((!self.stdio).then_some(([127, 0, 0, 1], next_port).into()));
        let Some(listeners) = sidecar.draining.run_until_cancelled(self.bind_all(sidecar, admin)).await
        else {
            return Ok(());
        };
        match listeners? {
            Some(listener) => server::serve_mcp(sidecar.clone(), listener).await,
            None => {
                sidecar.draining.run_until_cancelled(serve_stdio(sidecar.clone())).await.unwrap_or(Ok(()))?
            }
        }
        Ok(())
    }

    /// Starts the admin port once the MCP port is bound, so that a report is never from a sidecar
    /// that cannot be called.
    async fn bind_all(
        &self,
        sidecar: &Arc<Sidecar>,
        admin: Option<SocketAddr>,
    ) -> Result<Option<TcpListener>, Failure> {
        let mcp = if self.stdio { None } else { Some(self.bind(self.listen, "--listen").await?) };
        if let Some(listener) = &mcp {
            tracing::info!(
                "serving MCP at {}://{}/mcp",
                sidecar.state().transport.scheme(),
                listener.local_addr()?
            );
        }
        if let Some(address) = admin {
            let listener = self.bind(address, "--admin-listen").await?;
            tracing::info!("serving status at http://{}/status", listener.local_addr()?);
            tokio::spawn(server::serve_admin(sidecar.clone(), listener));
        }
        Ok(mcp)
    }

    /// In a pod it keeps trying, since a sidecar that exits makes the whole pod unready.
    async fn bind(&self, address: SocketAddr, flag: &str) -> Result<TcpListener, Failure> {
        let mut has_complained = false;
        loop {
            match server::bind(address) {
                Ok(listener) => return Ok(listener),
                Err(error) if self.mounted.is_none() => {
                    return Err(Failure::new(format!("cannot listen on {address} ({flag}): {error}")));
                }
                Err(_) if has_complained => {}
                Err(error) => tracing::error!("cannot listen on {address}, and will keep trying: {error}"),
            }
            has_complained = true;
            tokio::time::sleep(REBIND_EVERY).await;
        }
    }
}

async fn serve_stdio(sidecar: Arc<Sidecar>) -> Result<(), Failure> {
    use rmcp::service::ServerInitializeError::ConnectionClosed;

    match Handler::local(sidecar).serve(rmcp::transport::stdio()).await {
        Ok(service) => drop(service.waiting().await?),
        Err(ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

/// The first signal drains. A second one means that nobody wants to wait.
fn drain_on_signal(sidecar: &Sidecar) -> io::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let draining = sidecar.draining.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if draining.is_cancelled() {
                std::process::exit(1);
            }
            tracing::info!("draining");
            draining.cancel();
        }
    });
    Ok(())
}

/// The usual 1,024 is less than the connections that are allowed.
fn raise_file_limit() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).ok();
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let resolved = std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|mut all| all.next());
    resolved.ok_or_else(|| "expected a host and port, such as 127.0.0.1:8765".into())
}
