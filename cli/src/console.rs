//! `outrigger console`: serves a local web UI, which is built from `ui/` and embedded in this binary.

mod api;
mod detail;
mod guard;
mod mode;
mod playground;
mod response;
mod server;
mod setup;

use std::{
    io::IsTerminal,
    net::SocketAddr,
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
};

use clap::Args;
use outrigger_commands::print;
use outrigger_sidecar::Failure;
use tokio::net::TcpListener;

use self::{api::Api, guard::Guard, mode::Mode};
use crate::{
    cluster::{DefaultScope, Options},
    files::Files,
};

/// A fixed port lets an open tab work again after a restart, once it has the new token.
const USUAL_ADDRESS: ([u8; 4], u16) = ([127, 0, 0, 1], 8770);

#[derive(Args)]
pub struct Console {
    /// Show and run the connections in these files, in place of a cluster's
    #[arg(short = 'f', long = "file", value_name = "FILE", num_args = 1.., conflicts_with = "cluster")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    cluster: Options,
    /// Where to listen, on loopback [default: 127.0.0.1:8770, or else a free port]
    #[arg(long, value_name = "ADDR", value_parser = loopback)]
    listen: Option<SocketAddr>,
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

impl Console {
    pub async fn run(self) -> Result<(), Failure> {
        let api = if self.files.is_empty() {
            let cluster = self.cluster.connect(DefaultScope::Everywhere).await?;
            let (source, namespace) = (cluster.name.clone(), cluster.namespace.clone());
            Api { source, namespace, mode: Mode::Cluster(cluster.into()) }
        } else {
            let source = Vec::from_iter(self.files.iter().map(|path| path.display().to_string())).join(", ");
            Api { source, namespace: None, mode: Mode::Files(Files::follow(&self.files).await?.into()) }
        };
        let listener =
            match (TcpListener::bind(self.listen.unwrap_or(USUAL_ADDRESS.into())).await, self.listen) {
                (Ok(listener), _) => listener,
                (Err(error), Some(address)) => {
                    return Err(Failure::new(format!("cannot listen on {address} (--listen): {error}")));
                }
                (Err(_), None) => TcpListener::bind(SocketAddr::from((USUAL_ADDRESS.0, 0))).await?,
            };
        let guard = Guard::new()?;
        let url = format!("http://{}/?token={}", listener.local_addr()?, guard.token);
        print(format_args!("The console is at {url}"))?;
        if !self.no_open && std::io::stdout().is_terminal() {
            let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
            Command::new(opener).arg(&url).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        }
        server::serve(listener, Arc::new((guard, api))).await
    }
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    match text.replace("localhost", "127.0.0.1").parse::<SocketAddr>() {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(_) => Err("the console acts with your rights, so it listens only on loopback"),
        Err(_) => Err("expected an address and port, such as 127.0.0.1:8770"),
    }
}
