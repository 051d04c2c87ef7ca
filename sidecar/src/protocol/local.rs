//! An in-process MCP client, for the CLI commands and the console.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue};
use outrigger_catalog::{
    Catalog,
    mcp::{Era, McpRequest},
};
use outrigger_crds::report::{Offered, Report};
use outrigger_formats::json;
use outrigger_lock::Lock;
use outrigger_policy::Writes;
use outrigger_rest::{Cause, Content, OUTCOME_KEY, Outcome, Redactor};
use serde_json::{Map, Value, json};

use crate::{
    backend::{Context, Output, Silent, blocks},
    pipeline::{self, Admitted, Inbound, Pipeline, Refusal, Transport},
};

const MAX_PAGES: usize = 1000;

pub struct LocalClient(Admitted);

/// The identity to act as. The default is whoever started the process, who has every grant.
#[derive(Clone, Default)]
pub struct ActAs {
    /// An entry of `access.clients`.
    pub client: Option<String>,
    /// Claims to assume, as if they came from a token.
    pub claims: Option<Map<String, Value>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("spec.access.clients has no client named {0:?}")]
    NoSuchClient(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}")]
    Failed(String),
}

/// The result of a tool call.
pub enum ToolResult {
    Outcome(Outcome),
    /// The `CallToolResult` of an MCP upstream or a member.
    Relayed(Value),
}

impl LocalClient {
    pub async fn admit(pipeline: Arc<Pipeline>, transport: Transport, act_as: &ActAs) -> Result<Self, Error> {
        let inbound = Inbound::new(pipeline, transport, HeaderMap::new());
        let policy = &inbound.pipeline.authenticator.policy;
        let caller = match &act_as.client {
            Some(name) => policy.client(name).ok_or_else(|| Error::NoSuchClient(name.clone()))?,
            None => policy.local().ok_or(Refusal::NotConfigured)?,
        };
        let caller =
            act_as.claims.clone().into_iter().fold(caller, |caller, claims| caller.with_claims(claims));
        inbound.caller.get_or_init(|| caller.into());
        Ok(Self(pipeline::admit(&inbound).await?))
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.0.service.catalog
    }

    /// `namespace/name`.
    pub fn connection_id(&self) -> &str {
        &self.0.inbound.pipeline.id
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.0.upstream.redactor()
    }

    pub fn request_id(&self) -> &HeaderValue {
        &self.0.inbound.request_id
    }

    /// The status details that only the upstream knows. This waits for an MCP upstream's tool list.
    pub async fn report(&self) -> Report {
        let mut report = Report::default();
        self.0.service.backend.report(&mut report, std::time::Duration::MAX).await;
        report
    }

    /// Every page of `tools/list`.
    pub async fn list(&self) -> Result<Vec<Value>, Error> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let mut request = McpRequest::new("tools/list", params);
            let mut page = result(pipeline::run(&self.0, &mut request, self.context()).await?)?;
            tools.append(page["tools"].as_array_mut().unwrap_or(&mut Vec::new()));
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(tools),
            }
        }
        Err(Error::Failed(format!("the list has more than {MAX_PAGES} pages")))
    }

    /// Every tool that can be granted, whether it is listed or found by search.
    pub async fn offered(&self) -> Result<Offered, Error> {
        match self.catalog() {
            catalog if catalog.is_relayed() => {
                let mut tools = self.list().await?;
                tools.retain(|tool| !catalog.has_query() || tool["name"] != outrigger_query::TOOL);
                Ok(Offered { tools, skipped: Vec::new() })
            }
            catalog => Ok(catalog.offered()),
        }
    }

    /// What the upstream offers now, as a lock.
    pub async fn offer(&self) -> Result<Lock, Error> {
        let offer = match self.catalog() {
            catalog if catalog.is_relayed() => self.0.service.backend.offer(&self.0.upstream).await,
            catalog => catalog.offer().map_err(|error| error.to_string()),
        };
        offer.map_err(|why| Error::Failed(self.redactor().display(why)))
    }

    /// Whether this call is known to change nothing, or `None` if there is no such tool.
    pub async fn is_read(&self, tool: &str, arguments: Map<String, Value>) -> Option<bool> {
        let (mut request, context) = (call(tool, arguments), self.context());
        let target = pipeline::find(&self.0, &mut request, context).await?;
        Some(target.subject(&request, context.caller).is_none_or(|it| it.writes == Writes::No))
    }

    /// The tool's input schema, or null if there is no such tool.
    pub async fn input_schema(&self, tool: &str) -> Value {
        let target = pipeline::find(&self.0, &mut call(tool, Map::new()), self.context()).await;
        target.map(|target| target.input_schema()).unwrap_or_default()
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<ToolResult, Error> {
        let mut request = call(tool, arguments);
        let output = pipeline::run(&self.0, &mut request, self.context()).await;
        match output.inspect_err(|refusal| self.0.inbound.record_refusal(Some(&request), refusal))? {
            Output::Outcome(outcome) => Ok(ToolResult::Outcome(outcome)),
            output => match result(output)? {
                result if result["resultType"] == "input_required" => Err(Error::Failed(
                    "the tool asks for more input, which only an MCP client can give".into(),
                )),
                result => Ok(ToolResult::Relayed(result)),
            },
        }
    }

    pub async fn close(self) {
        self.0.service.backend.close().await;
    }

    fn context(&self) -> Context<'_> {
        self.0.context(Era::Legacy, None, &Silent)
    }
}

