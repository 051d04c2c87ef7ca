//! Parses calls from the lines of an audit log.

use outrigger_formats::json;
use serde::Deserialize;
use serde_json::Value;

use crate::inventory::Notice;

#[derive(Clone)]
pub enum CallEvent {
    Call(std::sync::Arc<Call>),
    Notice(Notice),
}

#[derive(Deserialize)]
pub struct Call {
    pub time: String,
    /// `namespace/name`.
    pub connection: String,
    pub caller: Option<String>,
    pub identity: Option<String>,
    pub tool: Option<String>,
    pub resource: Option<String>,
    pub prompt: Option<String>,
    pub outcome: String,
    pub approval: Option<String>,
    reason: Option<String>,
    error: Option<String>,
    pub upstream_status: Option<u16>,
    pub upstream_ms: Option<f64>,
    pub attempts: Option<u32>,
    pub duration_ms: f64,
    pub request_id: String,
    #[serde(skip)]
    pub pod: Option<String>,
    #[serde(skip)]
    line: Box<str>,
}

impl Call {
    /// Returns `None` for a line that is not an audit record, such as a human-readable log message.
    pub fn parse(line: &str) -> Option<Self> {
        Some(Self { line: line.into(), ..json::parse(line).ok()? })
    }

    pub fn subject(&self) -> Option<&str> {
        self.tool.as_deref().or(self.resource.as_deref()).or(self.prompt.as_deref())
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some() || matches!(&*self.outcome, "error" | "cancelled" | "not_confirmed" | "refused")
    }

    /// The error or reason code of a call that failed or was refused.
    pub fn cause(&self) -> Option<&str> {
        self.error.as_deref().or(self.reason.as_deref())
    }

    /// The original audit line, with the name of the pod that wrote it added.
    pub fn to_json(&self) -> Value {
        let mut line: Value = json::parse(&*self.line).unwrap_or_default();
        line.as_object_mut().map(|fields| fields.insert("pod".into(), self.pod.clone().into()));
        line
    }
}
