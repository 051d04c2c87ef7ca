//! Authorizes a request against its caller's grants.

use outrigger_catalog::mcp::{Era, McpRequest, Need};
use serde_json::json;

use super::{Admitted, Refusal, resolve};
use crate::backend::{BoxTarget, Permitted, Silent};

pub fn permit<'a>(
    admitted: &Admitted,
    request: &McpRequest,
    target: BoxTarget<'a>,
) -> Result<Permitted<'a>, Refusal> {
    let need = request.need().map_err(Refusal::MissingParameter)?;
    Permitted::check(target, need, &admitted.caller).map_err(|target| match need {
        // A 401, unlike a 403, tells the client to log in.
        _ if admitted.caller.is_anonymous() => Refusal::NoCredential,
        Need::One(kind, name) => {
            Refusal::NotGranted { kind: Some(kind), names: vec![name.into(), target.label().into()] }
        }
        Need::Nothing | Need::Everything => {
            Refusal::NotGranted { kind: None, names: vec![request.method().into()] }
        }
    })
}

/// Whether the caller may read `uri`, which is also required to subscribe to it and receive its updates.
pub async fn may_read(admitted: &Admitted, uri: &str) -> bool {
    let context = admitted.context(Era::Legacy, None, &Silent);
    let mut read = McpRequest::new("resources/read", json!({"uri": uri}));
    let target = resolve::target(admitted, &mut read, context).await;
    let Ok(call) = target.and_then(|target| permit(admitted, &read, target)) else { return false };
    let Some(subject) = call.target().subject(&read, &admitted.caller) else { return false };
    admitted.caller.rules_for(&subject).judge(&subject, &*admitted.service.sandbox).await.is_ok()
}
