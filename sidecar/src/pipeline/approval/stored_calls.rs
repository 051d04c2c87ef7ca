//! Makes a stored call for an approver. It passes the gateway's whole pipeline again, as its asker.

use std::{borrow::Cow, sync::Arc};

use async_trait::async_trait;
use http::HeaderMap;
use outrigger_catalog::{
    gateway::names,
    mcp::{Era, McpRequest, code},
};
use outrigger_formats::json;
use outrigger_people::{
    Identity,
    approvals::{Calls, Ending, NotRun, Request},
};
use outrigger_policy::{
    Caller, Kind, Subject, Writes,
    approval::{Decision, Preview, Reply, Review},
};
use outrigger_rest::{Cause, Summary, Write};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    backend::Silent,
    pipeline::{self, Admitted, Inbound, enabled, stored_result::StoredResult},
    telemetry::{Label, Origin, REQUEST_ID},
};

/// With the approver's own request, whose id and address the audit lines get.
pub struct StoredCalls(pub Arc<Inbound>);

#[async_trait]
impl Calls for StoredCalls {
    async fn review(&self, request: &Request, approver: &Identity) -> Result<Review, NotRun> {
        let mut result = self.call(request, approver, None).await?;
        match result.summary.approval.take().map(|reply| *reply) {
            Some(Reply::Review(review)) => Ok(self.screen(review, request, &self.caller(approver)).await),
            Some(Reply::NotAnApprover) => Err(NotRun::NotAnApprover),
            _ => Err(not_run(&result)),
        }
    }

    async fn run(&self, request: &Request, approver: &Identity, seen: &str) -> Result<Ending, NotRun> {
        let mut result = self.call(request, approver, Some(seen.into())).await?;
        let (reply, Summary { write, cause, .. }) = (result.summary.approval.take(), &result.summary);
        // A request can be approved again only if its write is known not to have been made.
        let has_run = match (reply.as_deref(), write) {
            (Some(Reply::NotAnApprover), _) => return Err(NotRun::NotAnApprover),
            (Some(Reply::Review(_)), _) => {
                return Err(NotRun::Unavailable("The record could not be read again.".into()));
            }
            (_, Some(Write::Made)) => true,
            // A held repeat sent nothing. It is an earlier write that is unknown.
            (_, Some(Write::Unknown)) => *cause != Some(Cause::Repeated),
            (reply, Some(Write::NotSent) | None) => {
                reply == Some(&Reply::Accepted) && !is_outage(&result.summary)
            }
        };
        let ending = || Ending {
            is_known: *write != Some(Write::Unknown),
            is_error: cause.is_some(),
            result: result.to_text(),
        };
        if has_run { Ok(ending()) } else { Err(not_run(&result)) }
    }

    fn audit(&self, request: &Request, approver: &Identity, is_approved: bool) {
        let (approver, label) = (self.caller(approver), Label { kind: Kind::Tool, name: &request.call.tool });
        let origin = Origin { caller: Some(&approver), ..self.0.origin() };
        self.0.pipeline.telemetry.decided(origin, label, &request.id, is_approved);
    }
}

impl StoredCalls {
    fn caller(&self, Identity { claims, .. }: &Identity) -> Caller {
        self.0.pipeline.authenticator.policy.signed_in(claims.clone(), None)
    }

