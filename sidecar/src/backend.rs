//! The interface to a connection's backend: a REST service, an MCP server, a gateway's members, or a tool
//! search in front of another backend.
//!
//! A [`Backend`] only resolves a request to a [`Target`]. Invoking the target requires a [`Permitted`], which
//! only the check of the caller's grants can create.

mod content;
pub mod gateway;
mod introduction;
pub mod mcp;
mod page;
mod permit;
pub mod rest;
pub mod search;
mod session;
mod slots;
mod table;
mod write;

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use http::{HeaderMap, HeaderName, HeaderValue};
pub use outrigger_catalog::mcp::List;
use outrigger_catalog::{
    mcp::{Era, McpRequest, Mirrored, era},
    relay::NotificationFilter,
};
use outrigger_crds::report::{Report, UpstreamHealth};
use outrigger_lock::Lock;
use outrigger_policy::{Caller, FieldNames, Screen, Subject};
use outrigger_rest::{Audience, Cause, InvalidArguments, Outcome, Summary, Write};
use rmcp::model::{ErrorData, ServerResult};
use serde_json::{Value, value::RawValue};
use tokio::sync::SetOnce;

pub use self::{
    content::{blocks, contents},
    permit::{Permitted, Proof},
    session::SessionState,
    slots::{Slot, Slots},
    table::SessionTable,
    write::{Doubt, Guarded, GuardedWrite},
};
use self::{introduction::introduce, page::page};
use crate::{
    telemetry::{AttemptStats, Span},
    upstream::Upstream,
};

#[async_trait]
pub trait Backend: Send + Sync {
    /// Finds the target of `request`, if it exists. A backend that wraps another may rewrite the request.
    async fn resolve<'a>(&'a self, request: &mut McpRequest, context: Context<'_>) -> Option<BoxTarget<'a>>;

    /// Sends the peer an acknowledgement, then change notifications. Returns only if it fails to start.
    async fn watch(&self, filter: &NotificationFilter, context: Context<'_>) -> String;

    /// Identifies the source of notifications. A watch continues across a reload if this value is unchanged.
    fn source(&self) -> u64;

    async fn list_versions(&self, caller: &Arc<Caller>) -> ListVersions;

    async fn health(&self, upstream: &Arc<Upstream>) -> Option<UpstreamHealth> {
        upstream.health().await
    }

    /// Adds the details that only the upstream knows to the report, waiting for them up to `patience`.
    async fn report(&self, _report: &mut Report, _patience: Duration) {}

    /// What the upstream offers now to the holder of its credential, whatever a lock would withhold.
    async fn offer(&self, _upstream: &Arc<Upstream>) -> Result<Lock, String> {
        Ok(Lock::default())
    }

    /// Calls the tool of `upstream.account.verify`, whatever the caller's grants, and tells only how that ended.
    async fn verify_account(&self, _context: Context<'_>) -> Option<Summary> {
        None
    }

    /// The fields that the rules of any next hop mask.
    fn masked_by_members(&self) -> FieldNames {
        FieldNames::default()
    }

    /// Closes any sessions that the backend holds open at the upstream.
    async fn close(&self) {}
}

pub type BoxTarget<'a> = Box<dyn Target + 'a>;

/// A tool, resource, prompt or method of one backend.
#[async_trait]
pub trait Target: Send + Sync {
    /// The target's name in metrics and audit lines. It is never arbitrary text from a caller.
    fn label(&self) -> &str {
        ""
    }

    fn is_granted(&self, _caller: &Caller) -> bool {
        false
    }

    /// The call as access rules see it; after validation, with the arguments that will be sent. `None` for a
    /// method that names no tool, resource or prompt, and for a tool that only describes other tools.
    fn subject<'a>(&'a self, request: &'a McpRequest, caller: &Caller) -> Option<Subject<'a>>;

    /// The fields that the next hop's rules mask.
    fn masked_by_member(&self) -> Option<Cow<'_, FieldNames>> {
        None
    }

    fn input_schema(&self) -> Value {
        Value::Null
    }

    async fn validate(&mut self, _request: &mut McpRequest, _context: Context<'_>) -> Result<(), Invalid> {
        Ok(())
    }

    /// Whether a legacy client was shown the tool's output schema wrapped in an object.
    fn has_wrapped_schema(&self) -> bool {
        false
    }

    fn description(&self) -> &str {
        ""
    }

    /// Whether the user must confirm each call.
    fn needs_confirmation(&self) -> bool {
        false
    }

    /// A text that changes when the tool is edited.
    fn version(&self) -> String {
        String::new()
    }

    /// Present if a write with an unknown outcome must not be repeated.
    fn once(&self) -> Option<Guarded<'_>> {
        None
    }

    /// The caller's read tools that may show whether a write was made.
    fn reads_near(&self, _caller: &Caller) -> Vec<&str> {
        Vec::new()
    }

    async fn invoke(&self, proof: Proof, request: &mut McpRequest, context: Context<'_>) -> Output;
}

/// The channel for sending the client notifications and questions ahead of the final answer.
#[async_trait]
pub trait Peer: Send + Sync {
    async fn notify(&self, _notification: Value) {}

    /// Like `notify`, for a message that must not be lost. Returns whether it is on its way.
    async fn deliver(&self, _notification: Value) -> bool {
        false
    }

    /// Starts the response stream before there is any message to send.
    async fn begin(&self) {}

