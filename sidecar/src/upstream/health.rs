//! Probes the upstream when someone asks how it is, so that an idle sidecar leaves it alone.

use std::{sync::Arc, time::Duration};

use outrigger_catalog::request::Outgoing;
use outrigger_crds::report::UpstreamHealth;
use parking_lot::Mutex;
use tokio::{
    net::TcpStream,
    time::{Instant, timeout},
};

use super::Upstream;
use crate::client::root_cause;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const FRESH_FOR: Duration = Duration::from_secs(1);

/// How long an asker waits for a probe before it takes the answer of the one before.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Health(Mutex<Probes>);

#[derive(Default)]
struct Probes {
    last: Option<UpstreamHealth>,
    next_at: Option<Instant>,
}

impl Upstream {
    pub async fn health(self: &Arc<Self>) -> Option<UpstreamHealth> {
        if self.health.take_turn() {
            let upstream = self.clone();
            let probe = tokio::spawn(async move {
                let probed = timeout(PROBE_TIMEOUT, upstream.probe()).await;
                let probed = probed.unwrap_or_else(|_| Err(format!("no answer within {PROBE_TIMEOUT:?}")));
                let reachable = probed.is_ok();
                let message = upstream.redactor().display(probed.unwrap_or_else(|why| why));
                let last = Some(UpstreamHealth { reachable, message });
                *upstream.health.0.lock() = Probes { last, next_at: Some(Instant::now() + FRESH_FOR) };
            });
            timeout(PATIENCE, probe).await.ok();
        }
        self.health.0.lock().last.clone()
    }

    async fn probe(&self) -> Result<String, String> {
        let Some(path) = &self.settings.health_path else {
            let url = &self.settings.url;
            let (host, port) =
                (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80));
            return match TcpStream::connect(format!("{host}:{port}")).await {
                Ok(_) => Ok(format!("{host}:{port} accepts connections")),
                Err(error) => Err(format!("cannot connect to {host}:{port}: {}", root_cause(&error))),
            };
        };
        let request = Outgoing { target: path.clone(), ..Outgoing::default() };
        let status =
            self.send(&request, true).await.map_err(|error| format!("GET {path}: {error}"))?.status();
        let message = format!("GET {path} answered {status}");
        if status.is_success() { Ok(message) } else { Err(message) }
    }
}

impl Health {
    fn take_turn(&self) -> bool {
        let (mut probes, now) = (self.0.lock(), Instant::now());
        let is_due = probes.next_at.is_none_or(|at| at <= now);
        if is_due {
            probes.next_at = Some(now + PROBE_TIMEOUT);
        }
        is_due
    }
}