impl ToolResult {
    pub fn is_error(&self) -> bool {
        match self {
            Self::Outcome(outcome) => outcome.is_error(),
            Self::Relayed(result) => result["isError"] == true,
        }
    }

    pub fn needs_approval(&self) -> bool {
        match self {
            Self::Outcome(outcome) => outcome.summary.cause == Some(Cause::NeedsApproval),
            Self::Relayed(result) => result["_meta"][OUTCOME_KEY]["cause"] == Cause::NeedsApproval.as_str(),
        }
    }

    /// The content without notices: its JSON if it is JSON, or else its text.
    pub fn value(&self) -> Value {
        let parsed = |text: &str| json::parse(text).unwrap_or_else(|_| text.into());
        match self {
            Self::Outcome(Outcome { content: Content::Text { text, mime }, .. }) => {
                if mime == "application/json" { parsed(text) } else { text.as_str().into() }
            }
            Self::Outcome(Outcome { content: Content::Binary { bytes, mime }, .. }) => {
                json!({"mimeType": mime, "bytes": bytes.len()})
            }
            Self::Relayed(result) => {
                let notices = result["_meta"][OUTCOME_KEY]["notices"].as_array();
                let is_content = |block: &&Value| notices.is_none_or(|all| !all.contains(&block["text"]));
                let mut blocks = result["content"].as_array().into_iter().flatten();
                let block = blocks.find(is_content).unwrap_or(&Value::Null);
                block["text"].as_str().map_or_else(|| block.clone(), parsed)
            }
        }
    }

    /// The result as an MCP client would receive it.
    pub fn into_result(self, tool: &str) -> Value {
        match self {
            Self::Outcome(outcome) => json!(blocks(outcome, tool)),
            Self::Relayed(result) => result,
        }
    }
}

fn call(tool: &str, arguments: Map<String, Value>) -> McpRequest {
    McpRequest::new("tools/call", json!({"name": tool, "arguments": arguments}))
}

/// The JSON-RPC result in `output`, or else its error.
fn result(output: Output) -> Result<Value, Error> {
    match output {
        Output::Relayed(mut answer) if answer["result"].is_object() => Ok(answer["result"].take()),
        Output::Relayed(answer) => Err(format!("the upstream refused: {}", answer["error"]["message"])),
        Output::Result(result) => Ok(json!(result)),
        Output::Page { list, definitions, next_cursor } => {
            let items = definitions.iter().map(|text| json::parse::<Value>(text.get()));
            let items = items.collect::<Result<Value, _>>().map_err(|error| error.to_string());
            items.map(|items| Value::from_iter([(list.field(), items), ("nextCursor", next_cursor.into())]))
        }
        Output::Error(error) => Err(error.message.into()),
        Output::Outcome(outcome) => Err(match outcome.content {
            Content::Text { text, .. } => text,
            Content::Binary { mime, .. } => format!("the answer is {mime}"),
        }),
    }
    .map_err(Error::Failed)
}
