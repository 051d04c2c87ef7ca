//! Records every call and refusal three ways: a metric, an audit line and a span. None of them can
//! block a call, and none holds a credential.

mod audit;
mod metrics;
mod output;
mod spans;

use std::io;

use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_catalog::{access::Kind, excerpt};
use rmcp::model::MetaObject;
use serde_json::Value;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use self::{audit::Line, metrics::Metrics, output::Output, spans::Spans};
use crate::admission::{Admitted, MAX_NAME_CHARS, Refusal, Visit};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct Telemetry {
    pub metrics: Metrics,
    audit: Output,
    log: Output,
    spans: Spans,
}

/// What a request asks for.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub name: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Success,
    Error,
    /// The caller went away first.
    Cancelled,
    /// The human was asked. The call will come again with their answer.
    InputRequired,
    /// The human did not say yes, or could not be asked.
    NotConfirmed,
}

impl Ending {
    pub fn of(is_error: bool) -> Self {
        if is_error { Self::Error } else { Self::Success }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
            Self::InputRequired => "input_required",
            Self::NotConfirmed => "not_confirmed",
        }
    }
}

impl Telemetry {
    /// Starts the process's log on stderr, and its audit log on `audit`.
    pub fn start(audit: impl io::Write + Send + 'static, level: LevelFilter) -> Self {
        let metrics = Metrics::new();
        let log = Output::new(io::stderr(), metrics.log_dropped.clone());
        // Libraries log what callers send, which is theirs to keep.
        let ours = Targets::new().with_target("outrigger", level);
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(log.clone());
        tracing_subscriber::registry().with(lines).with(ours).init();
        Self {
            audit: Output::new(audit, metrics.audit_dropped.clone()),
            log,
            spans: Spans::from_env(),
            metrics,
        }
    }

    pub fn refused(&self, visit: &Visit, subject: Option<Subject<'_>>, refusal: &Refusal) {
        let (reason, status, _) = refusal.class();
        self.metrics.refused(&visit.state.id, reason);
        // A name that the caller made up is short, and a URI is left out as an argument would be.
        let name = subject
            .filter(|it| it.kind != Kind::Resource)
            .map(|it| (it.kind, excerpt(it.name, MAX_NAME_CHARS)));
        let resource = subject.filter(|it| it.kind == Kind::Resource).zip(visit.state.offer.as_ref());
        let resource = resource.and_then(|(it, offer)| offer.catalog.resource(it.name));
        let subject = match (&name, &resource) {
            (Some((kind, name)), _) => Some(Subject { kind: *kind, name }),
            (_, Some((resource, _))) => Some(Subject { kind: Kind::Resource, name: &resource.name }),
            (None, None) => None,
        };
        let detail = match refusal {
            Refusal::BadCredential(detail) | Refusal::Overloaded(detail) => Some(*detail),
            _ => None,
        };
        let line = Line::new(visit, subject, "refused");
        self.audit.write_json(&Line { reason: Some(reason), status: Some(status.as_u16()), detail, ..line });
    }

    /// Begins the record of a call. `subject` must be a name from the catalog, as it becomes a label.
    pub fn begin<'a>(
        &'a self,
        admitted: &'a Admitted,
        subject: Subject<'a>,
        headers: &HeaderMap,
        meta: &MetaObject,
    ) -> Record<'a> {
        let span = self.spans.begin(&admitted.visit, subject, headers, meta);
        let mut correlation = vec![(REQUEST_ID, admitted.visit.request_id.clone())];
        span.propagate(&mut correlation);
        Record {
            telemetry: self,
            admitted,
            subject,
            span,
            correlation,
            arguments: None,
            ending: Ending::Cancelled,
        }
    }

    /// Gives what is still queued a moment to get out.
    pub fn flush(&self) {
        self.spans.flush();
        self.audit.flush();
        self.log.flush();
    }
}

/// A call in progress. It is recorded when dropped, so one that is cancelled is recorded too.
pub struct Record<'a> {
    telemetry: &'a Telemetry,
    admitted: &'a Admitted,
    subject: Subject<'a>,
    span: spans::Span,
    /// The headers that tie the upstream's logs and traces to ours.
    pub correlation: Vec<(HeaderName, HeaderValue)>,
    arguments: Option<Value>,
    ending: Ending,
}

impl Record<'_> {
    pub fn note_arguments(&mut self, arguments: &serde_json::Map<String, Value>) {
        if self.admitted.offer.audits_arguments {
            self.arguments = Some(audit::arguments(arguments, &self.admitted.offer.upstream.redactor()));
        }
    }

    pub fn end(mut self, ending: Ending) {
        self.ending = ending;
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let (visit, ending) = (&self.admitted.visit, self.ending);
        if ending != Ending::InputRequired {
            let succeeded = ending == Ending::Success;
            self.telemetry.metrics.called(
                &visit.state.id,
                self.subject.name,
                succeeded,
                visit.began.elapsed(),
            );
        }
        self.span.end(ending);
        let line = Line::new(visit, Some(self.subject), ending.as_str());
        self.telemetry.audit.write_json(&Line { arguments: self.arguments.take(), ..line });
    }
}
