//! A member's health and its last known lists.

use std::{sync::Arc, time::Duration};

use outrigger_catalog::gateway::Offer;
use outrigger_crds::MemberState;
use tokio::time::Instant;

use crate::{
    backend::{gateway::link::describe, mcp::Error},
    upstream,
};

/// How long the items of an unreachable member, or of a list that fails, stay listed.
pub const GRACE: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Default)]
pub struct Status {
    pub state: MemberState,
    /// Why the member is down or, if it is ready, which of its lists fail.
    pub failure: Option<String>,
    pub offer: Option<Arc<Offer>>,
    pub down_since: Option<Instant>,
    /// The last check timed out, so the member is taken to be hung and its calls in flight are failed too.
    pub is_silent: bool,
}

impl Status {
    /// A member is still connecting while a slow list is awaited, and what it has listed can be used already.
    pub fn takes_calls(&self) -> bool {
        self.state == MemberState::Ready || (self.state == MemberState::Connecting && self.offer.is_some())
    }

    /// Records an answer, which ends an outage.
    pub fn succeed(&mut self, offer: Offer) {
        if self.down_since.take().is_some() {
            (self.state, self.failure, self.is_silent) = (MemberState::Ready, None, false);
        }
        let same = self.offer.take().filter(|known| known.digest() == offer.digest());
        self.offer = Some(same.unwrap_or_else(|| offer.into()));
    }

    /// Records a failure. A member that denies the gateway access is delisted at once, with no grace period.
    pub fn fail(&mut self, error: &Error, now: Instant) {
        let down_since = *self.down_since.get_or_insert(now);
        let is_refused = matches!(error, Error::Denied(_));
        self.state = if is_refused { MemberState::Refused } else { MemberState::Unreachable };
        self.failure = Some(describe(error));
        self.is_silent = matches!(error, Error::Upstream(upstream::Error::TimedOut(_)));
        self.offer.take_if(|_| is_refused || now - down_since >= GRACE);
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;

    #[test]
    fn tools_outlast_an_outage_for_a_while_and_a_refusal_not_at_all() {
        let (ready, now) = (Status { offer: Some(Arc::default()), ..Status::default() }, Instant::now());
        let mut down = ready.clone();
        for (after, is_listed) in
            [(Duration::ZERO, true), (GRACE - Duration::from_secs(1), true), (GRACE, false)]
        {
            down.fail(&Error::Unanswered, now + after);
            assert_eq!((down.state, down.offer.is_some()), (MemberState::Unreachable, is_listed));
        }
        let mut refused = ready;
        refused.fail(&Error::Denied(StatusCode::UNAUTHORIZED), now);
        assert_eq!((refused.state, refused.offer.is_some()), (MemberState::Refused, false));
    }
}
