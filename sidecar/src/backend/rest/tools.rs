//! Handles `tools/call` for a REST service.

use std::{borrow::Cow, sync::OnceLock};

use async_trait::async_trait;
use outrigger_catalog::mcp::{McpRequest, Mirrored};
use outrigger_policy::{Caller, Kind, Subject};
use outrigger_rest::{Arguments, Cause, Tool};
use serde_json::Value;

use super::{Rest, call::Call};
use crate::backend::{Context, Guarded, Invalid, Output, Proof, Target};

pub struct ToolCall<'a> {
    rest: &'a Rest,
    tool: &'a Tool,
    mirrored: &'a OnceLock<Mirrored>,
    /// `None` until the arguments are validated.
    arguments: Option<Arguments>,
}

impl<'a> ToolCall<'a> {
    pub fn find(rest: &'a Rest, name: &str) -> Option<Self> {
        let (position, _, tool) = rest.catalog.tools.get_full(name)?;
        Some(Self { rest, tool, mirrored: &rest.mirrored[position], arguments: None })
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

    async fn validate(&mut self, request: &mut McpRequest, context: Context<'_>) -> Result<(), Invalid> {
        context.check_mirrored(self.mirrored.get_or_init(|| Mirrored::of(&self.input_schema())), request)?;
        self.arguments = Some(self.tool.operation.input.validate(request.take_arguments())?);
        Ok(())
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        let arguments = self.arguments.as_deref().map_or_else(|| request.arguments(), Cow::Borrowed);
        Some(Subject::tool(&self.tool.name, arguments, self.tool.operation.plan.writes()))
    }

    fn description(&self) -> &str {
        &self.tool.description
    }

    fn needs_confirmation(&self) -> bool {
        self.tool.confirm
    }

    fn version(&self) -> String {
        self.tool.version.to_string()
    }

    fn once(&self) -> Option<Guarded<'_>> {
        let Tool { once, operation, .. } = self.tool;
        Some(Guarded {
            once: once.as_ref()?,
            timeout: operation.timeout,
            is_deduplicated: operation.plan.is_deduplicated(),
            has_one_write: operation.plan.has_one_write(),
            has_output_schema: self.tool.has_output_schema(),
        })
    }

    fn reads_near(&self, caller: &Caller) -> Vec<&str> {
        self.rest.catalog.reads_near(self.tool, caller)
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
