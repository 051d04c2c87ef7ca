//! What stands behind a connection: a REST service, an MCP server, a gateway's members, or a search over
//! another backend.
//!
//! A [`Backend`] only resolves a request to a [`Target`]. To invoke that takes a [`Permitted`], and the
//! only way to one is through the caller's grants.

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

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_catalog::response::Cause;
use outrigger_catalog::{
    access::{Caller, FieldNames, Screen, Subject},
    relay::{Interests, Request, era::Era},
    response::{Outcome, Write},
};
use outrigger_crds::report::{Report, UpstreamHealth};
use rmcp::model::{ErrorData, ServerResult};
use serde_json::{Value, value::RawValue};

use self::{introduction::introduce, page::page, permit::Proof};
pub use self::{
    page::List,
    permit::Permitted,
    session::SessionState,
    slots::{Slot, Slots},
    table::SessionTable,
};
use crate::{
    telemetry::{Span, Tally},
    upstream::Upstream,
};

#[async_trait]
pub trait Backend: Send + Sync {
    /// What `request` asks for, if there is such a thing. A backend that wraps another may rewrite it.
    async fn resolve<'a>(
        &'a self,
        request: &mut Request,
        context: Context<'_>,
    ) -> Option<Box<dyn Target + 'a>>;

    /// Tells the context's peer of changes, after an acknowledgement. It ends only if it cannot start.
    async fn watch(&self, interests: &Interests, context: Context<'_>) -> String;

    /// Backends with the same source hear the same changes, so a watch can outlast a reload.
    fn source(&self) -> u64;

    async fn list_versions(&self, caller: &Arc<Caller>) -> ListVersions;

    async fn health(&self, upstream: &Arc<Upstream>) -> Option<UpstreamHealth> {
        upstream.health().await
    }

    /// Adds what only the upstream can say, waiting for it up to `patience`.
    async fn report(&self, _report: &mut Report, _patience: Duration) {}

    /// Ends whatever it holds open at the upstream.
    async fn close(&self) {}
}

/// A tool, resource, prompt or method of one backend.
#[async_trait]
pub trait Target: Send + Sync {
    /// Its name in metrics and audit lines. No caller can make one up.
    fn label(&self) -> &str {
        ""
    }

    fn is_granted(&self, _caller: &Caller) -> bool {
        false
    }

    /// What rules judge: once it is validated, as it will be sent. A method that names nothing has none, and
    /// nor has a tool that only describes others.
    fn subject<'a>(&'a self, request: &'a Request, caller: &Caller) -> Option<Subject<'a>>;

    /// The fields that the next hop's rules mask.
    fn masked_behind(&self) -> Option<Cow<'_, FieldNames>> {
        None
    }

    fn input_schema(&self) -> Value {
        Value::Null
    }

    async fn validate(&mut self, _request: &mut Request, _context: Context<'_>) -> Result<(), Invalid> {
        Ok(())
    }

    /// Its description, if a person must confirm each call.
    fn confirmation(&self) -> Option<&str> {
        None
    }

    async fn invoke(&self, proof: Proof, request: &mut Request, context: Context<'_>) -> Output;
}

/// The client, as far as it can be told and asked things before its answer.
#[async_trait]
pub trait Peer: Send + Sync {
    async fn notify(&self, _notification: Value) {}

    /// Starts the response, though there is nothing to say yet.
    async fn begin(&self) {}

    /// That takes a session and a stream.
    fn can_be_asked(&self) -> bool {
        false
    }

    /// The result that the client gives to `question`, which has a `method` and `params`.
    async fn ask(&self, _question: Value) -> Option<Value> {
        None
    }

    /// Passes on an upstream's own question. The answer comes back as a request of its own.
    async fn forward(&self, _question: Value) {}
}

/// A client that only waits for its answer.
pub struct Silent;

impl Peer for Silent {}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub caller: &'a Arc<Caller>,
    pub address: Option<IpAddr>,
    /// As this caller reaches it.
    pub upstream: &'a Arc<Upstream>,
    /// The rules that the answers to this request must pass through.
    pub screen: Option<&'a Screen<'a>>,
    /// The caller's headers, of which only `forwardHeaders` go on.
    pub headers: &'a HeaderMap,
    pub era: Era,
    pub session: Option<&'a SessionState>,
    pub peer: &'a dyn Peer,
    /// The request id and trace context.
    pub correlation: &'a [(HeaderName, HeaderValue)],
    pub span: Option<&'a Span>,
    pub tally: Option<&'a Tally>,
    /// Whether to describe the upstream request, in place of sending it.
    pub is_dry_run: bool,
}

pub enum Output {
    /// A call's result or any request's failure, not yet in the protocol's terms.
    Outcome(Outcome),
    Result(Box<ServerResult>),
    Error(ErrorData),
    /// A page of a list. It stays text, since a tree takes over ten times the room.
    Page {
        list: List,
        definitions: Vec<Arc<RawValue>>,
        next_cursor: Option<String>,
    },
    /// An MCP upstream's whole answer, with whatever fields are unknown here.
    Relayed(Value),
}

impl Output {
    pub fn failure(cause: Cause, message: impl ToString) -> Self {
        Self::Outcome(Outcome::error(cause, message.to_string()))
    }

    /// A failure of a request that may write. The pipeline drops the verdict if it does not.
    pub fn failed_write(cause: Cause, message: impl ToString, may_have_arrived: bool) -> Self {
        let write = Some(Write::of_failure(may_have_arrived));
        Self::Outcome(Outcome::error(cause, message.to_string()).with_write(write))
    }

    pub fn result(result: ServerResult) -> Self {
        Self::Result(result.into())
    }
}

pub enum Invalid {
    /// On a closer look, there is no such tool.
    Unknown,
    Arguments(Output),
}

/// What one caller's lists depend on.
#[derive(Clone)]
pub struct ListVersions {
    pub tools: u64,
    pub resources: u64,
    pub prompts: u64,
    /// Present if the numbers leave the caller's grants out of account.
    pub caller: Option<Arc<Caller>>,
}

pub fn digest(items: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    items.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