    /// Whether the client can be asked questions, which requires a session and a stream.
    fn can_be_asked(&self) -> bool {
        false
    }

    /// Sends `question`, which has a `method` and `params`, and waits for the client's result.
    async fn ask(&self, _question: Value) -> Option<Value> {
        None
    }

    /// Forwards an upstream's question without waiting. The client's answer arrives as a separate request.
    async fn forward(&self, _question: Value) {}

    /// Keeps the call running if the client cancels it or disconnects.
    fn detach(&self) {}

    /// Answers the client now, while a detached call goes on.
    fn answer_early(&self, _output: Output) {}

    /// Set once nobody waits for a detached call's answer.
    fn departure(&self) -> Option<&SetOnce<()>> {
        None
    }
}

/// Runs `work`. If that takes long, the response becomes a stream, whose keep-alives prevent a proxy's timeout.
pub async fn keeping_alive<T>(peer: &dyn Peer, work: impl Future<Output = T>) -> T {
    const QUIET_FOR: Duration = Duration::from_secs(15);
    let keep_alive = async {
        tokio::time::sleep(QUIET_FOR).await;
        peer.begin().await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        done = work => done,
        never = keep_alive => never,
    }
}

/// A peer that drops notifications and cannot be asked questions.
pub struct Silent;

impl Peer for Silent {}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub caller: &'a Arc<Caller>,
    pub address: Option<IpAddr>,
    /// The upstream client, with the credential that applies to this caller.
    pub upstream: &'a Arc<Upstream>,
    /// The rules' filters, which every answer to this request must pass through.
    pub screen: Option<&'a Screen<'a>>,
    /// The caller's headers. Only those in `forwardHeaders` are sent upstream.
    pub headers: &'a HeaderMap,
    pub era: Era,
    pub audience: Audience<'a>,
    pub session: Option<&'a SessionState>,
    pub peer: &'a dyn Peer,
    /// The request id and trace context headers.
    pub correlation: &'a [(HeaderName, HeaderValue)],
    pub span: Option<&'a Span>,
    pub attempts: Option<&'a AttemptStats>,
    pub write: Option<&'a GuardedWrite>,
    /// Present in a read that the manifest asks for. It bypasses the cache, and is under this caller's rules.
    pub lookup_for: Option<&'a Caller>,
    /// Whether to describe the upstream request, in place of sending it.
    pub is_dry_run: bool,
}

impl Context<'_> {
    /// Checks a modern client's `Mcp-Param-*` headers against the arguments, as the client sent them.
    fn check_mirrored(&self, mirrored: &Mirrored, request: &McpRequest) -> Result<(), Invalid> {
        // A gateway has checked its own client's headers, by the schema that it showed that client.
        if mirrored.is_empty() || self.era == Era::Legacy || self.caller.gateway().is_some() {
            return Ok(());
        }
        // Headers describe the tool that they name: stdio has none, and a search tool mirrors nothing.
        match request.name().is_some_and(|tool| era::names(self.headers, tool)) {
            true => mirrored.check(self.headers, &request.params()["arguments"]).map_err(Invalid::Headers),
            false => Ok(()),
        }
    }
}

pub enum Output {
    /// A call's result or any request's failure, not yet converted to an MCP type.
    Outcome(Outcome),
    Result(Box<ServerResult>),
    Error(ErrorData),
    /// A page of a list, kept as JSON text because a parsed tree takes over ten times the memory.
    Page {
        list: List,
        definitions: Vec<Arc<RawValue>>,
        next_cursor: Option<String>,
    },
    /// An MCP upstream's whole JSON-RPC response, including any fields unknown to the sidecar.
    Relayed(Value),
}

impl Output {
    pub fn failure(cause: Cause, message: impl ToString) -> Self {
        Self::Outcome(Outcome::error(cause, message.to_string()))
    }

    /// A failure of a request that may write. The pipeline drops the write status if the call is a read.
    pub fn failed_write(cause: Cause, message: impl ToString, may_have_arrived: bool) -> Self {
        let write = Some(Write::of_failure(may_have_arrived));
        Self::Outcome(Outcome::error(cause, message.to_string()).with_write(write))
    }

    pub fn result(result: ServerResult) -> Self {
        Self::Result(result.into())
    }

    pub fn empty() -> Self {
        Self::result(ServerResult::empty(()))
    }

    pub fn invalid_params(why: impl Into<Cow<'static, str>>) -> Self {
        Self::Error(ErrorData::invalid_params(why, None))
    }

    fn needs_a_session() -> Self {
        Self::Error(ErrorData::invalid_request("this method needs a session", None))
    }

    fn unknown_log_level() -> Self {
        Self::invalid_params("params.level is not a log level")
    }
}

pub enum Invalid {
    /// Validation found that the tool does not exist.
    Unknown,
    Arguments(Output),
    /// The headers disagree with the arguments. This is the response that the revision prescribes.
    Headers(Value),
}

impl From<InvalidArguments> for Invalid {
    fn from(invalid: InvalidArguments) -> Self {
        Self::Arguments(Output::failure(Cause::InvalidArguments, invalid))
    }
}

/// Digests of one caller's lists, compared to detect changes.
#[derive(Clone)]
pub struct ListVersions {
    pub tools: u64,
    pub resources: u64,
    pub prompts: u64,
    /// Set if the digests do not cover the caller's grants, so that the caller must be compared too.
    pub caller: Option<Arc<Caller>>,
}

pub fn digest(items: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    items.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
