//! The backend that proxies to an upstream MCP server.
//!
//! Messages are relayed one at a time and as JSON, so that unknown fields survive and no stream is buffered.
//! Each client has an [`UpstreamSession`], in whichever protocol era the upstream speaks, and the
//! [`ListCache`] caches the upstream's lists.

mod cached;
mod endpoint;
mod error;
mod forward;
mod handshake;
mod list_cache;
mod list_warnings;
mod methods;
mod pages;
mod responses;
mod session;
mod surveyor;
mod tools;
mod watch;

use std::{borrow::Cow, collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::OptionFuture;
use http::HeaderMap;
use moka::{policy::EvictionPolicy, sync::Cache};
use outrigger_catalog::{
    Catalog, locking,
    mcp::{Era, McpRequest, Need, apps},
    relay::{NotificationFilter, View},
};
use outrigger_crds::report::Report;
use outrigger_lock::Lock;
use outrigger_policy::{Caller, Kind, Offered, Policy};
use tokio::time::timeout;

use self::{cached::Freshness, list_cache::ListCache, methods::Method, tools::ToolCall};
pub(super) use self::{
    endpoint::Endpoint,
    error::Error,
    forward::Forward,
    pages::each_item,
    responses::{Incoming, Responses},
    session::UpstreamSession,
    tools::tool_subject,
};
use super::{Backend, BoxTarget, Context, ListVersions, SessionTable, digest};
use crate::{
    memory::BUDGETS,
    upstream::{Upstream, Upstreams},
};

/// The metric label for anything that the upstream has not listed, so that callers cannot invent labels.
pub(super) const UNLISTED: &str = "(unlisted)";

const MAX_OWN_CACHES: u64 = 64;
const MAX_IDLE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Mcp {
    catalog: Arc<Catalog>,
    policy: Arc<Policy>,
    /// Whether fetching the upstream's lists requires a caller's credential.
    needs_a_caller: bool,
    list_cache: Arc<ListCache>,
    /// A list cache for each client or caller with its own upstream credential, since their lists may differ.
    own_caches: Cache<u64, Arc<ListCache>>,
    /// Upstream sessions for callers that have no session, when the upstream requires one.
    kept: Arc<SessionTable<Arc<UpstreamSession>>>,
}

impl Mcp {
    /// Reuses the lists and sessions of `before`, the backend from the previous reload.
    pub fn new(
        catalog: Arc<Catalog>,
        upstreams: &Upstreams,
        policy: Option<&Policy>,
        before: Option<Self>,
    ) -> Self {
        let endpoint = endpoint(&catalog, &upstreams.shared);
        let kept = before.as_ref().map(|it| it.kept.clone());
        let before =
            before.filter(|it| it.list_cache.is_of(&endpoint) && it.list_cache.surveyor.is_of(&catalog));
        let (list_cache, own_caches) = before.map(|it| (it.list_cache, it.own_caches)).unzip();
        let new_cache = || {
            let cache = Cache::builder().eviction_policy(EvictionPolicy::lru());
            cache.max_capacity(MAX_OWN_CACHES).time_to_idle(MAX_IDLE).build()
        };
        Self {
            policy: policy.cloned().unwrap_or_default().into(),
            needs_a_caller: upstreams.needs_a_caller(),
            list_cache: list_cache.unwrap_or_else(|| ListCache::new(endpoint, &catalog).into()),
            own_caches: own_caches.unwrap_or_else(new_cache),
            kept: kept.unwrap_or_else(|| SessionTable::new(BUDGETS.sessions)),
            catalog,
        }
    }

    /// This backend, with the list cache that belongs to the credential of `upstream`.
    fn through(&self, upstream: &Arc<Upstream>) -> Cow<'_, Self> {
        if upstream.variant == 0 {
            return Cow::Borrowed(self);
        }
        let new = || ListCache::new(endpoint(&self.catalog, upstream), &self.catalog).into();
        Cow::Owned(Self { list_cache: self.own_caches.get_with(upstream.variant, new), ..self.clone() })
    }

    fn view<'a>(&'a self, caller: &'a Caller) -> View<'a> {
        let (filter, listed) = (&self.catalog.filter, self.list_cache.last_tools());
        let lost = filter.lost_tool(|name| listed.as_ref().is_some_and(|tools| tools.contains_key(name)));
        let trusts_public_marks = self.policy.trusts_upstream_public_tools;
        View { caller, filter, trusts_public_marks, has_lost_a_tool: lost.is_some() }
    }

    /// The warnings that name each tool that differs from the lock, in any caller's list.
    fn lock_warnings(&self) -> Vec<String> {
        let readers = |tool: &str, side, field: &str| locking::rules_naming(&self.policy, tool, side, field);
        let caches = self.own_caches.iter().map(|(_, cache)| cache).chain([self.list_cache.clone()]);
        let warnings = caches.flat_map(|it| it.surveyor.warnings(&readers));
        BTreeSet::from_iter(warnings).into_iter().collect()
    }

    /// Picks the upstream session. A stateful session is never shared between callers. Anonymous callers
    /// cannot be told apart, so each of their sessionless requests gets a new upstream session.
    fn session_for(&self, context: Context<'_>, endpoint: &Endpoint) -> Arc<UpstreamSession> {
        if let Some(session) = context.session {
            let era = if context.era == Era::Legacy { Era::Legacy } else { self.list_cache.era() };
            return session.extension(|| UpstreamSession::new(&session.hello, era, session.subscriptions()));
        }
        let hello = || context.caller.gateway().map(|_| apps::hello()).unwrap_or_default();
        let fresh = || Arc::new(self.list_cache.private_session(&hello()));
        if context.caller.is_anonymous() || self.list_cache.is_sessionless() {
            return fresh();
        }
        let forwarded = digest(endpoint.upstream.forwarded(context.headers));
        let key = format!("{forwarded} {} {}", endpoint.upstream.variant, context.caller.id());
        self.kept.enter(&key, context.caller, || Some(fresh()), |kept| kept.clone()).unwrap_or_else(fresh)
    }
}

