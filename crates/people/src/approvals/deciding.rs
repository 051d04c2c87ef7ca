//! The approver's side of a request: reviewing, rejecting, and running it.
//!
//! A call is sent only by the replica whose durable swap took the request from `Pending` to `Running`. It goes back
//! to `Pending` only if that replica knows that nothing was sent, so no crash can lead to a second write.

use std::time::Duration;

use outrigger_account::random;
use outrigger_policy::approval::Review;
use tokio::time::{Instant, sleep};

use super::{Calls, NotRun, Request, Status, record};
use crate::{Durability, Error, Identity, People, time::Time};

/// A request whose replica has not renewed its lease for this long has an unknown outcome.
const LEASE: Duration = Duration::from_secs(15);
const RENEW_EVERY: Duration = Duration::from_secs(3);
/// How long a replica holds on to a result while the store is down.
const STORE_OUTAGE: Duration = Duration::from_mins(10);
const RETRY_EVERY: Duration = Duration::from_millis(500);

pub enum Verdict {
    /// With the digest of the review that the approver saw.
    Approve(String),
    Reject(String),
}

impl People {
    /// Reviews a pending request, and ends it if it turns out to be stale.
    pub(crate) async fn review(
        &self,
        request: &mut Request,
        approver: &Identity,
        calls: &dyn Calls,
    ) -> Result<Result<Review, NotRun>, Error> {
        let review = calls.review(request, approver).await;
        if let Err(NotRun::Stale(why)) = &review {
            self.leave_pending(request, Status::Stale { why: why.clone() }).await?;
            *request = self.request(&request.id).await?.unwrap_or_else(|| request.clone());
        }
        Ok(review)
    }

    /// Returns false if the request was no longer pending. The caller must let this run to its end.
    pub(crate) async fn decide(
        &self,
        request: &Request,
        approver: &Identity,
        verdict: Verdict,
        calls: &dyn Calls,
    ) -> Result<bool, Error> {
        if !self.is_latest(request).await? {
            self.leave_pending(request, Status::Stale { why: "It was not stored completely.".into() })
                .await?;
            return Ok(false);
        }
        let (by, mark) = (approver.name().to_owned(), random());
        let is_approved = matches!(verdict, Verdict::Approve(_));
        let next = match &verdict {
            Verdict::Approve(_) => {
                Status::Running { by: by.clone(), mark: mark.clone(), lease: Time::now() + LEASE }
            }

            Verdict::Reject(reason) => Status::Rejected { by: by.clone(), reason: reason.clone() },
        };
        let claim = async {
            let is_ours = self.leave_pending(request, next).await?;
            Ok(is_ours && !self.may_have_lost_a_decision(request).await?)
        };
        match claim.await {
            Ok(true) => calls.audit(request, approver, is_approved),
            Ok(false) => return Ok(false),
            Err(error) => {
                // The swap may have been made, with only its answer lost.
                self.finish(request, &mark, Status::Pending { failure: None }).await;
                return Err(error);
            }
        }
        self.remember_decision(approver, request).await.ok();
        let Verdict::Approve(seen) = verdict else { return Ok(true) };
        let ran = tokio::select! {
            ran = calls.run(request, approver, &seen) => ran,
            never = self.hold_lease(request, &mark) => never,
        };
        let (ending, result) = match ran {
            Ok(ending) => (Status::Ran { by, ending }, Ok(true)),
            Err(NotRun::Stale(why)) => (Status::Stale { why }, Ok(true)),
            Err(NotRun::Unavailable(why)) => (Status::Pending { failure: Some(why) }, Ok(true)),
            Err(NotRun::NotAnApprover) => (Status::Pending { failure: None }, Err(Error::NOT_AN_APPROVER)),
        };
        self.finish(request, &mark, ending).await;
        result
    }

    async fn leave_pending(&self, request: &Request, next: Status) -> Result<bool, Error> {
        let change = |stored: &mut Option<Request>| {
            let pending = stored.as_mut().filter(|it| it.status.is_pending() && Time::now() < it.deadline());
            pending.map(|it| (it.status, it.decided) = (next.clone(), Some(Time::now()))).is_some()
        };
        let durability =
            if request.volatile_store.is_none() { Durability::OnDisk } else { Durability::Usual };
        self.state.update_sealed(&record(&request.id), durability, change).await
    }

    async fn hold_lease<Never>(&self, request: &Request, mark: &str) -> Never {
        loop {
            sleep(RENEW_EVERY).await;
            let renew = |by: &str, _| Status::Running {
                by: by.into(),
                mark: mark.into(),
                lease: Time::now() + LEASE,
            };
            self.change_running(request, mark, renew).await.ok();
        }
    }

    async fn finish(&self, request: &Request, mark: &str, ending: Status) {
        let end = |_: &str, lease| match &ending {
            // The caller may have been told that it is over, and have asked anew.
            Status::Pending { .. } if Time::now() >= lease => {
                Status::Stale { why: "Its approval was interrupted.".into() }
            }
            ending => ending.clone(),
        };
        let began = Instant::now();
        while let Err(error) = self.change_running(request, mark, end).await {
            if began.elapsed() > STORE_OUTAGE {
                tracing::warn!(
                    gateway = self.settings.gateway,
                    approval = request.id,
                    "its ending is lost: {error}"
                );
                return;
            }
            sleep(RETRY_EVERY).await;
        }
    }

    /// Changes the request if it runs under `mark`. `next` gets the approver's name and the lease.
    async fn change_running(
        &self,
        request: &Request,
        mark: &str,
        next: impl Fn(&str, Time) -> Status,
    ) -> Result<(), Error> {
        let change = |stored: &mut Option<Request>| {
            if let Some(Request { status, .. }) = stored
                && let Status::Running { by, mark: held, lease } = status
                && held == mark
            {
                *status = next(by, *lease);
            }
        };
        self.state.update_sealed(&record(&request.id), Durability::Usual, change).await
    }
}
