//! At a gateway, stores a call that its member holds for approval, and tells the caller where it stands.

use outrigger_catalog::mcp::McpRequest;
use outrigger_people::{
    People,
    approvals::{Asker, Call, Filed, NewRequest, Request, Status},
};
use outrigger_policy::approval::{Approvers, Reply, Terms};
use outrigger_rest::{Cause, Notice, Outcome, Ticket, Write};
use serde_json::json;

use super::TOOL;
use crate::{
    auth,
    backend::Context,
    pipeline::{Admitted, Refusal, outcome::CallResult, stored_result::StoredResult},
};

pub struct Filing<'a> {
    people: &'a People,
    terms: Terms,
    /// `NotSent`, unless the call is a read.
    unsent: Option<Write>,
}

/// Present if `result` is a member's request to store the call, and this gateway can.
pub fn to_file<'a>(admitted: &'a Admitted, result: &CallResult) -> Option<Filing<'a>> {
    let summary = result.summary()?;
    let Reply::Needed(terms) = summary.approval.as_deref()? else { return None };
    let people = admitted.inbound.pipeline.authenticator.people.as_deref()?;
    Some(Filing { people, terms: terms.clone(), unsent: summary.write })
}

pub async fn file(
    admitted: &Admitted,
    request: &McpRequest,
    Filing { people, terms, unsent }: Filing<'_>,
    context: Context<'_>,
) -> CallResult {
    match store(admitted, people, request, terms).await {
        Ok(stored) => {
            let mut result = report(people, &stored, unsent);
            let advice = || {
                format!(
                    "This call was not sent again. To ask for a second one, first call {TOOL} with this id."
                )
                .into()
            };
            result.summary.notices.extend((stored.status.state() == "done").then(advice));
            result.into_result(request, context.era)
        }
        Err(why) => {
            let text = format!(
                "The call needs a person's approval, and cannot wait for it, since {why}. Nothing was sent."
            );
            Outcome::error(Cause::NeedsApproval, text).with_write(unsent).into()
        }
    }
}

async fn store(
    admitted: &Admitted,
    people: &People,
    request: &McpRequest,
    terms: Terms,
) -> Result<Request, String> {
    let Admitted { inbound, service, caller, .. } = admitted;
    let credential = inbound.pipeline.authenticator.to_store(&inbound.headers, caller).await;
    let (credential, client) = credential.map_err(|error| match error {
        auth::Error::NoCredential => "its caller has no credential, and so could be the approver".into(),
        other => Refusal::from(other).to_string(),
    })?;
    let asker =
        Asker { id: caller.id().into(), client, claims: caller.claims(), credential: json!(credential) };
    let call =
        Call { tool: request.name().unwrap_or_default().into(), arguments: request.arguments().into_owned() };
    let filed = people.file(NewRequest { asker, call, terms }).await;
    let Filed { request, is_new } = filed.map_err(|error| error.to_string())?;
    if is_new {
        inbound.pipeline.telemetry.metrics.approval(&inbound.pipeline.id, "requested");
    }
    if let Some(webhook) =
        service.webhook.as_ref().filter(|_| is_new && request.terms.by != Approvers::OwnUser)
    {
        webhook.announce(&request, &people.approval_url(&request.id), &inbound.pipeline);
    }
    Ok(request)
}

/// The state of `request` as a result, which has the call's own once it has run. Until then it has `unsent`.
pub(super) fn report(people: &People, request: &Request, unsent: Option<Write>) -> StoredResult {
    let Request { id, status, .. } = request;
    let (url, state) = (people.approval_url(id), status.state());
    let mut text = format!("The request {id} is {state}. {}", status.describe());
    let own =
        |text, cause, write| StoredResult::of_outcome(Outcome::error(cause, text).with_write(write), TOOL);
    let mut result = match status {
        Status::Ran { ending, .. } => match StoredResult::parse(ending.result.as_bytes()) {
            Some(mut result) => {
                result.summary.notices.push(Notice::from(text));
                result
            }
            None => own(text, Cause::BadAnswer, Some(Write::Unknown)),
        },
        Status::Pending { .. } => {
            let (who, it) = match request.terms.by {
                Approvers::OwnUser => ("Ask the user to confirm it", "they have"),
                Approvers::Others(_) => ("An approver decides it", "it is approved"),
            };
            text += &format!(
                " {who} at {url} and it runs as soon as {it}. Do not call the tool again: call {TOOL} with this id for \
                 the result, now or later."
            );
            own(text, Cause::NeedsApproval, unsent)
        }
        Status::Running { .. } => {
            own(format!("{text} Call {TOOL} with this id for the result."), Cause::NeedsApproval, None)
        }
        Status::Rejected { .. } | Status::Expired => own(text, Cause::NeedsApproval, unsent),
        Status::Stale { .. } => own(text, Cause::Stale, unsent),
        Status::Interrupted { .. } | Status::Forgotten => own(text, Cause::Broken, Some(Write::Unknown)),
    };
    result.summary.ticket = Some(Ticket { id: id.clone(), url, state }.into());
    result
}
