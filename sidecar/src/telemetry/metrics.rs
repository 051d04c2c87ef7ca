//! Prometheus metrics. Label values come only from the configuration, this code or an HTTP status.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use http::StatusCode;
use outrigger_crds::{MemberState, report::Report};
use parking_lot::Mutex;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry, TextEncoder,
    core::Collector,
};

const CALL_LABELS: [&str; 3] = ["connection_id", "tool_name", "status"];
const FAILURE_LABELS: [&str; 4] = ["connection_id", "tool_name", "error", "upstream_status"];
const REFUSAL_LABELS: [&str; 2] = ["connection_id", "reason"];
const MEMBER_LABELS: [&str; 3] = ["connection_id", "member", "state"];
const SECONDS: [f64; 14] =
    [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0];

pub struct Metrics {
    registry: Registry,
    duration: HistogramVec,
    requests: IntCounterVec,
    errors: IntCounterVec,
    failures: IntCounterVec,
    refusals: IntCounterVec,
    approvals: IntCounterVec,
    revision: IntGaugeVec,
    valid: IntGaugeVec,
    upstream_up: IntGaugeVec,
    member_up: IntGaugeVec,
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
        let member_up = opts("member_up", "1 if a gateway's member is Ready.");
        Self {
            duration: add(&registry, HistogramVec::new(duration.buckets(SECONDS.into()), &CALL_LABELS)),
            requests: counter("requests_total", "Calls and reads that were admitted.", &CALL_LABELS),
            errors: counter("errors_total", "Admitted calls and reads that did not succeed.", &CALL_LABELS),
            failures: counter("failures_total", "Calls and reads that failed, by cause.", &FAILURE_LABELS),
            refusals: counter("refusals_total", "Requests that were turned away.", &REFUSAL_LABELS),
            approvals: counter(
                "approvals_total",
                "What happened to requests for approval.",
                &["connection_id", "event"],
            ),
            revision: gauge("config_revision", "The generation of the McpConnection that was read last."),
            valid: gauge("config_valid", "1 if that generation is served in full."),
            upstream_up: gauge("upstream_up", "1 if the upstream passed its last probe."),
            member_up: add(&registry, IntGaugeVec::new(member_up, &MEMBER_LABELS)),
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

    pub(super) fn failed(
        &self,
        connection: &str,
        name: &str,
        cause: &'static str,
        status: Option<StatusCode>,
    ) {
        let status = status.as_ref().map_or("", StatusCode::as_str);
        self.failures.with_label_values(&[connection, name, cause, status]).inc();
    }

    pub(super) fn refused(&self, connection: &str, reason: &'static str) {
        self.refusals.with_label_values(&[connection, reason]).inc();
    }

    pub fn approval(&self, connection: &str, event: &'static str) {
        self.approvals.with_label_values(&[connection, event]).inc();
    }

    pub fn loaded(&self, connection: &str, generation: i64, is_valid: bool) {
        self.revision.with_label_values(&[connection]).set(generation);
        self.valid.with_label_values(&[connection]).set(is_valid.into());
    }

    /// Removes the series of tools and resources that no longer exist, so that renames do not leak series.
    pub fn forget_names<'a>(&self, connection: &str, names: impl IntoIterator<Item = &'a str>) {
        let names = HashSet::<&str>::from_iter(names);
        let failures = if names.is_empty() { Vec::new() } else { self.failures.collect() };
        for series in failures.iter().flat_map(|family| family.get_metric()) {
            let labels =
                HashMap::<_, _>::from_iter(series.get_label().iter().map(|it| (it.name(), it.value())));
            if labels["connection_id"] == connection && names.contains(labels["tool_name"]) {
                self.failures.remove(&labels).ok();
            }
        }
        for labels in names.into_iter().flat_map(|name| ["success", "error"].map(|it| [connection, name, it]))
        {
            self.duration.remove_label_values(&labels).ok();
            self.requests.remove_label_values(&labels).ok();
            self.errors.remove_label_values(&labels).ok();
        }
    }

    pub fn forget_connection(&self, connection: &str) {
        for gauge in [&self.revision, &self.valid, &self.upstream_up] {
            gauge.remove_label_values(&[connection]).ok();
        }
    }

    pub fn probed(&self, connection: &str, is_up: bool) {
        self.upstream_up.with_label_values(&[connection]).set(is_up.into());
    }

    /// Renders all metrics as Prometheus text, after it sets the gateway member gauges from `reports`.
    pub fn encode(&self, reports: &[(String, Report)]) -> String {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        self.member_up.reset();
        for (gateway, member) in
            reports.iter().flat_map(|(id, report)| report.members.iter().map(move |it| (id, it)))
        {
            let labels = [gateway, &format!("{}/{}", member.namespace, member.name), member.state.as_str()];
            self.member_up.with_label_values(&labels).set((member.state == MemberState::Ready).into());
        }
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}
