//! The McpGateway backend, which serves many member connections as one.
//!
//! A [`Monitor`] caches each member's lists, so list requests never wait for a member. A call is forwarded to
//! its member's endpoint, with a token from the [`Signer`] that names the caller.

mod accounts;
mod index;
mod link;
mod lists;
mod methods;
mod monitor;
mod relayed;
mod signer;
mod subscriptions;

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::join_all;
use outrigger_catalog::{
    Catalog,
    gateway::ToolFilter,
    mcp::{McpRequest, Need},
    relay::NotificationFilter,
};
use outrigger_crds::{
    Discovery, MemberState, MemberStatus,
    handoff::{self, Federation},
    report::{Report, UpstreamHealth},
};
use outrigger_people::People;
use outrigger_policy::{Caller, FieldNames, Offered, Policy};
use outrigger_spec::Mounts;
use tokio::time::timeout;

pub use self::signer::SigningKey;
use self::{index::Index, link::Link, methods::Method, monitor::Monitor, relayed::Relayed, signer::Signer};
use super::{Backend, BoxTarget, Context, List, ListVersions, digest, mcp, search::intercept};
use crate::upstream::Upstream;

/// Called when a member's lists have changed.
pub type OnChange = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone)]
pub struct Gateway {
    catalog: Arc<Catalog>,
    policy: Arc<Policy>,
    /// The members, keyed by prefix.
    members: Arc<BTreeMap<String, Member>>,
    left_out: Arc<[MemberStatus]>,
    /// Present with `discovery: search`.
    index: Option<Arc<Index>>,
    /// Present with `signIn`.
    pub people: Option<Arc<People>>,
    shared: Arc<Shared>,
}

/// State shared by all members' monitors. Replacing it on a reload restarts every monitor.
struct Shared {
    signer: Signer,
    /// The template for each member's upstream client.
    upstream: Arc<Upstream>,
    /// The total memory used by all members' lists.
    listed_bytes: Arc<AtomicUsize>,
    on_change: OnChange,
}

struct Member {
    spec: handoff::Member,
    filter: ToolFilter,
    monitor: Arc<Monitor>,
}

/// The inputs for building a gateway.
pub struct Setup<'a> {
    pub id: String,
    pub catalog: Arc<Catalog>,
    pub policy: Arc<Policy>,
    pub discovery: Discovery,
    pub federation: Federation,
    pub key: Option<SigningKey>,
    pub people: Option<Arc<People>>,
    pub upstream: &'a Arc<Upstream>,
    pub mounts: &'a Mounts,
    pub on_change: OnChange,
}

impl Gateway {
    /// Reuses the lists and connections of `before`, the gateway from the previous reload.
    pub fn new(setup: Setup<'_>, before: Option<Self>) -> Self {
        let Setup { id, catalog, policy, discovery, federation, key, people, upstream, mounts, on_change } =
            setup;
        let kept = before.as_ref().map(|it| it.shared.clone());
        let kept = kept.filter(|it| it.signer.has(key.as_ref()) && Arc::ptr_eq(&it.upstream, upstream));
        let shared = kept.unwrap_or_else(|| {
            let (signer, upstream) = (Signer::new(id, key), upstream.clone());
            Arc::new(Shared { signer, upstream, listed_bytes: Arc::default(), on_change })
        });
        let member = |spec: handoff::Member| {
            let known = before.as_ref().and_then(|it| it.members.get(&spec.prefix));
            let known = known.filter(|it| it.spec.id() == spec.id());
            let is_reusable = |it: &&Member| {
                it.spec.endpoint == spec.endpoint && Arc::ptr_eq(&it.monitor.link.shared, &shared)
            };
            let monitor = known.filter(is_reusable).map(|it| it.monitor.clone()).unwrap_or_else(|| {
                let offer = known.and_then(|it| it.monitor.offer());
                Monitor::start(Link::new(&spec, shared.clone(), mounts), offer)
            });
            (spec.prefix.clone(), Member { filter: ToolFilter::new(spec.tools.as_deref()), spec, monitor })
        };
        let members = Arc::new(federation.members.into_iter().map(member).collect());
        let index =
            (discovery == Discovery::Search).then(|| before.and_then(|it| it.index).unwrap_or_default());
        Self { catalog, policy, members, left_out: federation.left_out.into(), index, people, shared }
    }

    /// Whether a call of any member may wait for a person.
    pub fn asks_people(&self) -> bool {
        self.members.values().any(|member| member.monitor.offer().is_some_and(|offer| offer.asks_people))
    }

