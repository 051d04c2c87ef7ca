//! Handles `tools/call` for an MCP upstream.

use std::{borrow::Cow, collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use outrigger_catalog::{
    mcp::{McpRequest, code},
    relay::{View, listing::Tool},
};
use outrigger_policy::{Caller, Kind, Subject, Writes};
use outrigger_rest::{Outcome, Write};
use serde_json::{Map, Value, json};

use super::{Error, Mcp, UNLISTED, cached::Freshness, each_item, forward::Forward};
use crate::{
    backend::{Context, Guarded, Invalid, List, Output, Proof, Target},
    upstream,
};

pub struct ToolCall<'a> {
    mcp: Cow<'a, Mcp>,
    name: String,
    /// `None` until the tool has been seen in the upstream's list.
    tool: Option<Arc<Tool>>,
    is_marked_public: bool,
}

impl<'a> ToolCall<'a> {
    pub async fn find(mcp: Cow<'a, Mcp>, caller: &Caller, name: &str) -> Option<Self> {
        let listed = mcp.list_cache.tools(Freshness::Recent).await;
        let view = mcp.view(caller);
        let tool = listed.list.as_ref().and_then(|tools| tools.get(name)).cloned();
        // The upstream's public mark is not trusted while its list cannot be fetched.
        let is_marked_public =
            listed.failure.is_none() && tool.as_ref().is_some_and(|it| it.is_marked_public);
        // Only a caller who is granted the name can trigger an upstream lookup of an unlisted tool.
        let may_exist = tool.is_some() || listed.failure.is_some() || caller.may(Kind::Tool, name);
        let is_shown = if listed.list.is_some() { view.shows(name) } else { view.filter.shows(name) };
        let is_withheld = tool.as_ref().is_some_and(|it| it.is_withheld);
        (is_shown && may_exist && !is_withheld).then(|| Self {
            mcp,
            name: name.to_owned(),
            tool,
            is_marked_public,
        })
    }

    fn timeout(&self) -> Duration {
        self.mcp.catalog.filter.timeout(&self.name).unwrap_or(self.mcp.catalog.upstream.timeout)
    }

    /// Looks the tool up in the client's own list, since it may be new or offered only to this session.
    async fn look_up(&self, context: Context<'_>) -> Result<Option<Arc<Tool>>, Error> {
        let forward = Forward::new(&self.mcp, context);
        let look = || async {
            let (mut found, mut names) = (None, HashSet::new());
            let surveyor = &self.mcp.list_cache.surveyor;
            let read = |item: &Value| surveyor.read(item, &mut surveyor.begin());
            let add = |item: &Value| {
                names.extend(item["name"].as_str().map(String::from));
                found = found.take().or_else(|| (item["name"] == *self.name).then(|| read(item))?)
            };
            match each_item(&forward.session, &forward.endpoint, List::Tools, add).await {
                Err(_) if found.is_some() => {}
                listed => listed?,
            }
            let filter = &self.mcp.catalog.filter;
            Ok(found
                .filter(|_| filter.names(&self.name) || filter.lost_tool(|it| names.contains(it)).is_none()))
        };
        let options = forward.options(true, self.mcp.catalog.filter.timeout(&self.name));
        let Some((_, tool)) = forward.attempt(options, look).await? else { return Ok(None) };
        self.mcp.list_cache.tools(Freshness::Newest).await;
        Ok(Some(tool))
    }
}

/// A relayed call as access rules see it. With `tool`, its arguments include the upstream's defaults.
pub fn tool_subject<'a>(
    name: &'a str,
    request: &'a McpRequest,
    tool: Option<&Tool>,
    writes: Option<Writes>,
) -> Subject<'a> {
    let arguments = tool.map_or_else(|| request.arguments(), |tool| tool.with_defaults(request.arguments()));
    Subject::tool(name, arguments, writes.unwrap_or(Writes::Unstated))
}

