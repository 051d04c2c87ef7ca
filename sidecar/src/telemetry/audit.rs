//! The audit log's format: one JSON object for each call and refusal.

use std::{fmt::Display, net::IpAddr, time::SystemTime};

use outrigger_catalog::{access::Kind, excerpt, redact::Redactor};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::Subject;
use crate::admission::Visit;

const MAX_ARGUMENT_CHARS: usize = 8192;

#[derive(Serialize)]
pub struct Line<'a> {
    #[serde(serialize_with = "as_text")]
    pub time: humantime::Rfc3339Timestamp,
    pub connection: &'a str,
    /// Null when the credential was not accepted.
    pub caller: Option<&'a str>,
    pub identity: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<&'a str>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    pub duration_ms: f64,
    pub request_id: &'a str,
    pub address: Option<IpAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

impl<'a> Line<'a> {
    pub fn new(visit: &'a Visit, subject: Option<Subject<'a>>, outcome: &'static str) -> Self {
        let name_of = |kind| subject.filter(|subject| subject.kind == kind).map(|subject| subject.name);
        Self {
            time: humantime::format_rfc3339_millis(SystemTime::now()),
            connection: &visit.state.id,
            caller: visit.caller.as_ref().map(|caller| caller.name()),
            identity: visit.caller.as_ref().map(|caller| caller.id()),
            tool: name_of(Kind::Tool),
            resource: name_of(Kind::Resource),
            prompt: name_of(Kind::Prompt),
            outcome,
            reason: None,
            detail: None,
            status: None,
            duration_ms: visit.began.elapsed().as_micros() as f64 / 1000.0,
            request_id: visit.request_id.to_str().unwrap_or_default(),
            address: visit.address,
            arguments: None,
        }
    }
}

/// The arguments, or the start of their text if they would swamp the log.
pub fn arguments(given: &Map<String, Value>, redactor: &Redactor) -> Value {
    let mut arguments = Value::Object(given.clone());
    redactor.value(&mut arguments);
    match excerpt(&arguments.to_string(), MAX_ARGUMENT_CHARS) {
        std::borrow::Cow::Owned(start) => start.into(),
        std::borrow::Cow::Borrowed(_) => arguments,
    }
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
