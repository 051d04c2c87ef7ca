//! The audit log's format: one JSON object for each call and refusal.

use std::{
    net::IpAddr,
    time::{Duration, UNIX_EPOCH},
};

use outrigger_formats::excerpt;
use outrigger_policy::Kind;
use outrigger_rest::{Redactor, Write};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Label, Origin};

const MAX_ARGUMENT_CHARS: usize = 8192;

#[derive(Default, Serialize)]
pub struct Line<'a> {
    /// Since the Unix epoch.
    #[serde(serialize_with = "as_rfc3339")]
    pub time: Duration,
    pub connection: &'a str,
    /// Null when the credential was not accepted.
    pub caller: Option<&'a str>,
    pub identity: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<&'a str>,
    pub outcome: &'static str,
    /// The id of a request for approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<Write>,
    /// Whether `write` is that of an earlier equal call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeat: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    pub duration_ms: f64,
    pub request_id: &'a str,
    pub address: Option<IpAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<&'a Value>,
}

impl<'a> Line<'a> {
    pub fn new(origin: Origin<'a>, label: Option<Label<'a>>, outcome: &'static str) -> Self {
        let name_of = |kind| label.filter(|label| label.kind == kind).map(|label| label.name);
        let decision = origin.caller.and_then(|caller| caller.decision());
        Self {
            approval: decision.map(|it| it.id.as_str()),
            approver: decision.map(|it| it.approver.identity()),
            time: UNIX_EPOCH.elapsed().unwrap_or_default(),
            connection: origin.connection,
            caller: origin.caller.map(|caller| caller.name()),
            identity: origin.caller.map(|caller| caller.identity()),
            gateway: origin.caller.and_then(|caller| caller.gateway()),
            tool: name_of(Kind::Tool),
            resource: name_of(Kind::Resource),
            prompt: name_of(Kind::Prompt),
            outcome,
            duration_ms: milliseconds(origin.began.elapsed()),
            request_id: origin.request_id.to_str().unwrap_or_default(),
            address: origin.address,
            ..Self::default()
        }
    }
}

/// The redacted arguments, or a truncated string of them if they are too long for the log.
pub fn audited_arguments(mut arguments: Value, redactor: &Redactor) -> Value {
    redactor.value(&mut arguments);
    match excerpt(&arguments.to_string(), MAX_ARGUMENT_CHARS) {
        std::borrow::Cow::Owned(start) => start.into(),
        std::borrow::Cow::Borrowed(_) => arguments,
    }
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

fn as_rfc3339<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(UNIX_EPOCH + *time))
}
