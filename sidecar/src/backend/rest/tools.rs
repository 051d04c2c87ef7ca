//! Handles `tools/call` for a REST service.

use std::borrow::Cow;

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, Kind, Subject};
use outrigger_rest::{Arguments, Cause, Tool};
use serde_json::Value;

use super::{Rest, call::Call};
use crate::backend::{Context, Invalid, Output, Proof, Target};

pub struct ToolCall<'a> {
    rest: &'a Rest,
    tool: &'a Tool,
    /// `None` until the arguments are validated.
    arguments: Option<Arguments>,
}

impl<'a> ToolCall<'a> {
    pub fn new(rest: &'a Rest, tool: &'a Tool) -> Self {
        Self { rest, tool, arguments: None }
    }
}

#[async_trait]
impl Target for ToolCall<'_> {
    fn label(&self) -> &str {
        &self.tool.name
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        caller.may(Kind::Tool, &self.tool.name)
    }

    fn input_schema(&self) -> Value {
        self.tool.operation.input.schema().into()
    }

    async fn validate(&mut self, request: &mut McpRequest, _: Context<'_>) -> Result<(), Invalid> {
        self.arguments = Some(self.tool.operation.input.validate(request.take_arguments())?);
        Ok(())
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        let arguments = self.arguments.as_deref().map_or_else(|| request.arguments(), Cow::Borrowed);
        Some(Subject::tool(&self.tool.name, arguments, self.tool.operation.plan.writes()))
    }

    fn confirmation(&self) -> Option<&str> {
        self.tool.confirm.then_some(&self.tool.description)
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let Some(arguments) = &self.arguments else {
            return Output::failed_write(Cause::InvalidArguments, "Nothing was sent.", false);
        };
        let (Tool { name, operation, .. }, progress_token) = (self.tool, request.meta().get("progressToken"));
        let call = Call { rest: self.rest, name, operation, arguments, context, progress_token };
        Output::Outcome(call.run().await)
    }
}
