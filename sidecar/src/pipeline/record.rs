//! Records each call and each refusal in telemetry.

use outrigger_catalog::{
    mcp::{McpRequest, Need},
    relay::summary,
};
use outrigger_policy::{Kind, Writes};
use outrigger_rest::{Cause, Outcome, Write};
use serde_json::Value;

use super::{Admitted, Inbound, Refusal, outcome::CallResult, refusal::shortened, step_up};
use crate::{
    backend::{Context, Output, Target},
    telemetry::{self, CallOutcome, Label, Refused},
};

/// The telemetry record of a call. Lists, pings and the like are not recorded.
pub struct Record<'a> {
    admitted: &'a Admitted,
    record: Option<telemetry::Record<'a>>,
}

pub fn begin<'a>(
    admitted: &'a Admitted,
    target: &'a dyn Target,
    request: &McpRequest,
    arguments: Option<Value>,
) -> Record<'a> {
    let kind = match request.method() {
        "tools/call" => Kind::Tool,
        "resources/read" => Kind::Resource,
        "prompts/get" => Kind::Prompt,
        _ => return Record { admitted, record: None },
    };
    let inbound = &admitted.inbound;
    let (telemetry, label) = (&inbound.pipeline.telemetry, Label { kind, name: target.label() });
    let record = Some(telemetry.begin(inbound.origin(), label, &inbound.headers, request.meta(), arguments));
    Record { admitted, record }
}

impl Record<'_> {
    /// Returns `context` with the correlation headers, span and attempt statistics of this record.
    pub fn continued_in<'c>(&'c self, context: Context<'c>) -> Context<'c> {
        self.record.as_ref().map_or(context, |it| Context {
            correlation: &it.correlation,
            span: Some(&it.span),
            attempts: Some(&it.tally),
            ..context
        })
    }

    /// Marks a write's status as unknown, since from now on a cancelled call may have taken effect.
    pub fn sending(&mut self, writes: Writes) {
        if let Some(record) = &mut self.record {
            record.write = (writes != Writes::No).then_some(Write::Unknown);
        }
    }

    /// Records how the request ended. A failure that a new sign-in can mend then becomes a refusal.
    pub fn end(self, mut result: CallResult) -> Result<CallResult, Refusal> {
        let refusal = step_up::refusal(self.admitted, &mut result);
        let call_outcome = match &result {
            CallResult::Relayed(answer, _) if summary::is_question(answer) => CallOutcome::InputRequired,
            CallResult::Own(Outcome { summary, .. }) | CallResult::Relayed(_, summary) => {
                CallOutcome::of(summary)
            }
            CallResult::Other(Output::Error(_)) => CallOutcome::Error(Cause::InvalidArguments, None),
            CallResult::Other(_) => CallOutcome::Success,
        };
        let result = self.end_as(call_outcome, result);
        refusal.map_or(Ok(result), Err)
    }

    /// Records that the caller has left a write, or gets `result` for it, while it is still under way.
    pub fn end_early(&self, result: Option<&mut CallResult>) {
        let summary = result.and_then(CallResult::summary_mut);
        let call_outcome = summary.as_deref().map_or(CallOutcome::Cancelled, CallOutcome::of);
        summary.into_iter().for_each(|it| it.is_for_a_gateway = self.admitted.caller.gateway().is_some());
        self.record.iter().for_each(|record| record.end_early(call_outcome));
    }

    pub fn cancelled(mut self, has_sent: bool) {
        self.record.iter_mut().for_each(|record| record.write = Some(Write::of_failure(has_sent)));
    }

    /// Names the rule that refused or held the call.
    pub fn by_rule(mut self, rule: &str) -> Self {
        self.record.iter_mut().for_each(|record| record.rule = Some(rule.into()));
        self
    }

    pub fn end_refused(self, rule: &str, result: CallResult) -> CallResult {
        self.by_rule(rule).end_as(CallOutcome::Refused, result)
    }

    pub fn end_as(self, call_outcome: CallOutcome, mut result: CallResult) -> CallResult {
        let is_members = self.admitted.service.gateway.is_some() && self.has_answer_from_member(&result);
        if let (Some(mut record), summary) = (self.record, result.summary_mut()) {
            // A collected write has its own line.
            let own = summary.as_ref().filter(|_| call_outcome != CallOutcome::Collected);
            record.write = own.and_then(|summary| summary.write);
            if let Some(summary) = summary {
                record.approval = summary.ticket.as_ref().map(|ticket| ticket.id.clone());
                record.is_repeat = summary.is_earlier_result || summary.cause == Some(Cause::Repeated);
                if is_members {
                    record.tally.replace_status(summary.status);
                }
                summary.status = summary.status.or(record.tally.status());
                summary.is_for_a_gateway = self.admitted.caller.gateway().is_some();
            }
            record.end(call_outcome);
        }
        result
    }

    /// A member answers 200 whatever its service did, so in that case the real status is in the summary.
    fn has_answer_from_member(&self, result: &CallResult) -> bool {
        matches!(result, CallResult::Relayed(..))
            || self.record.as_ref().is_some_and(|it| it.tally.status() == Some(200))
    }
}

/// A call's masked and redacted arguments for the audit log, or `None` if arguments are not audited.
pub fn arguments(
    Admitted { service, upstream, caller, .. }: &Admitted,
    target: &dyn Target,
    request: &McpRequest,
) -> Option<Value> {
    let audit = || {
        let given = target.subject(request, caller).and_then(|subject| subject.arguments);
        let mut given = given.unwrap_or_else(|| request.arguments()).into_owned().into();
        let behind = target.masked_by_member();
        caller.audit_mask().chain(behind.as_deref()).for_each(|masked| masked.mask_value(&mut given));
        telemetry::audited_arguments(given, &upstream.redactor())
    };
    service.audits_arguments.then(audit)
}

impl Inbound {
    /// Records a refusal, with as much of the request as was read.
    pub fn record_refusal(&self, request: Option<&McpRequest>, refusal: &Refusal) {
        let named = match request.map(McpRequest::need) {
            // A URI can hold data, as an argument can, so only the resource's name is recorded.
            Some(Ok(Need::One(Kind::Resource, uri))) => {
                let found = self.pipeline.service.as_ref().and_then(|it| it.catalog.resource(uri));
                found.map(|(resource, _)| (Kind::Resource, resource.name.clone()))
            }
            Some(Ok(Need::One(kind, name))) => Some((kind, shortened(name))),
            _ => None,
        };
        let (label, (reason, status, _)) =
            (named.as_ref().map(|(kind, name)| Label { kind: *kind, name }), refusal.class());
        if let Some(reason) = reason {
            let refused = Refused { reason, status, detail: refusal.detail() };
            self.pipeline.telemetry.refused(self.origin(), label, refused);
        }
    }
}
