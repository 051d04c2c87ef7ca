//! Holds a call until a person approves it.
//!
//! This file and `review` are the member's side, which every route to a tool passes. The rest is the gateway's:
//! `filing` stores the call, `tool` reports on it, and `stored_calls` makes it for an approver.

mod filing;
mod review;
mod stored_calls;
mod tool;
mod webhook;

use std::time::Duration;

use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{
    ApplicableRules, Caller, Subject,
    approval::{Approvers, Decision, Need, Reply, Terms},
};
use outrigger_rest::{Cause, Once, Outcome};
use serde_json::{Map, Value};

pub use self::{
    filing::{file, to_file},
    stored_calls::StoredCalls,
    tool::{GetApproval, TOOL, definition, is_listed},
    webhook::Webhook,
};
use super::{Admitted, fingerprint::Fingerprint, outcome::CallResult};
use crate::backend::{Context, Target};

/// How long a link for the caller's own user works.
const CONFIRMATION_EXPIRES: Duration = Duration::from_mins(15);

/// A validated call that has passed the rules, at a member.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub admitted: &'a Admitted,
    pub target: &'a dyn Target,
    pub request: &'a McpRequest,
}

pub enum Stop<'a> {
    /// The rule of this name cannot be met on the route that the call took.
    Refused(&'a str, Outcome),
    /// The gateway's decision does not run the call.
    Undecided(Outcome),
}

/// Whether the call needs a [`check`].
pub fn applies(
    Admitted { service, caller, .. }: &Admitted,
    rules: &ApplicableRules<'_>,
    context: Context<'_>,
) -> bool {
    let is_members_call = service.gateway.is_none() && context.lookup_for.is_none() && !context.is_dry_run;
    is_members_call && (rules.has_approval() || caller.decision().is_some())
}

/// The approval that the call must still get, if any.
pub async fn check<'a>(
    call: Call<'_>,
    (rules, subject): (&ApplicableRules<'a>, &Subject<'_>),
    context: Context<'_>,
) -> Result<Option<Need<'a>>, Stop<'a>> {
    let Admitted { service, caller, .. } = call.admitted;

    let need = rules.approval(subject, &*service.sandbox).await;
    if let Some(decision) = caller.decision() {
        return call.verify(decision, need, context).await.map(|()| None).map_err(Stop::Undecided);
    }
    let Some(rule) = need.as_ref().map(|need| need.rule) else { return Ok(None) };
    let (cause, why) = match caller.gateway() {
        _ if context.audience.is_query() => (Cause::Query, "so call the tool outside a query"),
        None => (
            Cause::NeedsApproval,
            "which only a gateway with signIn can ask for, and this call came through none",
        ),
        Some(_) => return Ok(need),
    };
    Err(Stop::Refused(
        rule,
        Outcome::error(cause, format!("The rule {rule} needs a person's approval, {why}. Nothing was sent.")),
    ))
}

/// Tells the gateway that its decision was good, so that it takes a refusal for the service's own.
pub fn note_accepted(Admitted { caller, .. }: &Admitted, mut result: CallResult) -> CallResult {
    if let Some(summary) = result.summary_mut().filter(|_| caller.gateway().and(caller.decision()).is_some())
    {
        summary.approval = Some(Reply::Accepted.into());
    }
    result
}

impl Call<'_> {
    /// The result that asks a gateway to store the call. One that cannot passes its text on.
    pub fn ask(self, need: &Need<'_>, is_safe_repeat: bool) -> Outcome {
        let text = format!(
            "The rule {} needs a person's approval, which only a gateway with signIn can ask for. Nothing was sent.",
            need.rule
        );
        with_reply(
            Outcome::error(Cause::NeedsApproval, text),
            Reply::Needed(Terms { is_safe_repeat, ..self.terms(need) }),
        )
    }

    /// Adds to the `refusal` of a client that cannot ask, so that a gateway can give its user a link.
    pub fn ask_own_user(self, refusal: Outcome) -> Outcome {
        match self.admitted.caller.gateway().and(self.admitted.caller.person()) {
            Some(_) => with_reply(refusal, Reply::Needed(self.terms(&confirmation()))),
            None => refusal,
        }
    }

    /// Returns `Ok` only if `decision` approves this very call, as it and its preview are now. Its request for a
    /// review ends the call too.
    async fn verify(
        self,
        decision: &Decision<Caller>,
        need: Option<Need<'_>>,
        context: Context<'_>,
    ) -> Result<(), Outcome> {
        let stale = |why: &str| Outcome::error(Cause::Stale, why);
        let need = need.or_else(|| self.target.needs_confirmation().then(confirmation));
        let need = need.ok_or_else(|| stale("The call no longer needs approval."))?;
        if self.terms(&need).call != decision.call {
            return Err(stale("The tool, or who may approve it, has changed."));
        }
        let undecided = |reply| with_reply(Outcome::error(Cause::NeedsApproval, "Nothing was sent."), reply);
        if !need.by.admit(&self.admitted.caller.claims(), &decision.approver.claims()) {
            return Err(undecided(Reply::NotAnApprover));
        }
        let review = self.review(&need, &decision.approver, context).await;
        match (&decision.approved, &review.previews) {
            (None, _) => Err(undecided(Reply::Review(review))),
            (Some(seen), Ok(_)) if *seen == review.digest => Ok(()),
            (Some(_), Ok(_)) => Err(stale("The record has changed since the approver saw it.")),
            (Some(_), Err(_)) => Err(undecided(Reply::Review(review))),
        }
    }

    fn terms(self, need: &Need<'_>) -> Terms {
        let Self { admitted, target, .. } = self;
        let tool = (target.version(), &admitted.service.catalog.address, &need.by);
        let call = Fingerprint::new(admitted, target.label(), &self.arguments(), tool).text();
        let window = target.once().map_or(Once::USUAL_WINDOW, |it| it.once.window);
        Terms { by: need.by.clone(), expires_in: need.expires, call, window, is_safe_repeat: false }
    }

    fn arguments(self) -> Map<String, Value> {
        let subject = self.target.subject(self.request, &self.admitted.caller);
        subject.and_then(|it| it.arguments).unwrap_or_default().into_owned()
    }
}

fn confirmation() -> Need<'static> {
    Need { rule: "confirm", by: Approvers::OwnUser, previews: Vec::new(), expires: CONFIRMATION_EXPIRES }
}

fn with_reply(mut outcome: Outcome, reply: Reply) -> Outcome {
    outcome.summary.approval = Some(reply.into());
    outcome
}
