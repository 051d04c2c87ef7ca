//! Tracks one member's lists and health in a background task, for as long as it is a member.

mod failures;
mod follower;
mod reservation;
mod status;

use std::{sync::Arc, time::Duration};

use outrigger_catalog::gateway::Offer;
use outrigger_crds::MemberState;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use self::{follower::Follower, status::Status};
use super::link::Link;
use crate::{backend::Slots, memory::BUDGETS};

/// How long a call waits for the retry of a member that is down.
const SECOND_CHANCE: Duration = Duration::from_secs(1);

pub struct Monitor {
    pub id: u64,
    pub link: Arc<Link>,
    /// Limits this member's calls in flight, so that a slow member cannot use up the gateway's capacity.
    pub calls: Arc<Slots>,
    status: watch::Receiver<Status>,
    retry_now: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Monitor {
    /// Starts the background task. The previous `offer` stays listed until the member answers.
    pub fn start(link: Link, offer: Option<Arc<Offer>>) -> Arc<Self> {
        let (sender, status) = watch::channel(Status { offer, ..Status::default() });
        let (link, retry_now) = (Arc::new(link), Arc::<Notify>::default());
        let task = tokio::spawn(Follower::new(link.clone(), sender).run(retry_now.clone()));
        let (id, calls) = (fastrand::u64(..), Slots::new(BUDGETS.calls / 4));
        Arc::new(Self { id, link, calls, status, retry_now, _task: AbortOnDropHandle::new(task) })
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn offer(&self) -> Option<Arc<Offer>> {
        self.status.borrow().offer.clone()
    }

    pub async fn tried(&self) {
        self.status.clone().wait_for(|it| it.state != MemberState::Connecting).await.ok();
    }

    /// Why the member cannot be called, or `None` if it can. A member that is not ready is retried first.
    pub async fn why_unavailable(&self) -> Option<String> {
        if self.status.borrow().takes_calls() {
            return None;
        }
        let mut status = self.status.clone();
        status.mark_unchanged();
        self.retry_now.notify_one();
        timeout(SECOND_CHANCE, status.changed()).await.ok();
        let now = self.status();
        (!now.takes_calls()).then(|| now.failure.unwrap_or_else(|| "it has not answered yet".into()))
    }

    pub async fn wait_until_hung(&self) {
        self.status.clone().wait_for(|it| it.is_silent).await.ok();
    }
}