    /// Waits until each member has been tried once.
    pub async fn settled(&self) {
        join_all(self.members.values().map(|member| member.monitor.tried())).await;
    }
}

impl Member {
    fn endpoint_for(&self, context: Context<'_>) -> Result<mcp::Endpoint, mcp::Error> {
        self.monitor.link.for_caller(context, self.spec.gets_tokens)
    }

    fn status(&self) -> MemberStatus {
        let now = self.monitor.status();
        let tools = now.offer.iter().flat_map(|offer| offer[List::Tools].values());
        let tools = tools.filter(|tool| self.filter.shows(&tool.own_name)).count();
        MemberStatus { tools, message: now.failure, ..self.spec.status(now.state) }
    }
}

#[async_trait]
impl Backend for Gateway {
    async fn resolve<'a>(&'a self, request: &mut McpRequest, context: Context<'_>) -> Option<BoxTarget<'a>> {
        if let Some(search) = self.search_for(request).await
            && let Some(own) = intercept(&search, request, context)
        {
            return Some(own);
        }
        Some(match request.need().ok()? {
            Need::One(kind, name) => Box::new(Relayed::find(self, kind, name, context.caller)?),
            Need::Nothing => Box::new(Method(self)),
            Need::Everything => return None,
        })
    }

    async fn watch(&self, filter: &NotificationFilter, context: Context<'_>) -> String {
        self.follow_subscriptions(filter, context).await
    }

    fn source(&self) -> u64 {
        digest(self.members.values().map(|member| (member.monitor.id, member.spec.gets_tokens)))
    }

    async fn list_versions(&self, caller: &Arc<Caller>) -> ListVersions {
        self.versions(caller).await
    }

    fn masked_by_members(&self) -> FieldNames {
        let of =
            |member: &Member| member.monitor.offer().map_or_else(FieldNames::all, |it| it.masked.clone());
        Vec::from_iter(self.members.values().map(of)).iter().flat_map(FieldNames::iter).collect()
    }

    async fn health(&self, _: &Arc<Upstream>) -> Option<UpstreamHealth> {
        None
    }

    async fn report(&self, report: &mut Report, patience: Duration) {
        timeout(patience, self.settled()).await.ok();
        report.warnings.extend(self.account_warnings());
        report.members =
            self.members.values().map(Member::status).chain(self.left_out.iter().cloned()).collect();
        report.tools = report.members.iter().map(|member| member.tools).sum();
        let offers = Vec::from_iter(self.members.values().filter_map(|member| member.monitor.status().offer));
        report.resources =
            offers.iter().map(|offer| offer[List::Resources].len() + offer[List::Templates].len()).sum();
        let offers_nothing =
            report.tools + report.resources == 0 && offers.iter().all(|it| it[List::Prompts].is_empty());

        let trouble = |it: &MemberStatus| match &it.message {
            Some(why) => Some(format!("member {}/{} is {}: {why}", it.namespace, it.name, it.state)),
            None if it.state == MemberState::Ready && it.tools == 0 => Some(format!(
                "member {}/{} offers no tools; see what it grants this gateway",
                it.namespace, it.name
            )),
            None => None,
        };
        let troubles = Vec::from_iter(report.members.iter().filter_map(trouble));
        let has = |state| report.members.iter().any(|member| member.state == state);
        let reachable = has(MemberState::Ready) && !offers_nothing;
        if !reachable && has(MemberState::Connecting) {
            report.waiting = Some("no member has listed its tools yet".into());
            return;
        }
        let message = match troubles.first() {
            _ if reachable => "members answer".into(),
            Some(first) => format!("no member that answers offers anything: {first}"),
            None => "spec.connections names or selects no connection".into(),
        };
        report.upstream = Some(UpstreamHealth { reachable, message });
        report.warnings.extend(troubles);
        report.warnings.extend(self.members.values().filter_map(|member| member.spec.warning()));
        let tools = self.items(List::Tools, |_| true);
        let by_name = BTreeMap::from_iter(tools.iter().map(|tool| (tool.name.as_str(), tool)));
        report.warnings.extend(self.policy.review(&Offered {
            tools: by_name.keys().copied().collect(),
            signature: &|name| Some(by_name.get(name)?.signature()),
            is_marked_public: &|_| false,
            resources: None,
            has_prompts: offers.iter().any(|offer| !offer[List::Prompts].is_empty()),
        }));
    }
}
