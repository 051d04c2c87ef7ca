//! Turns configuration into an immutable snapshot of connections, and replaces it at each reload.

mod config;
mod documents;
mod federation;
mod files;
mod loader;
mod loopback;
mod mounted;
mod reload;
mod source;
mod tls;
mod watch;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures::future::join_all;
use outrigger_crds::report::Report;

use self::loopback::Loopback;
pub use self::{
    config::Config,
    files::Files,
    mounted::Mounted,
    reload::Reloader,
    source::{Source, read_file},
    tls::Tls,
    watch::watch,
};
use crate::{
    backend::gateway::OnChange, memory::BUDGETS, pipeline::Pipeline, sandbox::Sandbox, telemetry::Telemetry,
    upstream::Wire,
};

pub struct Registry {
    pub telemetry: Arc<Telemetry>,
    pub loopback: Loopback,
    wire: Option<Arc<Wire>>,
    pub sandbox: Arc<Sandbox>,
    snapshots: tokio::sync::watch::Sender<Arc<Snapshot>>,
}

pub struct Snapshot {
    /// Until any has been read, there is one with no id, whose report says why.
    pub connections: Vec<Connection>,
    /// It stands in for a connection that is gone, and refuses everything.
    absent: Connection,
}

#[derive(Clone)]
pub struct Connection {
    pub pipeline: Arc<Pipeline>,
    /// All but what [`probe`](Self::probe) adds.
    pub report: Report,
    /// For a gateway, where each of its pods serves MCP.
    pub replicas: Arc<[SocketAddr]>,
    pub is_gateway: bool,
    pub tls: Tls,
}

impl Registry {
    pub fn new(telemetry: Telemetry, wire: Option<Arc<Wire>>) -> Arc<Self> {
        let (telemetry, sandbox) = (Arc::new(telemetry), Sandbox::new(BUDGETS.workers as u64).into());
        let pipeline = Pipeline::unconfigured(telemetry.clone()).into();
        let absent = Connection {
            pipeline,
            report: Report::default(),
            replicas: Arc::default(),
            is_gateway: false,
            tls: Tls::Off,
        };
        let snapshots = tokio::sync::watch::Sender::new(Snapshot { connections: Vec::new(), absent }.into());
        Arc::new(Self { telemetry, loopback: Loopback::default(), wire, sandbox, snapshots })
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    pub fn subscribe(&self) -> tokio::sync::watch::Receiver<Arc<Snapshot>> {
        self.snapshots.subscribe()
    }

    /// Each connection's id, and what [`Connection::probe`] says of it.
    pub async fn reports(&self, patience: Duration) -> Vec<(String, Report)> {
        let snapshot = self.snapshot();
        let ids = snapshot.connections.iter().map(|connection| connection.pipeline.id.clone());
        ids.zip(join_all(snapshot.connections.iter().map(|connection| connection.probe(patience))).await)
            .collect()
    }

    /// Has every listener compare its lists, as after a reload.
    fn on_change(&self) -> OnChange {
        let snapshots = self.snapshots.clone();
        Arc::new(move || snapshots.send_modify(|_| ()))
    }
}

impl Snapshot {
    /// What `/mcp` leads to: the only connection, or the only gateway.
    pub fn front(&self) -> Option<&Connection> {
        let mut fronts = self.connections.iter().filter(|it| it.is_gateway || self.connections.len() == 1);
        fronts.next().filter(|_| fronts.next().is_none())
    }

    /// The front, or else what refuses everything.
    pub fn sole(&self) -> &Connection {
        self.front().unwrap_or(&self.absent)
    }

    pub fn pipeline(&self, id: &str) -> &Arc<Pipeline> {
        &self.connections.iter().find(|it| it.pipeline.id == id).unwrap_or(&self.absent).pipeline
    }

    /// Connections share a port, so the first that asks for TLS decides for all.
    pub fn tls(&self) -> &Tls {
        self.connections.iter().map(|it| &it.tls).find(|tls| !matches!(tls, Tls::Off)).unwrap_or(&Tls::Off)
    }
}

impl Connection {
    /// Its report, with how the upstream is now.
    pub async fn probe(&self, patience: Duration) -> Report {
        let (Pipeline { id, service, telemetry, .. }, mut report) = (&*self.pipeline, self.report.clone());
        if let Some(service) = service {
            report.upstream = service.backend.health(&service.upstreams.shared).await;
            report.warnings.extend(service.store.as_ref().and_then(|store| store.problem()));
            service.backend.report(&mut report, patience).await;
        }
        if let Some(health) = &report.upstream {
            telemetry.metrics.probed(id, health.reachable);
        }
        report
    }
}