    async fn call(
        &self,
        stored: &Request,
        approver: &Identity,
        approved: Option<String>,
    ) -> Result<StoredResult, NotRun> {
        let Request { id, asker, call, terms, .. } = stored;
        let credential = Deserialize::deserialize(&asker.credential);
        let credential =
            credential.map_err(|_| NotRun::Stale("Its caller's credential cannot be read.".into()))?;
        // The approver's cookies and credentials are no part of the call.
        let headers = HeaderMap::from_iter([(REQUEST_ID, self.0.request_id.clone())]);
        let inbound = Inbound::new(self.0.pipeline.clone(), self.0.transport, headers);
        let mut request =
            McpRequest::new("tools/call", json!({"name": call.tool, "arguments": call.arguments}));
        let calling = async {
            let decision = Decision {
                id: id.clone(),
                approver: self.caller(approver),
                call: terms.call.clone(),
                approved,
            };
            let caller =
                inbound.pipeline.authenticator.authenticate_stored(credential).await?.with_decision(decision);
            let (caller, service) =
                (inbound.caller.get_or_init(|| caller.into()).clone(), enabled::service(&inbound)?);
            let upstream = service.upstreams.of(&caller, None).await;
            let admitted = Admitted { inbound: inbound.clone(), service, caller, upstream };
            pipeline::steps(&admitted, &mut request, admitted.context(Era::Legacy, None, &Silent)).await
        };
        let result =
            Box::pin(calling).await.inspect_err(|refusal| inbound.record_refusal(Some(&request), refusal));
        result.map(|it| StoredResult::new(&it, &call.tool)).map_err(|refusal| {
            let why = format!("The gateway refused it: {refusal}.");
            if refusal.class().1.is_server_error() { NotRun::Unavailable(why) } else { NotRun::Stale(why) }
        })
    }

    /// Applies the gateway's own rules for the approver, as the member has applied its own.
    async fn screen(&self, mut review: Review, request: &Request, approver: &Caller) -> Review {
        approver.own_masks().mask_value(&mut review.arguments);
        let prefix = names::prefix_of(&request.call.tool).unwrap_or_default();
        let screening = async {
            // The gateway's rules cannot read an error's text.
            let hide = |why: String| if approver.has_rules() { "It could not be read.".into() } else { why };
            let mut previews = review.previews.clone().map_err(hide)?;
            for preview in &mut previews {
                preview.tool = names::name(prefix, &preview.tool);
                let shown = self.screen_preview(preview, approver).await;
                preview.record = shown
                    .ok_or_else(|| format!("A rule withholds the result of {} from you.", preview.tool))?;
            }
            Ok(previews)
        };
        Review { previews: screening.await, ..review }
    }

    async fn screen_preview(&self, preview: &Preview, approver: &Caller) -> Option<Value> {
        let (Preview { tool, arguments, record }, sandbox) =
            (preview, &*self.0.pipeline.service.as_ref()?.sandbox);
        let subject = Subject::tool(tool, Cow::Borrowed(arguments), Writes::No);
        let rules = approver.rules_for(&subject);
        rules.judge(&subject, sandbox).await.ok()?;
        let Some(screen) = rules.screen() else { return Some(record.clone()) };
        json::parse(&screen.apply(&record.to_string(), arguments, sandbox).await.ok()?.shown).ok()
    }
}

/// Why a call that sent no write ended.
fn not_run(StoredResult { answer, summary }: &StoredResult) -> NotRun {
    let text = answer["result"]["content"][0]["text"].as_str().or(answer["error"]["message"].as_str());
    // Approvers read this, and what the service said was filtered for the asker alone.
    let why = match (summary.cause.filter(|cause| cause.may_quote_data()), summary.status) {
        (None, _) => text.unwrap_or_default().to_owned(),
        (Some(_), Some(status @ 300..)) => format!("It was turned away with {status}."),
        (Some(cause), _) => format!("It failed ({}).", cause.as_str()),
    };
    // A member answers 403 for a grant that has ended, and a JSON-RPC error for a tool that has gone.
    let is_lasting = matches!(summary.cause, Some(Cause::Stale | Cause::Withheld | Cause::InvalidArguments))
        || summary.status == Some(403)
        || answer["error"]["code"] == code::INVALID_PARAMS;
    if is_lasting { NotRun::Stale(why) } else { NotRun::Unavailable(why) }
}

/// Whether the service never got to judge the call, so that another try may work.
fn is_outage(summary: &Summary) -> bool {
    use Cause::{AccountRefused, CircuitOpen, Connect, Credential, Login, NotSetUp, Overloaded};
    summary.status == Some(429)
        || matches!(
            summary.cause,
            Some(AccountRefused | CircuitOpen | Connect | Credential | Login | NotSetUp | Overloaded)
        )
}