#[async_trait]
impl Target for ToolCall<'_> {
    fn label(&self) -> &str {
        if self.tool.is_some() { &self.name } else { UNLISTED }
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        // A missing guarded tool is checked for elsewhere, against the list in which this tool is found.
        View { has_lost_a_tool: false, ..self.mcp.view(caller) }.may_call(&self.name, self.is_marked_public)
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, caller: &Caller) -> Option<Subject<'a>> {
        let tool = self.tool.as_deref();
        let writes = tool.map(|it| it.signature.writes);
        Some(tool_subject(&self.name, request, tool.filter(|_| caller.has_rules()), writes))
    }

    fn input_schema(&self) -> Value {
        self.tool.as_ref().map(|tool| tool.input_schema()).unwrap_or_default()
    }

    async fn validate(&mut self, request: &mut McpRequest, context: Context<'_>) -> Result<(), Invalid> {
        if self.tool.is_none() {
            self.tool = Box::pin(self.look_up(context)).await.map_err(|error| {
                let why = format!("The upstream's tools cannot be listed, so nothing was sent: {error}.");
                Invalid::Arguments(Output::Outcome(error.outcome(why)))
            })?;
        }
        let (tool, none) = (self.tool.as_mut().ok_or(Invalid::Unknown)?, Value::Object(Map::new()));
        let sent = request.params().get("arguments").filter(|it| it.is_object()).unwrap_or(&none);
        let unknown = self.mcp.catalog.unknown_arguments;
        let mut accepted = tool.accept(sent, unknown);
        if !matches!(accepted, Ok(None)) || context.check_mirrored(&tool.mirrored, request).is_err() {
            // The cached schema may be stale, so refetch it before refusing or coercing any argument.
            let tools = Box::pin(self.mcp.list_cache.tools(Freshness::Newest)).await.list.unwrap_or_default();
            if let Some(newest) = tools.get(&self.name).filter(|newest| !Arc::ptr_eq(newest, tool)) {
                *tool = newest.clone();
                accepted = tool.accept(sent, unknown);
            }
        }
        if tool.is_withheld {
            return Err(Invalid::Unknown);
        }
        context.check_mirrored(&tool.mirrored, request)?;
        if let Some(converted) = accepted? {
            request.params_mut()["arguments"] = converted;
        }
        Ok(())
    }

    fn has_wrapped_schema(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.has_wrapped_schema)
    }

    fn description(&self) -> &str {
        self.tool.as_ref().map_or("", |tool| &tool.description)
    }

    fn needs_confirmation(&self) -> bool {
        self.mcp.catalog.filter.confirms(&self.name)
    }

    fn version(&self) -> String {
        format!("{} {}", self.description(), self.input_schema())
    }

    fn once(&self) -> Option<Guarded<'_>> {
        let once = self.mcp.catalog.filter.once(&self.name)?;
        Some(Guarded {
            once,
            timeout: self.timeout(),
            is_deduplicated: false,
            has_one_write: true,
            has_output_schema: true,
        })
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        if context.is_dry_run {
            let message = json!({"method": request.method(), "params": request.params()});
            return Output::Outcome(Outcome::text(message.to_string(), "application/json"));
        }
        let mut forward = Forward::new(&self.mcp, context);
        if let Some(tool) = &self.tool {
            forward.endpoint.headers.extend(tool.mirrored.headers(&request.params()["arguments"]));
        }
        let options = forward.options(false, Some(self.timeout()));
        let output = match context.write {
            Some(write) => {
                let answer = Box::pin(forward.send(request, options.with_grace(write.grace)));
                let timed_out = || failed(&upstream::Error::TimedOut(self.timeout()).into());
                write.wait_for(answer, options.deadline, timed_out).await
            }
            None => forward.send(request, options).await,
        };
        // The upstream expects other headers than its cached schema marks.
        if matches!(&output, Ok(Output::Relayed(answer)) if answer["error"]["code"] == code::HEADER_MISMATCH)
        {
            self.mcp.list_cache.note(&json!({"method": "notifications/tools/list_changed"}));
        }
        output.unwrap_or_else(|error| Output::Outcome(failed(&error)))
    }
}

fn failed(error: &Error) -> Outcome {
    let message = format!("The call to the upstream failed: {error}.");
    error.outcome(message).with_write(Some(Write::of_failure(error.may_have_arrived())))
}
