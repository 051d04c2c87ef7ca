//! Metadata on how a call ended. Access rules never filter it, and a gateway passes it on intact.

use http::StatusCode;
use outrigger_policy::{StepUp, approval};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Cause, Notice};

/// The `_meta` key under which a caller gets the summary.
pub const OUTCOME_KEY: &str = "mcp.outrigger.dev/outcome";
/// The key under which a member sends the full summary to its gateway.
pub const GATEWAY_KEY: &str = "mcp.outrigger.dev/summary";
/// The `_meta` key under which a caller gets the [`Ticket`] of a call that needs approval.
pub const APPROVAL_KEY: &str = "mcp.outrigger.dev/approval";
/// The member of a structured result that repeats the notices, for clients that show nothing else.
pub const NOTICE_KEY: &str = "_notice";

/// Whether a write took effect. Several writes combine to the greatest variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Write {
    /// The write was never sent, or the upstream rejected it with a 4xx status.
    NotSent,
    Made,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    /// Absent for a read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<Write>,
    /// Present if the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The upstream's HTTP status, if that is why the call failed. It is always reported to a gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// Whether the content quotes nothing from the upstream, so that a gateway's rules need not read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_own_words: bool,
    /// Present if the caller's token was not exchanged, and the issuer said what a better one needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step_up: Option<Box<StepUp>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<approval::Reply>>,
    /// Whether this is the result of an earlier equal write, so that this call sent none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_earlier_result: bool,
    /// Whether an unknown write's request has ended, so that no late answer can come.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_closed: bool,
    #[serde(skip)]
    pub ticket: Option<Box<Ticket>>,
    /// Whether the failure is a SOAP Fault that blames the request. SOAP 1.1 gives every Fault the status 500.
    #[serde(skip)]
    pub is_senders_fault: bool,
    #[serde(skip)]
    pub is_for_a_gateway: bool,
}

/// A stored call, as its caller knows it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ticket {
    pub id: String,
    pub url: String,
    pub state: &'static str,
}

impl Write {
    /// The state of a write that got an error status. After a timeout, the upstream may still complete it.
    pub fn of_refusal(status: StatusCode) -> Self {
        let is_turned_away = status.is_client_error() && !matches!(status.as_u16(), 408 | 499);
        if is_turned_away { Self::NotSent } else { Self::Unknown }
    }

    /// The state of a write that got no response.
    pub fn of_failure(may_have_arrived: bool) -> Self {
        if may_have_arrived { Self::Unknown } else { Self::NotSent }
    }
}

impl Summary {
    pub fn is_not_found(&self) -> bool {
        self.cause.is_some() && matches!(self.status, Some(404 | 410))
    }

    /// Downgrades a write from `Made` to `Unknown`.
    pub fn mark_unconfirmed(&mut self) {
        if self.write == Some(Write::Made) {
            self.write = Some(Write::Unknown);
        }
    }

    /// Adds a notice on whether a failed call's write took effect, since a model would otherwise just retry.
    pub fn explain_write(&mut self) {
        let text = match self.write {
            _ if self.cause.is_none() || self.notices.iter().any(|notice| notice.leads) => return,
            _ if self.cause == Some(Cause::Repeated) => return,
            Some(Write::Unknown) => "The change may have been made: check before you try again.",
            Some(Write::Made) => "A change was made, so do not simply repeat the call.",
            Some(Write::NotSent) | None => return,
        };
        // A gateway's member may have added the same notice already.
        if self.notices.iter().all(|notice| notice.text != text) {
            self.notices.push(text.into());
        }
    }

    /// Removes quoted upstream data from the notices, since the caller's access rules have not filtered it.
    pub fn drop_quoted_data(&mut self) {
        self.notices.iter_mut().for_each(Notice::drop_quoted_data);
    }

    /// The notices that come before the content, or those that come after it.
    pub fn texts(&self, leading: bool) -> impl Iterator<Item = &str> {
        self.notices.iter().filter(move |notice| notice.leads == leading).map(|notice| notice.text.as_str())
    }

    pub fn all_texts(&self) -> impl Iterator<Item = &str> {
        self.texts(true).chain(self.texts(false))
    }

    /// Inserts the notices as the first member of a structured result.
    pub fn mark(&self, structured: &mut Value) {
        if let (Value::Object(members), false) = (structured, self.notices.is_empty()) {
            members.shift_insert(0, NOTICE_KEY.into(), Vec::from_iter(self.all_texts()).join("\n").into());
        }
    }

    /// The entries for a result's `_meta`. A successful read with no notices adds nothing for the caller.
    pub fn meta(&self) -> Map<String, Value> {
        let notices = (!self.notices.is_empty()).then(|| ("notices", self.all_texts().collect()));
        let (write, cause) =
            (self.write.map(|it| ("write", json!(it))), self.cause.map(|it| ("cause", json!(it))));
        let mut shown = write.into_iter().chain(cause).chain(notices).peekable();
        let shown = shown.peek().is_some().then(|| (OUTCOME_KEY.into(), shown.collect()));
        let ticket = self.ticket.as_ref().map(|ticket| (APPROVAL_KEY.into(), json!(ticket)));
        shown.into_iter().chain(ticket).chain(self.for_gateway()).collect()
    }

    /// The full summary for a gateway. A JSON-RPC error has no `_meta`, so there it goes in `data`.
    pub fn for_gateway(&self) -> Option<(String, Value)> {
        self.is_for_a_gateway.then(|| (GATEWAY_KEY.into(), json!(self)))
    }
}
