//! Records every call and refusal three ways: a metric, an audit line and a span. None of them can
//! block a call, and none holds a credential.

mod audit;
mod metrics;
mod output;
mod spans;
mod tally;

use std::{io, net::IpAddr, time::Instant};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use outrigger_policy::{Caller, Kind};
use outrigger_rest::{Cause, Summary, Write};
use serde_json::Value;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use self::{audit::Line, metrics::Metrics, output::Output};
pub use self::{
    audit::audited_arguments,
    spans::{Span, Spans},
    tally::AttemptStats,
};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct Telemetry {
    pub metrics: Metrics,
    audit: Output,
    log: Output,
    spans: Spans,
}

/// Where a request came from, and when.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub connection: &'a str,
    /// `None` if the caller's credential was not accepted.
    pub caller: Option<&'a Caller>,
    pub request_id: &'a HeaderValue,
    pub address: Option<IpAddr>,
    pub began: Instant,
}

pub struct Refused<'a> {
    pub reason: &'static str,
    pub status: StatusCode,
    pub detail: Option<&'a str>,
}

/// The tool, resource or prompt that a request is for, as metrics, audit lines and spans name it.
#[derive(Clone, Copy)]
pub struct Label<'a> {
    pub kind: Kind,
    pub name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallOutcome {
    Success,
    /// Includes the upstream's status, if that status is the reason for the error.
    Error(Cause, Option<StatusCode>),
    /// The caller cancelled or disconnected before the call ended.
    Cancelled,
    /// The user was asked for input. The client will repeat the call with the answer.
    InputRequired,
    /// The user did not confirm the call, or could not be asked.
    NotConfirmed,
    /// An access rule denied the call.
    Refused,
}

impl CallOutcome {
    pub fn of(summary: &Summary) -> Self {
        let status = summary.status.and_then(|status| StatusCode::from_u16(status).ok());
        summary.cause.map_or(Self::Success, |cause| Self::Error(cause, status))
    }

    fn cause(self) -> Option<&'static str> {
        if let Self::Error(cause, _) = self { Some(cause.as_str()) } else { None }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Error(..) => "error",
            Self::Cancelled => "cancelled",
            Self::InputRequired => "input_required",
            Self::NotConfirmed => "not_confirmed",
            Self::Refused => "refused",
        }
    }
}

impl Telemetry {
    /// Starts the process's log on stderr, and its audit log on `audit`.
    pub fn start(
        audit: impl io::Write + Send + 'static,
        level: LevelFilter,
        spans: impl FnOnce() -> Spans,
    ) -> Self {
        let metrics = Metrics::new();
        let log = Output::new(io::stderr(), metrics.log_dropped.clone());
        // Only Outrigger's own events are logged, since libraries would log callers' private data.
        let ours = Targets::new().with_target("outrigger", level);
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(log.clone());
        tracing_subscriber::registry().with(lines).with(ours).try_init().ok();
        Self { audit: Output::new(audit, metrics.audit_dropped.clone()), log, spans: spans(), metrics }
    }

    pub fn refused(&self, origin: Origin<'_>, label: Option<Label<'_>>, refused: Refused<'_>) {
        let (Refused { reason, status, detail }, line) = (refused, Line::new(origin, label, "refused"));
        self.metrics.refused(origin.connection, reason);
        self.audit.write_json(&Line { reason: Some(reason), status: Some(status.as_u16()), detail, ..line });
    }

    /// Starts recording a call. `label` must be a name from the catalog, since it becomes a metric label.
    pub fn begin<'a>(
        &'a self,
        origin: Origin<'a>,
        label: Label<'a>,
        headers: &HeaderMap,
        meta: &Value,
        arguments: Option<Value>,
    ) -> Record<'a> {
        let span = self.spans.begin(origin, label, headers, meta);
        let mut correlation = span.headers();
        correlation.push((REQUEST_ID, origin.request_id.clone()));
        Record {
            telemetry: self,
            origin,
            label,
            span,
            correlation,
            tally: AttemptStats::default(),
            arguments,
            ending: CallOutcome::Cancelled,
            rule: None,
            write: None,
        }
    }

    /// Waits briefly for queued spans, audit lines and log lines to be written.
    pub fn flush(&self) {
        self.spans.flush();
        self.audit.flush();
        self.log.flush();
    }
}

/// A call in progress. It is recorded on drop, so that a cancelled call is recorded too.
pub struct Record<'a> {
    telemetry: &'a Telemetry,
    origin: Origin<'a>,
    label: Label<'a>,
    pub span: Span,
    /// The headers that tie the upstream's logs and traces to ours.
    pub correlation: Vec<(HeaderName, HeaderValue)>,
    pub tally: AttemptStats,
    arguments: Option<Value>,
    ending: CallOutcome,
    /// The access rule that denied the call.
    pub rule: Option<String>,
    pub write: Option<Write>,
}

impl Record<'_> {
    pub fn end(mut self, ending: CallOutcome) {
        self.ending = ending;
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let (origin, ending, metrics) = (self.origin, self.ending, &self.telemetry.metrics);
        let upstream = self.tally.totals();
        let status =
            if let CallOutcome::Error(_, Some(status)) = ending { Some(status) } else { upstream.status };
        let reason = (ending == CallOutcome::Refused).then_some("rule");
        if let Some(reason) = reason {
            metrics.refused(origin.connection, reason);
        } else if ending != CallOutcome::InputRequired {
            let succeeded = ending == CallOutcome::Success;
            metrics.called(origin.connection, self.label.name, succeeded, origin.began.elapsed());
        }
        if let Some(cause) = ending.cause() {
            metrics.failed(origin.connection, self.label.name, cause, status);
        }
        self.span.end_call(ending, status, upstream.attempts);
        let line = Line::new(origin, Some(self.label), ending.as_str());
        self.telemetry.audit.write_json(&Line {
            arguments: self.arguments.take(),
            reason,
            rule: self.rule.as_deref(),
            error: ending.cause(),
            write: self.write,
            upstream_status: status.map(|status| status.as_u16()),
            upstream_ms: (upstream.attempts > 0).then(|| audit::milliseconds(upstream.waited)),
            attempts: Some(upstream.attempts),
            ..line
        });
    }
}
