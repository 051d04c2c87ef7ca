//! Resolves a request to a tool, resource, prompt or method.

use outrigger_catalog::mcp::{McpRequest, Need};
use outrigger_policy::Kind;

use super::{Admitted, Refusal, own_tools, refusal::shortened};
use crate::backend::{BoxTarget, Context};

pub async fn target<'a>(
    admitted: &'a Admitted,
    request: &mut McpRequest,
    context: Context<'_>,
) -> Result<BoxTarget<'a>, Refusal> {
    request.need().map_err(Refusal::MissingParameter)?;
    find(admitted, request, context).await.ok_or_else(|| unknown(admitted, request))
}

pub async fn find<'a>(
    admitted: &'a Admitted,
    request: &mut McpRequest,
    context: Context<'_>,
) -> Option<BoxTarget<'a>> {
    match own_tools::find(admitted, request) {
        Some(own) => Some(own),
        None => admitted.service.backend.resolve(request, context).await,
    }
}

/// The refusal for an unknown target. Anonymous callers get a 401, so they cannot probe for non-public names.
pub fn unknown(Admitted { caller, service, .. }: &Admitted, request: &McpRequest) -> Refusal {
    match (request.need(), request.method()) {
        (Ok(Need::One(kind, name)), _) if caller.is_anonymous() && !caller.may(kind, name) => {
            Refusal::NoCredential
        }
        (Ok(Need::One(Kind::Tool, name)), _) => Refusal::UnknownTool(shortened(name)),
        (Ok(Need::One(_, uri)), "resources/read" | "resources/subscribe") => {
            Refusal::UnknownResource(shortened(uri))
        }
        // A REST connection has no prompts or completions at all.
        (Ok(Need::One(Kind::Prompt, name)), _) if service.catalog.is_relayed() => {
            Refusal::UnknownPrompt(shortened(name))
        }
        (Ok(Need::One(_, uri)), _) if service.catalog.is_relayed() => {
            Refusal::UnknownResource(shortened(uri))
        }
        (_, method) => Refusal::UnknownMethod(shortened(method)),
    }
}
