//! The tool `run_query`. It grants nothing: each call that its program makes runs the pipeline as the caller.

mod calls;
mod run;
mod stream;

use std::borrow::Cow;

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, FieldNames, Kind, Subject};
use outrigger_query::{TOOL, definition, program};
use outrigger_rest::Cause;
use serde_json::Value;

use super::Admitted;
use crate::backend::{Context, Output, Proof, Target};

pub struct RunQuery<'a>(pub &'a Admitted);

/// A gateway never gets a member's `run_query`, whose calls its own grants and rules would not see.
pub fn is_offered(Admitted { service, caller, .. }: &Admitted) -> bool {
    service.catalog.has_query() && caller.gateway().is_none()
}

pub fn is_listed(admitted: &Admitted) -> bool {
    is_offered(admitted) && admitted.caller.may_use_any(Kind::Tool)
}

#[async_trait]
impl Target for RunQuery<'_> {
    fn label(&self) -> &str {
        TOOL
    }

    fn is_granted(&self, _: &Caller) -> bool {
        is_listed(self.0)
    }

    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        None
    }

    fn masked_by_member(&self) -> Option<Cow<'_, FieldNames>> {
        Some(Cow::Owned(self.0.service.backend.masked_by_members()))
    }

    fn input_schema(&self) -> Value {
        definition()["inputSchema"].take()
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        match program(&request.arguments()) {
            _ if context.audience.is_query() => Output::failure(Cause::Query, "A query cannot run another."),
            Ok(program) => Output::Outcome(run::run(self.0, program, context).await),
            Err(why) => Output::failure(Cause::InvalidArguments, why),
        }
    }
}
