//! The operator's Prometheus metrics.

use std::time::Duration;

use outrigger_crds::Phase;
use prometheus::{
    Histogram, IntCounterVec, IntGauge, IntGaugeVec, Registry, TextEncoder, core::Collector, histogram_opts,
    opts,
};

use crate::connection::Id;

pub struct Metrics {
    registry: Registry,
    reconciles: IntCounterVec,
    duration: Histogram,
    writes: IntCounterVec,
    leader: IntGauge,
    phases: IntGaugeVec,
}

fn registered<C: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new_custom(Some("outrigger_operator".into()), None)?;
        let reconciles = opts!("reconciles_total", "Reconciles, by result: success, retry or error.");
        let duration = histogram_opts!("reconcile_duration_seconds", "How long a reconcile takes.");
        let writes = opts!("api_writes_total", "Writes to the API server, other than to the Lease.");
        let phases = opts!("connection_phase", "1 for the phase that each connection is in.");
        Ok(Self {
            reconciles: registered(&registry, IntCounterVec::new(reconciles, &["result"]))?,
            duration: registered(&registry, Histogram::with_opts(duration))?,
            writes: registered(&registry, IntCounterVec::new(writes, &["kind"]))?,
            leader: registered(&registry, IntGauge::new("leader", "1 while this replica holds the lease."))?,
            phases: registered(&registry, IntGaugeVec::new(phases, &["connection_id", "phase"]))?,
            registry,
        })
    }

    pub fn count_reconcile(&self, result: &str, took: Duration) {
        self.reconciles.with_label_values(&[result]).inc();
        self.duration.observe(took.as_secs_f64());
    }

    pub fn count_write(&self, kind: &str) {
        self.writes.with_label_values(&[kind]).inc();
    }

    pub fn set_leading(&self, leading: bool) {
        self.leader.set(leading.into());
        self.phases.reset();
    }

    /// `None` removes the connection's series.
    pub fn set_phase(&self, connection: &Id, current: Option<Phase>) {
        let id = connection.label();
        for phase in [Phase::Pending, Phase::Active, Phase::Inactive, Phase::Error] {
            let labels = [&id, phase.as_str()];
            if current == Some(phase) {
                self.phases.with_label_values(&labels).set(1);
            } else {
                drop(self.phases.remove_label_values(&labels));
            }
        }
    }

    pub fn render(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
