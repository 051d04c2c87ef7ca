//! Invokes the backend for a call that has passed every check, and fits what comes back for its caller.

use std::pin::pin;

use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Screen, Writes};
use outrigger_rest::Outcome;
use serde_json::{Map, Value};

use super::{
    Admitted, account, approval,
    once::Sending,
    outcome::{self, CallResult},
    parts,
    record::Record,
    redact, rules,
    size::Fit,
};
use crate::backend::{Context, Permitted};

pub struct Invocation<'a> {
    pub admitted: &'a Admitted,
    pub call: &'a Permitted<'a>,
    pub screen: Option<&'a Screen<'a>>,
    /// The arguments, if `screen` needs them.
    pub arguments: &'a Map<String, Value>,
    pub writes: Writes,
    pub fit: &'a Fit<'a>,
}

impl Invocation<'_> {
    /// `None` if a guarded write was dropped because its caller left.
    pub async fn run(
        &self,
        request: &mut McpRequest,
        sending: Option<&Sending<'_>>,
        record: &Record<'_>,
        context: Context<'_>,
    ) -> Option<CallResult> {
        let Self { admitted, call, screen, arguments, writes, .. } = *self;
        let guard = parts::Guard::new(admitted, screen, arguments, context.audience);
        let audience = guard.as_ref().map_or(context.audience, parts::Guard::audience);
        let write = sending.map(|it| &it.write);
        let invoked = pin!(async {
            let output = call
                .invoke(request, Context { screen, audience, write, ..record.continued_in(context) })
                .await;
            let result =
                approval::note_accepted(admitted, outcome::of_call(admitted, request, output, writes));
            let result = account::review(admitted, result, context).await;
            self.finish(rules::screen(admitted, screen, result, (arguments, writes)).await)
        });
        let Some(sending) = sending else { return Some(invoked.await) };
        let interrupted = |timed_out: Option<Outcome>| {
            let mut result = timed_out.map(|outcome| self.finish(outcome.into()));
            record.end_early(result.as_mut());
            result.into_iter().for_each(|result| context.peer.answer_early(result.into_output()));
        };
        Box::pin(sending.follow(invoked, context.peer, interrupted)).await
    }

    fn finish(&self, result: CallResult) -> CallResult {
        self.fit.apply(redact::output(self.admitted, result), self.writes)
    }
}
