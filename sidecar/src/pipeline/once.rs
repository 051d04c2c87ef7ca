//! Keeps a write whose outcome is unknown from being sent again.
//!
//! Each guarded write is entered in a [`Ledger`] before it is sent, and leaves it when its caller knows the outcome.
//! A gateway keeps its own, which outlasts a member's restart, and tells the member of a repeat. Only the member can
//! run the check, so only the member decides whether a repeat is sent.

mod attempt;
mod doubt;
mod ledger;
mod sending;

use std::{ops::ControlFlow, time::Duration};

use outrigger_account::Key;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Subject, Writes};
use outrigger_rest::{Cause, Notice, Outcome, Write};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use self::{
    attempt::{Attempt, Id, Obstacle, State, first_obstacle, now},
    ledger::Attempts,
};
pub use self::{ledger::Ledger, sending::Sending};
use super::{Admitted, fingerprint::Fingerprint, outcome::CallResult, stored_result::StoredResult};
use crate::backend::{Context, Doubt, Guarded, GuardedWrite, Target};

/// The longest that a repeat waits for the first call's answer. Many clients give up after a minute.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(50);
/// How long a delivered answer is kept for the repeats that were waiting for it.
const DELIVERED_FOR: u64 = 2000;

const LATE_ANSWER: &str = "This is the answer to an equal call that was sent before. It was not sent again.";

/// The guard of one call. It and its futures are boxed, so that calls with no guard do not pay for their size.
pub struct Guard<'a> {
    admitted: &'a Admitted,
    target: &'a dyn Target,
    settings: Guarded<'a>,
    attempts: Attempts<'a>,
    /// The key that a gateway chose, and the write that it says this one repeats.
    told: Option<(Uuid, Option<Doubt>)>,
    /// Present if this call repeats a write with an unknown outcome, and may be sent.
    earlier: Option<Earlier>,
}

struct Earlier {
    id: Id,
    doubt: Doubt,
    /// `None` if only a gateway knows of it.
    stored: Option<Attempt>,
}

impl<'a> Guard<'a> {
    pub fn new(admitted: &'a Admitted, target: &'a dyn Target, subject: &Subject<'_>) -> Option<Box<Self>> {
        let Admitted { inbound, service, caller, upstream } = admitted;
        // Someone who types a command again means it.
        let is_typed = inbound.transport.is_typed();
        let settings = target
            .once()
            .filter(|_| subject.writes != Writes::No && !is_typed && !caller.is_under_review())?;
        let forwarded =
            upstream.forwarded(&inbound.headers).map(|(name, value)| (name.as_str(), value.as_bytes()));
        let more = (admitted.limit_key().1, Vec::from_iter(forwarded));
        let call = Fingerprint::new(admitted, target.label(), subject.arguments.as_deref()?, more);
        let attempts = Attempts::new(&inbound.pipeline.ledger, service.store.as_ref(), call);
        let told = caller.gateway().and_then(|_| GuardedWrite::told(&inbound.headers));
        Some(Self { admitted, target, settings, attempts, told, earlier: None }.into())
    }

    /// Ends the call if an earlier equal write answers for it, or holds it back.
    pub async fn recall(
        &mut self,
        request: &McpRequest,
        needs_approval: bool,
        context: Context<'_>,
    ) -> ControlFlow<CallResult> {
        let mut from_gateway = self
            .told
            .and_then(|(key, doubt)| Some(Earlier { id: key.as_u128(), doubt: doubt?, stored: None }));
        // A gateway cannot know that a call which it lost could only have asked for approval.
        let needs_approval = needs_approval || self.admitted.caller.decision().is_some();
        from_gateway.take_if(|it| needs_approval && !it.doubt.was_approved);
        let (mut awaited, mut patience) = (from_gateway.as_ref().map(|it| it.id), None);
        let earlier = loop {
            let attempts = self.attempts.all().await;
            // What this connection knows of an attempt counts for more than a gateway's doubt.
            from_gateway.take_if(|it| attempts.iter().any(|(id, _)| *id == it.id));
            let Some((id, attempt, obstacle)) = first_obstacle(&attempts, awaited, now()) else {
                let Some(earlier) = from_gateway else { return ControlFlow::Continue(()) };
                break earlier;
            };
            let patience =
                *patience.get_or_insert_with(|| Instant::now() + self.settings.timeout.min(PATIENCE));
            match obstacle {
                Obstacle::Answered(sealed) => {
                    return ControlFlow::Break(
                        Box::pin(self.deliver((id, attempt), &sealed, request, context)).await,
                    );
                }
                Obstacle::Unknown(doubt) => break Earlier { id, doubt, stored: Some(attempt.clone()) },
                Obstacle::UnderWay if Instant::now() >= patience => {
                    return ControlFlow::Break(
                        Box::pin(self.still_running((id, attempt), request, context)).await.into(),
                    );
                }
                Obstacle::UnderWay => awaited = Some(id),
            }
            sleep(POLL_EVERY).await;
        };
        Box::pin(self.resolve(&earlier, request, context)).await.map_break(CallResult::Own)?;
        self.earlier = Some(earlier);
        ControlFlow::Continue(())
    }

    async fn deliver(
        &self,
        (id, attempt): (Id, &Attempt),
        sealed: &str,
        request: &McpRequest,
        context: Context<'_>,
    ) -> CallResult {
        let Some(mut stored) = self.key().open(&[], sealed).and_then(|text| StoredResult::parse(&text))
        else {
            return self.held(attempt.doubt(false), "Its answer cannot be read.").into();
        };
        let state = State::Answered { result: sealed.into(), is_delivered: true };
        self.attempts.set(id, Some(Attempt { expires: now() + DELIVERED_FOR, state, ..*attempt })).await;
        if !std::mem::replace(&mut stored.summary.is_earlier_result, true) {
            stored.summary.notices.push(Notice::from(LATE_ANSWER));
        }
        stored.into_result(request, context.era)
    }

    /// Whether this call repeats a write with an unknown outcome, and may be sent all the same.
    pub fn is_repeat(&self) -> bool {
        self.earlier.is_some()
    }

    /// The key that seals a late answer. Only someone who knows the whole call can derive it.
    fn key(&self) -> Key {
        Key::derive(&self.attempts.call.0, "late answer")
    }

    fn window(&self) -> u64 {
        self.settings.once.window.as_millis() as u64
    }

    fn is_gateway(&self) -> bool {
        self.admitted.service.gateway.is_some()
    }
}

fn not_repeated(text: String) -> Outcome {
    Outcome::error(Cause::Repeated, text).with_write(Some(Write::Unknown))
}
