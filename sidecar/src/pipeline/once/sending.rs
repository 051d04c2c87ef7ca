//! Follows a guarded write from its entry in the ledger to its end, which may come after its caller has gone.

use std::{future::pending, pin::Pin, time::Duration};

use outrigger_catalog::relay::summary::is_question;
use outrigger_rest::{Cause, Outcome, Summary, Write};
use tokio::time::sleep;
use uuid::Uuid;

use super::{
    DELIVERED_FOR, Earlier, Guard,
    attempt::{Attempt, LEASE, State, TOGETHER, now},
};
use crate::{
    backend::{Guarded, GuardedWrite, Peer},
    pipeline::{outcome::CallResult, stored_result::StoredResult},
};

const RENEW_EVERY: Duration = Duration::from_millis(LEASE / 4);
/// Long enough for a repeat that is waiting to look once more.
const SEEN_BY_WAITERS: u64 = 300;

const EARLIER_UNKNOWN: &str = "This call made no change, but an equal call before it had an unknown outcome.";

pub struct Sending<'a> {
    guard: Box<Guard<'a>>,
    pub write: GuardedWrite,
    began: u64,
}

impl<'a> Guard<'a> {
    /// Enters the write in the ledger. A repeat takes the place of the attempt that it repeats, and so its key.
    pub async fn begin(self: Box<Self>, peer: &dyn Peer) -> Result<Box<Sending<'a>>, Outcome> {
        if !self.attempts.ledger.has_room(0) {
            let why = "Too many writes have an unknown outcome, so nothing was sent. Try again shortly.";
            return Err(Outcome::error(Cause::Overloaded, why).with_write(Some(Write::NotSent)));
        }
        let key = self.earlier.as_ref().map(|it| Uuid::from_u128(it.id)).or(self.told.map(|(key, _)| key));
        let repeats = self.earlier.as_ref().map(|it| it.doubt);
        let write = GuardedWrite::new(key.unwrap_or_else(Uuid::new_v4), self.settings.once.window, repeats);
        let sending = Box::new(Sending { guard: self, write, began: now() });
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
    /// Runs `call`, and records how it ended. `None` if it was dropped because its caller left. If it goes on without
    /// its caller, `interrupted` is told so, with the outcome to give them if they are still there.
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
        let can_time_out = self.guard.admitted.caller.decision().is_none();
        let (mut is_awaited, mut timed_out_at) = (true, None);
        let mut result = loop {
            let timed_out = tokio::select! {
                biased;
                // A gateway passes the cancellation on, since only its member knows whether the write has gone out.
                () = departure(), if is_awaited => match self.write.has_sent() && !self.guard.is_gateway() {
                    true => None,
                    false => {
                        self.set(self.after_cancellation()).await;
                        return None;
                    }
                },
                result = &mut call => break result,
                outcome = self.write.overdue.wait(), if can_time_out && timed_out_at.is_none() => {
                    timed_out_at = Some(now());
                    Some(Outcome::clone(outcome))
                }
                () = sleep(RENEW_EVERY) => {
                    self.set(Some(self.running(is_awaited))).await;
                    continue;
                }
            };
            is_awaited = false;
            self.set(Some(self.running(is_awaited))).await;
            interrupted(timed_out);
        };
        self.set(self.after(&result, is_awaited, timed_out_at)).await;
        result.summary_mut().into_iter().for_each(|summary| self.complete(summary));
        Some(result)
    }

    /// What the ledger must hold after `result`, if anything.
    fn after(&self, result: &CallResult, is_awaited: bool, timed_out_at: Option<u64>) -> Option<Attempt> {
        let (guard, is_repeat) = (&self.guard, self.guard.is_repeat());
        let is_question = matches!(result, CallResult::Relayed(answer, _) if is_question(answer));
        let Some(summary) = result.summary().filter(|_| !is_question) else { return self.as_before() };
        let is_services_refusal = summary.status.is_some() && !is_repeat;
        match summary.write {
            _ if summary.is_earlier_result => {}
            Some(Write::Unknown) if summary.cause == Some(Cause::Repeated) => return self.as_before(),
            Some(Write::Unknown) => {
                return Some(self.unknown(guard.is_gateway() && !summary.is_closed, timed_out_at));
            }
            // The refusal of a repeat says nothing of the first write.
            Some(Write::NotSent) if !is_services_refusal => return self.as_before(),
            Some(Write::NotSent | Write::Made) | None => {}
        }
        let may_have_waiters = is_repeat || now() >= self.began + TOGETHER;
        let expires = now() + if is_awaited { DELIVERED_FOR } else { guard.window() };
        let answered = || State::Answered { result: self.seal(result).into(), is_delivered: is_awaited };
        (!is_awaited || may_have_waiters).then(|| self.attempt(answered(), expires))
    }

    fn after_cancellation(&self) -> Option<Attempt> {
        let guard = &self.guard;
        match (self.write.has_sent(), &guard.earlier, guard.told) {
            (true, ..) => Some(self.unknown(true, None)),
            (false, None, Some(_)) => Some(self.attempt(State::NotSent, now() + guard.window() + LEASE)),
            (false, ..) => self.as_before(),
        }
    }

    /// The attempt that this call took the place of.
    fn as_before(&self) -> Option<Attempt> {
        self.guard.earlier.as_ref().and_then(|it| it.stored.clone())
    }

    fn unknown(&self, is_open: bool, timed_out_at: Option<u64>) -> Attempt {
        // A request that was kept open has used up its window. Where a repeat can be made safely, by a check or with
        // the same key, that gets a window of its own.
        let Guarded { once, is_deduplicated, .. } = self.guard.settings;
        let since = timed_out_at.filter(|_| once.check.is_none() && !is_deduplicated).unwrap_or_else(now);
        let expires = (since + self.guard.window()).max(now() + SEEN_BY_WAITERS);
        self.attempt(State::Unknown { is_open }, expires)
    }

    fn complete(&self, summary: &mut Summary) {
        summary.is_closed = summary.write == Some(Write::Unknown);
        let is_refused_repeat = self.guard.is_repeat() && summary.write == Some(Write::NotSent);
        if is_refused_repeat
            && !summary.is_earlier_result
            && summary.all_texts().all(|it| it != EARLIER_UNKNOWN)
        {
            summary.notices.push(EARLIER_UNKNOWN.into());
        }
    }

    fn seal(&self, result: &CallResult) -> String {
        let (guard, stored) = (&self.guard, StoredResult::new(result, self.guard.target.label()));
        let text = Some(stored.to_text()).filter(|text| guard.attempts.ledger.has_room(text.len()));
        guard.key().seal(&[], text.unwrap_or_else(|| stored.without_content().to_text()).into())
    }

    fn running(&self, is_awaited: bool) -> Attempt {
        let (lease, is_in_doubt) = (now() + LEASE, !is_awaited || self.guard.is_repeat());
        self.attempt(State::Running { lease, is_in_doubt }, lease + self.guard.window())
    }

    fn attempt(&self, state: State, expires: u64) -> Attempt {
        let is_approved = self.guard.admitted.caller.decision().is_some();
        let was_approved = is_approved || self.write.repeats.is_some_and(|doubt| doubt.was_approved);
        Attempt { began: self.began, expires, state, was_approved }
    }

    async fn set(&self, attempt: Option<Attempt>) {
        self.guard.attempts.set(self.write.key.as_u128(), attempt).await;
    }
}