#[async_trait]
impl Backend for Mcp {
    async fn resolve<'a>(&'a self, request: &mut McpRequest, context: Context<'_>) -> Option<BoxTarget<'a>> {
        let (mcp, caller) = (self.through(context.upstream), context.caller);
        mcp.view(caller).forbid_tasks(request);
        Some(match request.need().ok()? {
            Need::One(Kind::Tool, name) => Box::new(ToolCall::find(mcp, caller, name).await?),
            Need::One(Kind::Resource, uri) => Box::new(Box::pin(Method::of_resource(mcp, caller, uri)).await),
            Need::One(Kind::Prompt, name) => Box::new(Box::pin(Method::of_prompt(mcp, caller, name)).await),
            Need::Nothing | Need::Everything => Box::new(Method::of_nothing(mcp)),
        })
    }

    async fn watch(&self, filter: &NotificationFilter, context: Context<'_>) -> String {
        watch::Watch::new(&self.through(context.upstream), filter, context).run().await
    }

    fn source(&self) -> u64 {
        self.list_cache.id
    }

    async fn list_versions(&self, caller: &Arc<Caller>) -> ListVersions {
        let (id, filter) = (self.list_cache.id, &self.catalog.filter);
        let tools = digest([(id, digest(filter.patterns()), self.policy.trusts_upstream_public_tools)]);
        ListVersions { tools, resources: id, prompts: id, caller: Some(caller.clone()) }
    }

    async fn report(&self, report: &mut Report, patience: Duration) {
        if !self.needs_a_caller {
            self.list_cache.report(&self.catalog.filter, report, patience).await;
        }
        // These come first, since a connection's status lists only so many.
        report.warnings.splice(..0, self.lock_warnings());
        if let Some(tools) = self.list_cache.last_tools().filter(|_| !self.needs_a_caller) {
            let fetch = || timeout(patience, self.list_cache.prompts(Freshness::Recent));
            let prompts = self.policy.rules.restricts_prompts().then(fetch);
            let prompts = OptionFuture::from(prompts).await.and_then(|fetched| fetched.ok()?);
            let trusts_marks = self.policy.trusts_upstream_public_tools;
            report.warnings.extend(self.policy.review(&Offered {
                tools: tools.keys().map(String::as_str).collect(),
                signature: &|name| Some(tools.get(name)?.signature.clone()),
                is_marked_public: &|name| {
                    trusts_marks && tools.get(name).is_some_and(|it| it.is_marked_public)
                },
                resources: None,
                has_prompts: prompts.is_some_and(|all| !all.is_empty()),
            }));
        }
    }

    async fn offer(&self, upstream: &Arc<Upstream>) -> Result<Lock, String> {
        let mcp = self.through(upstream);
        let offer = mcp.list_cache.offer(&self.catalog.filter).await;
        let mut lock = offer.map_err(|error| format!("the upstream's tools cannot be listed: {error}"))?;
        // The manifest's own instructions replace the upstream's.
        lock.instructions.take_if(|_| self.catalog.instructions.is_some());
        Ok(lock)
    }

    async fn close(&self) {
        self.list_cache.session.close().await;
        for (_, list_cache) in Vec::from_iter(&self.own_caches) {
            list_cache.session.close().await;
        }
        for session in self.kept.drain() {
            session.close().await;
        }
    }
}

fn endpoint(catalog: &Catalog, upstream: &Arc<Upstream>) -> Endpoint {
    let max_bytes = catalog.limits.response_bytes;
    Endpoint { upstream: upstream.clone(), headers: HeaderMap::new(), max_bytes }
}
