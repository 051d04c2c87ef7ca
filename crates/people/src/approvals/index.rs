//! One caller's recent requests. It finds an equal call, enforces the caller's limit, and feeds approvers' lists.

use std::time::Duration;

use outrigger_policy::approval::Approvers;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::{state::Expiring, time::Time};

pub const KIND: &str = "asker";
pub const MAX_ENTRIES: usize = 100;
/// How long after a request's deadline an equal call still leads to it.
const GRACE: Duration = Duration::from_hours(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Index(pub Vec<Entry>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    /// As in the request's terms, which name the member too.
    pub call: String,
    pub by: Approvers,
    pub created: Time,
    pub deadline: Time,
    /// Whether the caller has been told how the request ended. An equal call is then a new request.
    pub is_collected: bool,
}

impl Index {
    pub fn find(&self, call: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.call == call && Time::now() < entry.deadline + GRACE)
    }

    pub fn has_room_for(&self, call: &str) -> bool {
        self.0.iter().filter(|entry| entry.call != call).count() < MAX_ENTRIES
    }

    pub fn insert(&mut self, request: &Request) {
        let (call, by) = (request.terms.call.clone(), request.terms.by.clone());
        self.0.retain(|entry| entry.call != call);
        let (id, created, deadline) = (request.id.clone(), request.created, request.deadline());
        self.0.push(Entry { id, call, by, created, deadline, is_collected: false });
    }
}

impl Expiring for Index {
    fn expires(&self) -> Time {
        self.0.iter().map(|entry| entry.deadline + GRACE).max().unwrap_or_default()
    }
}
