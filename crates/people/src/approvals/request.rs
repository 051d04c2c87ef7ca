//! A stored call, and the states that it goes through.

use std::time::Duration;

use outrigger_policy::approval::Terms;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Claims, Identity, state::Expiring, time::Time};

const ID_CHARS: usize = 22;
/// How long a request can still be read after it has expired.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub id: String,
    pub asker: Asker,
    pub call: Call,
    pub terms: Terms,
    pub(crate) created: Time,
    pub status: Status,
    /// When it stopped being pending, unless it expired.
    pub(crate) decided: Option<Time>,
    /// The asker's last request for the same call, if that one ran or may have.
    pub(crate) repeats: Option<String>,
    /// The store's incarnation when it took this request, unless the store is durable.
    pub(crate) volatile_store: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asker {
    /// Unique among the gateway's callers.
    pub id: String,
    /// The program or the entry of `access.clients` through which they asked.
    pub client: String,
    pub claims: Claims,
    /// What the gateway needs to authenticate them again.
    pub credential: Value,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Status {
    /// `failure` says why an earlier approval could not be carried out.
    Pending {
        failure: Option<String>,
    },
    /// The replica that holds `mark` runs the call, and renews the lease meanwhile.
    Running {
        by: String,
        mark: String,
        lease: Time,
    },
    Rejected {
        by: String,
        reason: String,
    },
    Expired,
    Stale {
        why: String,
    },
    Ran {
        by: String,
        ending: Ending,
    },
    /// The replica that ran the call stopped before it could store the result.
    Interrupted {
        by: String,
    },
    /// The store may have lost the decision.
    Forgotten,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub is_known: bool,
    pub is_error: bool,
    /// The result, in the gateway's own form.
    pub result: String,
}

impl Request {
    pub(super) fn new_id() -> String {
        // Some programs that turn text into links leave out a `-` or `_` at its end.
        outrigger_account::random().replace(['-', '_'], "0")[..ID_CHARS].into()
    }

    pub(super) fn is_id(text: &str) -> bool {
        text.len() == ID_CHARS && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    }

    pub(crate) fn deadline(&self) -> Time {
        self.created + self.terms.expires_in
    }

    pub(crate) fn may_be_decided_by(&self, person: &Identity) -> bool {
        self.terms.by.admit(&self.asker.claims, &person.claims)
    }

    /// Applies what the passing of time does.
    pub(super) fn advance(&mut self, now: Time) {
        self.status = match &self.status {
            Status::Pending { .. } if now >= self.deadline() => Status::Expired,
            Status::Running { by, lease, .. } if now >= *lease => Status::Interrupted { by: by.clone() },
            _ => return,
        };
    }
}

impl Expiring for Request {
    fn expires(&self) -> Time {
        self.deadline() + KEPT_FOR
    }
}

impl Asker {
    /// The name by which an approver knows them.
    pub fn name(&self) -> &str {
        let names = ["email", "preferred_username"].into_iter();
        names.filter_map(|name| self.claims.get(name)?.as_str()).next().unwrap_or(&self.id)
    }
}

impl Status {
    /// The state that callers are told.
    pub fn state(&self) -> &'static str {
        match self {
            Self::Pending { .. } | Self::Running { .. } => "pending",
            Self::Rejected { .. } => "rejected",
            Self::Expired => "expired",
            Self::Stale { .. } => "stale",
            Self::Ran { ending: Ending { is_known: true, .. }, .. } => "done",
            Self::Ran { .. } | Self::Interrupted { .. } | Self::Forgotten => "unknown",
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending { .. })
    }

    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Pending { .. } | Self::Running { .. })
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.state() == "unknown"
    }

    pub(super) fn may_have_run(&self) -> bool {
        matches!(self, Self::Ran { .. } | Self::Interrupted { .. } | Self::Forgotten)
    }

    /// What has happened, for callers and approvers alike.
    pub fn describe(&self) -> String {
        const UNKNOWN: &str = "The change may have been made, and is not sent again: check in the service.";
        match self {
            Self::Pending { .. } => "It waits for a person's approval. Nothing was sent.".into(),
            Self::Running { by, .. } => format!("{by} approved it, and it is being sent."),
            Self::Rejected { by, reason } if reason.is_empty() => {
                format!("{by} rejected it. Nothing was sent.")
            }
            Self::Rejected { by, reason } => {
                format!("{by} rejected it, and nothing was sent. Their reason: {reason}")
            }
            Self::Expired => "Nobody decided in time. Nothing was sent.".into(),
            Self::Stale { why } => format!("It can no longer run, and nothing was sent. {why}"),
            Self::Ran { by, ending: Ending { is_known: false, .. } } => {
                format!("{by} approved it, but its outcome is unknown. {UNKNOWN}")
            }
            Self::Ran { by, ending: Ending { is_error: true, .. } } => {
                format!("{by} approved it, and the call ended with an error.")
            }
            Self::Ran { by, .. } => format!("{by} approved it, and the call was made."),
            Self::Interrupted { by } => {
                format!("{by} approved it, but the gateway did not see it end. {UNKNOWN}")
            }
            Self::Forgotten => {
                format!("The gateway's store restarted, and may have lost a decision. {UNKNOWN}")
            }
        }
    }
}
