//! Probes the upstream's health on demand only, so that an idle sidecar sends it no traffic.

use std::{sync::Arc, time::Duration};

use outrigger_crds::report::UpstreamHealth;
use outrigger_rest::Outgoing;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::Upstream;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const FRESH_FOR: Duration = Duration::from_secs(1);

/// How long a health query waits for a new probe before it returns the previous result.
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
        if !self.is_offline() && self.health.take_turn() {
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
        let request =
            self.settings.health_path.clone().map(|target| Outgoing { target, ..Outgoing::default() });
        let reached = match &request {
            Some(request) => self.probe_with(request).await?,
            None => self.link.as_ref().map_err(ToString::to_string)?.origin.probe().await?,
        };
        let Some(login) = &self.login else { return Ok(reached) };
        login.probe().await;
        login.failure().map_or(Ok(reached), Err)
    }

    async fn probe_with(&self, request: &Outgoing) -> Result<String, String> {
        let path = &request.target;
        let status = self.send(request, true).await.map_err(|error| format!("GET {path}: {error}"))?.status();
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
