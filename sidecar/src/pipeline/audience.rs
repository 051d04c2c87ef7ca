//! Finds out who will read a call's result, and keeps a query to reads.

use outrigger_catalog::{mcp::McpRequest, relay::audience};
use outrigger_policy::Writes;
use outrigger_rest::{Audience, Cause, Sink};

use super::Admitted;
use crate::backend::{Output, Target};

/// Only a gateway is believed when it names an audience. The parts of a list then go to `gateway`.
pub fn of<'a>(
    admitted: &Admitted,
    request: &mut McpRequest,
    own: Audience<'a>,
    gateway: &'a dyn Sink,
) -> Audience<'a> {
    audience::take(request, gateway).filter(|_| admitted.caller.gateway().is_some()).unwrap_or(own)
}

pub fn check(audience: Audience<'_>, target: &dyn Target, writes: Writes) -> Result<(), Output> {
    let why = match writes {
        _ if !audience.is_query() => return Ok(()),
        Writes::No if !target.needs_confirmation() => return Ok(()),
        Writes::No => "needs a person's confirmation",
        Writes::Unstated => "is not known to only read",
        Writes::AfterRead | Writes::Directly => "changes data",
    };
    Err(Output::failure(
        Cause::Query,
        format!("The tool {why}, so call it outside a query. Nothing was sent."),
    ))
}
