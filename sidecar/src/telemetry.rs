//! Records every call and refusal three ways: a metric, an audit line and a span. None of them can
//! block a call, and none holds a credential.

mod audit;
mod metrics;
mod output;
mod record;
mod spans;
mod tally;

use std::{io, net::IpAddr, time::Instant};

use http::{HeaderName, HeaderValue, StatusCode};
use outrigger_policy::{Caller, Kind, approval::Reply};
use outrigger_rest::{Cause, Summary};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use self::{audit::Line, metrics::Metrics, output::Output};
pub use self::{
    audit::audited_arguments,
    record::Record,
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
    /// The call needs a person's approval, and was not sent.
    ApprovalRequired,
    /// A stored call was shown to an approver.
    Reviewed,
    /// The caller was told how an equal stored call had ended.
    Collected,
}

impl CallOutcome {
    pub fn of(summary: &Summary) -> Self {
        let status = summary.status.and_then(|status| StatusCode::from_u16(status).ok());
        match (&summary.ticket, summary.approval.as_deref()) {
            (Some(ticket), _) if ticket.state != "pending" => Self::Collected,
            (Some(_), _) | (_, Some(Reply::Needed(_))) => Self::ApprovalRequired,
            (_, Some(Reply::Review(_))) => Self::Reviewed,
            _ => summary.cause.map_or(Self::Success, |cause| Self::Error(cause, status)),
        }
    }

    /// Whether it is only a part of some other call, and so counts as neither a success nor an error.
    fn is_interim(self) -> bool {
        matches!(self, Self::InputRequired | Self::ApprovalRequired | Self::Reviewed | Self::Collected)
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
            Self::ApprovalRequired => "approval_required",
            Self::Reviewed => "reviewed",
            Self::Collected => "collected",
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

    /// Records that `origin`'s caller approved or rejected the request `id`.
    pub fn decided(&self, origin: Origin<'_>, label: Label<'_>, id: &str, is_approved: bool) {
        let decision = if is_approved { "approved" } else { "rejected" };
        self.metrics.approval(origin.connection, decision);
        let line = Line::new(origin, Some(label), decision);
        self.audit.write_json(&Line { approval: Some(id), approver: line.identity, ..line });
    }

    /// Waits briefly for queued spans, audit lines and log lines to be written.
    pub fn flush(&self) {
        self.spans.flush();
        self.audit.flush();
        self.log.flush();
    }
}
