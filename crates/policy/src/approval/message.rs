//! What a member and a gateway tell each other about an approval.
//!
//! The member answers a covered call with its [`Terms`], and the gateway stores the call. For an approver, the
//! gateway sends that call again with a [`Decision`] in its signed token: first to get a [`Review`], then to run it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Approvers;

/// The member's part, which travels in the summary of its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    Needed(Terms),
    Review(Review),
    NotAnApprover,
    /// The decision was good, and the call went on to its backend.
    Accepted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub by: Approvers,
    pub expires_in: Duration,
    /// A digest of the caller, the validated arguments, the tool and `by`, so that an edit changes it.
    pub call: String,
    /// How long after the call may have run an equal one counts as a retry.
    pub window: Duration,
    /// Whether the member knows of an equal write with an unknown outcome, and has found it safe to repeat.
    pub is_safe_repeat: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision<Person> {
    /// The id of the request.
    pub id: String,
    pub approver: Person,
    /// As in the request's [`Terms`].
    pub call: String,
    /// The [`Review::digest`] that the approver saw and approved. `None` asks for a review, and runs nothing.
    pub approved: Option<String>,
}

/// A call as one approver may see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub description: String,
    pub arguments: Value,
    /// Or else why one of them cannot be read, in which case the call cannot be approved.
    pub previews: Result<Vec<Preview>, String>,
    /// A digest of the previews.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub record: Value,
}

impl<Person> Decision<Person> {
    pub(crate) fn with<Other>(&self, approver: Other) -> Decision<Other> {
        Decision { id: self.id.clone(), approver, call: self.call.clone(), approved: self.approved.clone() }
    }
}
