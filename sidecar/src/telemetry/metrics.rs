//! Prometheus metrics. Every label value comes from the configuration or from this code.

use std::{collections::HashSet, time::Duration};

use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder,
    core::Collector,
};

use crate::state::State;

const CALL_LABELS: [&str; 3] = ["connection_id", "tool_name", "status"];
const SECONDS: [f64; 14] =
    [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

pub struct Metrics {
    registry: Registry,
    duration: HistogramVec,
    requests: IntCounterVec,
    errors: IntCounterVec,
    refusals: IntCounterVec,
    revision: IntGaugeVec,
    valid: IntGaugeVec,
    upstream_up: IntGaugeVec,
    pub(super) audit_dropped: IntCounter,
    pub(super) log_dropped: IntCounter,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<C: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<C>) -> C {
            let registered =
                metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
            registered.expect("the metrics' names are valid and distinct")
        }
        let registry = Registry::new();
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("connection_proxy");
        let counter =
            |name, help, labels: &[&str]| add(&registry, IntCounterVec::new(opts(name, help), labels));
        let gauge = |name, help| add(&registry, IntGaugeVec::new(opts(name, help), &["connection_id"]));
        let dropped = |name, help| add(&registry, IntCounter::with_opts(opts(name, help)));
        let duration = HistogramOpts::from(opts("duration_seconds", "How long calls and reads took."));
        Self {
            duration: add(&registry, HistogramVec::new(duration.buckets(SECONDS.into()), &CALL_LABELS)),
            requests: counter("requests_total", "Calls and reads that were admitted.", &CALL_LABELS),
            errors: counter("errors_total", "Admitted calls and reads that did not succeed.", &CALL_LABELS),
            refusals: counter(
                "refusals_total",
                "Requests that were turned away.",
                &["connection_id", "reason"],
            ),
            revision: gauge("config_revision", "The generation of the McpConnection that was read last."),
            valid: gauge("config_valid", "1 if that generation is served in full."),
            upstream_up: gauge("upstream_up", "1 if the upstream passed its last probe."),
            audit_dropped: dropped("audit_dropped_total", "Audit lines lost to a stalled reader."),
            log_dropped: dropped("log_dropped_total", "Log lines lost to a stalled reader."),
            registry,
        }
    }

    pub(super) fn called(&self, connection: &str, name: &str, succeeded: bool, took: Duration) {
        let labels = [connection, name, if succeeded { "success" } else { "error" }];
        self.duration.with_label_values(&labels).observe(took.as_secs_f64());
        self.requests.with_label_values(&labels).inc();
        if !succeeded {
            self.errors.with_label_values(&labels).inc();
        }
    }

    pub(super) fn refused(&self, connection: &str, reason: &'static str) {
        self.refusals.with_label_values(&[connection, reason]).inc();
    }

    /// Also forgets the series of what is no longer offered, so that renames do not pile up.
    pub fn reloaded(&self, before: &State, now: &State) {
        let kept = if before.id == now.id { names(now) } else { HashSet::new() };
        for gone in names(before).difference(&kept) {
            for labels in ["success", "error"].map(|status| [&*before.id, gone, status]) {
                self.duration.remove_label_values(&labels).ok();
                self.requests.remove_label_values(&labels).ok();
                self.errors.remove_label_values(&labels).ok();
            }
        }
        if before.id != now.id {
            [&self.revision, &self.valid, &self.upstream_up].iter().for_each(|gauge| gauge.reset());
        }
        let is_valid = now.report.serving && now.report.problems.is_empty() && now.report.missing.is_empty();
        self.revision.with_label_values(&[&now.id]).set(now.generation);
        self.valid.with_label_values(&[&now.id]).set(is_valid.into());
    }

    pub fn probed(&self, connection: &str, is_up: bool) {
        self.upstream_up.with_label_values(&[connection]).set(is_up.into());
    }

    pub fn encode(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

fn names(state: &State) -> HashSet<&str> {
    let catalogs = state.offer.iter().map(|offer| &offer.catalog);
    let names =
        catalogs.flat_map(|it| it.tools.keys().chain(it.resources.iter().map(|resource| &resource.name)));
    names.map(String::as_str).collect()
}
