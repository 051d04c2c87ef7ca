//! Validates a call's arguments, and coerces those whose meaning is unambiguous.

use outrigger_catalog::mcp::McpRequest;

use super::{Admitted, Refusal, resolve};
use crate::backend::{Context, Invalid, Output, Permitted};

/// Invalid arguments give a result for the model to read. A tool that turns out not to exist gives a refusal.
pub async fn arguments(
    admitted: &Admitted,
    call: &mut Permitted<'_>,
    request: &mut McpRequest,
    context: Context<'_>,
) -> Result<Result<(), Output>, Refusal> {
    match call.validate(request, context).await {
        Ok(()) => Ok(Ok(())),
        Err(Invalid::Arguments(why)) => Ok(Err(why)),
        Err(Invalid::Headers(answer)) => Err(Refusal::Protocol(answer)),
        Err(Invalid::Unknown) => Err(resolve::unknown(admitted, request)),
    }
}
