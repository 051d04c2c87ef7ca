//! Follows a guarded write from its entry in the ledger to its end, which may come after its caller has gone.

use std::{future::pending, pin::Pin, time::Duration};

use outrigger_catalog::relay::summary::is_question;
use outrigger_rest::{Cause, Outcome, Write};
use tokio::time::sleep;
use uuid::Uuid;

use super::{
    DELIVERED_FOR, Earlier, Guard,
    attempt::{Attempt, LEASE, State, TOGETHER, now},
};
use crate::{
    backend::{GuardedWrite, Peer},
    pipeline::{outcome::CallResult, stored_result::StoredResult},
};

const RENEW_EVERY: Duration = Duration::from_millis(LEASE / 4);

pub struct Sending<'a> {
    guard: Guard<'a>,
    pub write: GuardedWrite,
    began: u64,
}

impl<'a> Guard<'a> {
    /// Enters the write in the ledger. A repeat takes the place of the attempt that it repeats, and so its key.
    pub async fn begin(self, peer: &dyn Peer) -> Result<Sending<'a>, Outcome> {
        if !self.attempts.ledger.has_room(0) {
            let why = "Too many writes have an unknown outcome, so nothing was sent. Try again shortly.";
            return Err(Outcome::error(Cause::Overloaded, why).with_write(Some(Write::NotSent)));
        }
        let key = self.earlier.as_ref().map(|it| Uuid::from_u128(it.id)).or(self.told.map(|(key, _)| key));
        let repeats = self.earlier.as_ref().map(|it| it.doubt);
        let write = GuardedWrite::new(key.unwrap_or_else(Uuid::new_v4), self.settings.once.window, repeats);
        let sending = Sending { guard: self, write, began: now() };
        let (guard, id) = (&sending.guard, sending.write.key.as_u128());
        peer.detach();
        match &guard.earlier {
            Some(Earlier { stored: Some(old), doubt, .. }) => {
                if !guard.attempts.replace(id, old, sending.running(true)).await {
                    return Err(guard.held(*doubt, "Another repeat of it is under way."));
                }
            }
            _ => guard.attempts.set(id, Some(sending.running(true))).await,
        }
        Ok(sending)
    }
}

impl Sending<'_> {
    /// Runs `call`, and records how it ended. `None` if the caller left before anything was sent.
    /// `interrupted` is called if the caller leaves later, or with what to tell them at the deadline.
    pub async fn follow(
        &self,
        mut call: Pin<&mut impl Future<Output = CallResult>>,
        peer: &dyn Peer,
        interrupted: impl Fn(Option<Outcome>),
    ) -> Option<CallResult> {
        let departure = || async {
            let Some(departure) = peer.departure() else { return pending().await };
            departure.wait().await;
        };
        // The gateway that runs an approved call has no client to hurry for.
        let mut can_time_out = self.guard.admitted.caller.decision().is_none();
        let (mut is_awaited, mut timed_out_at) = (true, None);
        let mut result = loop {
            tokio::select! {
                biased;
                () = departure(), if is_awaited => {
                    if !self.write.has_sent() {
                        break None;
                    }
                    self.set(Some(self.running(false))).await;
                    interrupted(None);
                    is_awaited = false;
                }
                result = &mut call => break Some(result),
                outcome = self.write.overdue.wait(), if can_time_out => {
                    self.set(Some(self.running(false))).await;
                    interrupted(Some(Outcome::clone(outcome)));
                    (is_awaited, can_time_out, timed_out_at) = (false, false, Some(now()));
                }
                () = sleep(RENEW_EVERY) => self.set(Some(self.running(is_awaited))).await,
            }
        };
        let ending = self.ending(result.as_ref(), is_awaited, timed_out_at.unwrap_or_else(now));
        self.set(ending).await;
        if let Some(summary) = result.as_mut().and_then(CallResult::summary_mut) {
            summary.is_closed = summary.write == Some(Write::Unknown);
        }
        result
    }

    /// What the ledger must hold after `result`. If the outcome is unknown, the caller has known that `since`.
    fn ending(&self, result: Option<&CallResult>, is_delivered: bool, since: u64) -> Option<Attempt> {
        let (Self { guard, began, .. }, earlier) = (self, self.guard.earlier.as_ref());
        let unchanged = || earlier.and_then(|it| it.stored.clone());
        let result = result.filter(|it| !matches!(it, CallResult::Relayed(answer, _) if is_question(answer)));
        let Some((result, summary)) = result.zip(result.and_then(CallResult::summary)) else {
            return unchanged();
        };
        match summary.write {
            Some(Write::Unknown) if summary.cause == Some(Cause::Repeated) => return unchanged(),
            Some(Write::Unknown) => {
                let state = State::Unknown { is_open: guard.is_gateway() && !summary.is_closed };
                return Some(Attempt { began: *began, expires: since + guard.window(), state });
            }
            // The refusal of a repeat says nothing of the first write.
            Some(Write::NotSent)
                if !summary.is_earlier_result && (earlier.is_some() || summary.status.is_none()) =>
            {
                return unchanged();
            }
            Some(Write::NotSent | Write::Made) | None => {}
        }
        let may_have_waiters = earlier.is_some() || now() >= began + TOGETHER;
        (!is_delivered || may_have_waiters).then(|| Attempt {
            began: *began,
            expires: now() + if is_delivered { DELIVERED_FOR } else { guard.window() },
            state: State::Answered { result: self.seal(result).into(), is_delivered },
        })
    }

    fn seal(&self, result: &CallResult) -> String {
        let (guard, stored) = (&self.guard, StoredResult::new(result, self.guard.target.label()));
        let text = Some(stored.to_text()).filter(|text| guard.attempts.ledger.has_room(text.len()));
        guard.key().seal(&[], text.unwrap_or_else(|| stored.without_content().to_text()).into())
    }

    fn running(&self, is_awaited: bool) -> Attempt {
        let (lease, is_in_doubt) = (now() + LEASE, !is_awaited || self.guard.earlier.is_some());
        Attempt {
            began: self.began,
            expires: lease + self.guard.window(),
            state: State::Running { lease, is_in_doubt },
        }
    }

    async fn set(&self, attempt: Option<Attempt>) {
        self.guard.attempts.set(self.write.key.as_u128(), attempt).await;
    }
}
