//! Decides what becomes of a repeat while the first write's outcome is unknown.

use std::{
    ops::ControlFlow,
    time::{Duration, UNIX_EPOCH},
};

use outrigger_catalog::mcp::McpRequest;
use outrigger_jq::{Bindings, Evaluate, Job, Output};
use outrigger_rest::{Cause, Check, Outcome, Summary, Write};
use uuid::Uuid;

use super::{
    Earlier, Guard,
    attempt::{Attempt, Id, State, now},
    not_repeated,
};
use crate::{
    backend::{Context, Doubt, Guarded},
    pipeline::inner::look_up,
};

const MADE: &str =
    "The change was made by an equal call before, as a check has now shown. It was not sent again.";

impl Guard<'_> {
    /// Continues if the repeat may be sent.
    pub(super) async fn resolve(
        &self,
        earlier: &Earlier,
        request: &McpRequest,
        context: Context<'_>,
    ) -> ControlFlow<Outcome> {
        if self.is_gateway() {
            return ControlFlow::Continue(());
        }
        let Guarded { is_deduplicated, has_one_write, .. } = self.settings;
        let finding = match self.check(earlier.id, request, context).await {
            Some(Ok(true)) => {
                self.attempts.set(earlier.id, None).await;
                return ControlFlow::Break(self.made());
            }
            Some(Ok(false)) if has_one_write && !earlier.doubt.is_open => return ControlFlow::Continue(()),
            None if is_deduplicated => return ControlFlow::Continue(()),
            Some(Ok(false)) if !has_one_write => {
                "A check does not show it, but some of its steps may have written.".into()
            }
            Some(Ok(false)) => {
                "A check does not show it yet, but the service may still be working on it.".into()
            }
            Some(Err(why)) => format!("The check failed, since {why}."),
            None => String::new(),
        };
        ControlFlow::Break(self.held(earlier.doubt, &finding))
    }

    /// The result for a repeat that has waited in vain for the first call's answer.
    pub(super) async fn still_running(
        &self,
        (id, attempt): (Id, &Attempt),
        request: &McpRequest,
        context: Context<'_>,
    ) -> Outcome {
        if self.check(id, request, context).await == Some(Ok(true)) {
            // The running attempt may still leave an answer, which is kept for a window.
            let expires = now() + self.settings.timeout.as_millis() as u64 + 2 * self.window();
            let settling = Attempt { expires, state: State::Settles(id), ..*attempt };
            self.attempts.set(Uuid::new_v4().as_u128(), Some(settling)).await;
            return self.made();
        }
        not_repeated(format!(
            "An equal call at {} has no answer yet, and may still make the change, so this one was not sent. Call \
             again to wait for that answer. If none comes within {} of its timeout, an equal call may be sent \
             again.{}",
            time(attempt.began),
            humantime::format_duration(self.settings.once.window),
            self.advice()
        ))
    }

    pub(super) fn held(&self, doubt: Doubt, finding: &str) -> Outcome {
        let seconds = doubt.expires.saturating_sub(now()).div_ceil(1000);
        let parts = [
            &format!(
                "An equal call at {} may have made the change, so this one was not sent.",
                time(doubt.began)
            ),
            finding,
        ];
        not_repeated(format!(
            "{}{} In {seconds} s an equal call is sent again, so make it only if the change is missing.",
            parts.join(" ").trim_end(),
            self.advice()
        ))
    }

    fn advice(&self) -> String {
        match self.target.reads_near(&self.admitted.caller).join(" or ") {
            tools if tools.is_empty() => {
                " Read the record to see whether it was made, or ask the user to.".into()
            }
            tools => format!(" To see whether it was made, read the record, as with {tools}."),
        }
    }

    fn made(&self) -> Outcome {
        let cause = self.settings.has_output_schema.then_some(Cause::Repeated);
        let summary = Summary {
            write: Some(Write::Made),
            cause,
            is_own_words: true,
            is_earlier_result: true,
            ..Summary::default()
        };
        Outcome { summary, ..Outcome::text(MADE.into(), "text/plain") }
    }

    /// Whether the attempt `id` was made, if the tool has a check. An error quotes nothing, since no rule filtered
    /// what the check read.
    async fn check(
        &self,
        id: Id,
        request: &McpRequest,
        context: Context<'_>,
    ) -> Option<Result<bool, String>> {
        let Check { lookup, made } = self.settings.once.check.as_deref()?;
        let (caller, sandbox, key) =
            (&self.admitted.caller, &*self.admitted.service.sandbox, Uuid::from_u128(id).to_string());
        let args = self.target.subject(request, caller)?.arguments?;
        let bindings =
            Bindings { caller: Some(caller.value()), idempotency_key: Some(&key), ..Bindings::default() };
        let checking = async {
            let arguments = lookup.arguments(&args, bindings, sandbox).await?;
            let outcome = look_up(self.admitted, context, (&lookup.tool, arguments), None).await;
            let is_whole = outcome.summary.notices.is_empty();
            let failed = |it: Box<Outcome>| {
                format!("{} failed ({})", lookup.tool, it.summary.cause.map_or("", Cause::as_str))
            };
            let json = outcome.into_value().map_err(failed)?;
            match sandbox.evaluate(Job { bindings, ..Job::new(&[made], &json, &args) }).await {
                Ok(Output::Values(values)) if values == ["true"] => Ok(true),
                Ok(Output::Values(values)) if values == ["false"] && is_whole => Ok(false),
                Ok(Output::Values(values)) if values == ["false"] => {
                    Err(format!("the result of {} may be incomplete", lookup.tool))
                }
                _ => Err(format!("{} gave neither true nor false", made.name())),
            }
        };
        Some(checking.await)
    }
}

fn time(milliseconds: u64) -> impl std::fmt::Display {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(milliseconds))
}
