//! The record of one call, from its start to its audit line.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_rest::Write;
use serde_json::Value;

use super::{AttemptStats, CallOutcome, Label, Origin, REQUEST_ID, Span, Telemetry, audit, audit::Line};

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
    has_ended_early: AtomicBool,
    /// The access rule that denied the call.
    pub rule: Option<String>,
    pub write: Option<Write>,
    pub is_repeat: bool,
    /// The request for approval that the call led to.
    pub approval: Option<String>,
}

impl Telemetry {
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
            has_ended_early: false.into(),
            rule: None,
            write: None,
            is_repeat: false,
            approval: None,
        }
    }
}

impl Record<'_> {
    pub fn end(mut self, ending: CallOutcome) {
        self.ending = ending;
    }

    /// Records how the call ended for its caller, while its write is still under way.
    pub fn end_early(&self, ending: CallOutcome) {
        if !self.has_ended_early.swap(true, Relaxed) {
            self.count(ending);
            self.audit(ending, ending.as_str());
        }
    }

    fn status(&self, ending: CallOutcome) -> Option<http::StatusCode> {
        if let CallOutcome::Error(_, Some(status)) = ending {
            Some(status)
        } else {
            self.tally.totals().status
        }
    }

    fn count(&self, ending: CallOutcome) {
        let (Origin { connection, began, .. }, metrics) = (self.origin, &self.telemetry.metrics);
        if ending == CallOutcome::Refused {
            metrics.refused(connection, "rule");
        } else if !ending.is_interim() {
            metrics.called(connection, self.label.name, ending == CallOutcome::Success, began.elapsed());
        }
        if let Some(cause) = ending.cause() {
            metrics.failed(connection, self.label.name, cause, self.status(ending));
        }
        self.span.end_call(ending, self.status(ending), self.tally.totals().attempts);
    }

    fn audit(&self, ending: CallOutcome, outcome: &'static str) {
        let (line, upstream) = (Line::new(self.origin, Some(self.label), outcome), self.tally.totals());
        self.telemetry.audit.write_json(&Line {
            arguments: self.arguments.as_ref(),
            reason: (ending == CallOutcome::Refused).then_some("rule"),
            rule: self.rule.as_deref(),
            error: ending.cause(),
            write: self.write,
            repeat: self.is_repeat,
            approval: self.approval.as_deref().or(line.approval),
            upstream_status: self.status(ending).map(|status| status.as_u16()),
            upstream_ms: (upstream.attempts > 0).then(|| audit::milliseconds(upstream.waited)),
            attempts: Some(upstream.attempts),
            ..line
        });
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        if !*self.has_ended_early.get_mut() {
            self.end_early(self.ending);
        } else if self.write != Some(Write::Unknown) {
            self.audit(self.ending, "late_answer");
        }
    }
}
