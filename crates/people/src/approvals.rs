//! Calls that wait for a person's approval.
//!
//! A [`Request`] is one record, and each change of its state is one compare-and-swap. `filing` stores a call and
//! reports on it to its caller. `deciding` runs it, at most once. The gateway does the calling, through [`Calls`].

mod changes;
mod deciding;
mod filing;
mod index;
mod listing;
mod request;

use async_trait::async_trait;
use outrigger_policy::approval::Review;

pub(crate) use self::{
    changes::{Row, rows},
    deciding::Verdict,
    listing::Listed,
};
pub use self::{
    filing::{Filed, NewRequest},
    request::{Asker, Call, Ending, Request, Status},
};
use crate::{Error, Identity, People, time::Time};

/// What approvals need from the gateway. Each call is made as the request's asker, and judged anew.
#[async_trait]
pub trait Calls: Send + Sync {
    /// The call as `approver` may see it. Nothing is written.
    async fn review(&self, request: &Request, approver: &Identity) -> Result<Review, NotRun>;

    /// `seen` is the digest of the review that `approver` approved.
    async fn run(&self, request: &Request, approver: &Identity, seen: &str) -> Result<Ending, NotRun>;

    fn audit(&self, request: &Request, approver: &Identity, is_approved: bool);
}

/// Why a stored call sent no write.
pub enum NotRun {
    /// It can never run, for this reason.
    Stale(String),
    /// It may work later.
    Unavailable(String),
    NotAnApprover,
}

impl People {
    pub fn approval_url(&self, id: &str) -> String {
        format!("{}/approvals/{id}", self.base)
    }

    /// The request as it stands now.
    pub(crate) async fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        if !Request::is_id(id) {
            return Ok(None);
        }
        let Some(mut request) = self.state.read_sealed::<Request>(&record(id)).await? else {
            return Ok(None);
        };
        if request.status.is_pending() && self.may_have_lost_a_decision(&request).await? {
            request.status = Status::Forgotten;
        }
        request.advance(Time::now());
        Ok(Some(request))
    }

    /// A store that is not durable can come back with an older record, in which a call that ran still waits.
    async fn may_have_lost_a_decision(&self, request: &Request) -> Result<bool, Error> {
        let Some(stored_in) = &request.volatile_store else { return Ok(false) };
        Ok(self.state.store.incarnation().await.map_err(Error::Store)?.id != *stored_in)
    }
}

fn record(id: &str) -> String {
    format!("approval:{id}")
}
