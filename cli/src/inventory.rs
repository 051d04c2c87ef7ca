//! Lists the connections and gateways in a cluster or in files, and the tools that each offers.

mod callers;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use outrigger_catalog::{
    gateway::{ToolFilter, names},
    manifest::Connection,
    relay::listing::is_marked_public,
};
use outrigger_crds::{
    MemberState, MemberStatus, Phase, Protocol,
    handoff::Member,
    report::{Offered, Skipped},
};
use outrigger_formats::printable;
use outrigger_policy::{Kind, Policy, approval::Approvers};
use serde::Serialize;
use serde_json::Value;

pub use self::callers::{Principal, principals};

/// How many connections are asked for their tools at once.
pub const MAX_CONCURRENT_LISTINGS: usize = 16;

/// A source of connections and gateways: a cluster or local files.
#[async_trait]
pub trait Environment: Send + Sync {
    /// Lists the connections and gateways, with notices about anything that could not be read.
    async fn entries(&self) -> Result<(Vec<Arc<Entry>>, Vec<Notice>), Notice>;

    /// The gateway's members that have consented to it, by naming it in `access.clients`.
    async fn members(&self, gateway: &Entry) -> (Vec<(Member, Arc<Entry>)>, Vec<Notice>);

    /// The tools of a connection. It is not called for a gateway.
    async fn offered(&self, entry: &Entry) -> Result<Offered, Notice>;
}

/// Something that a person should know, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub phase: Phase,
    pub endpoint: Option<String>,
    pub tools: Option<usize>,
    /// The number of ready, up-to-date pods and the total, as in `2/2`.
    pub pods: Option<String>,
    pub problems: Vec<Notice>,
    pub warnings: Vec<String>,
    /// An opaque value that changes whenever the tools or grants may have changed.
    pub revision: String,
    #[serde(skip)]
    pub members: Vec<MemberStatus>,
    #[serde(skip)]
    pub manifest: Connection,
}

#[derive(Default)]
pub struct Tools {
    pub all: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    /// Why some tools may be missing from the list.
    pub notices: Vec<Notice>,
}

#[derive(Default)]
pub struct Tool {
    pub name: String,
    /// The tool's name without a gateway's prefix.
    pub own_name: String,
    pub definition: Value,
    /// Whether the tool's own `_meta` marks it as public.
    pub is_public: bool,
    /// For a gateway's tool, whether one of the member's access rules applies to it.
    pub has_member_rules: bool,
    /// For a gateway's tool, who may approve under each of the member's rules with `approval`.
    pub member_approvers: Vec<Approvers>,
    /// Whether it is `run_query`, which needs no grant of its own.
    pub is_query: bool,
}

impl Notice {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), fix: None }
    }

    /// What is wrong with a gateway's member, if anything is.
    pub fn of_member(MemberStatus { namespace, name, state, message, .. }: &MemberStatus) -> Option<Self> {
        let message = format!("the member {namespace}/{name} is {}: {}", state.as_str(), message.as_ref()?);
        let fix = match state {
            MemberState::Ready | MemberState::Connecting => return None,
            MemberState::Unreachable => "See the member's own status, and any NetworkPolicy between the two.",
            MemberState::Refused | MemberState::NoConsent => {
                "Name this gateway in the member's spec.access.clients."
            }
            MemberState::NotFound => "Create the connection, or correct spec.connections.",
            MemberState::Disabled => "Set the member's spec.enabled to true.",
            MemberState::PrefixTaken => "Give it another prefix in spec.connections.",
            MemberState::OverLimit => "Offer fewer tools, or raise the gateway's memory limit.",
        };
        Some(Self::new(message).with_fix(fix))
    }

    pub fn with_fix(self, fix: impl ToString) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }
}

impl std::fmt::Display for Notice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", printable(&self.message))?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {}", printable(fix)))
    }
}

impl std::error::Error for Notice {}

impl Entry {
    /// An entry with only a manifest, and no status.
    pub fn new(manifest: Connection) -> Self {
        let kind = if manifest.gateway.is_some() { "gateway" } else { "connection" };
        let (namespace, name) = (manifest.namespace.clone(), manifest.name.clone());
        Self { kind, namespace, name, manifest, ..Self::default() }
    }

    pub fn id(&self) -> String {
        self.manifest.id()
    }

    pub fn is_gateway(&self) -> bool {
        self.manifest.gateway.is_some()
    }

    /// The access policy. An invalid policy denies everyone, as it does in a sidecar.
    pub fn policy(&self) -> Policy {
        self.manifest.policy().unwrap_or_default()
    }

    pub async fn tools(&self, environment: &dyn Environment) -> Tools {
        let mut tools = match self.is_gateway() {
            true => self.members_tools(environment).await,
            false => self.own_tools(environment).await,
        };
        let query = || Tool { is_query: true, ..Tool::new(outrigger_query::definition()) };
        tools.all.extend((self.manifest.spec.query == Some(true)).then(query));
        tools
    }

    async fn members_tools(&self, environment: &dyn Environment) -> Tools {
        let (members, notices) = environment.members(self).await;
        let shares = members.into_iter().map(|(member, entry)| async move {
            entry.own_tools(environment).await.through(self, &member, &entry)
        });
        let mut shares = stream::iter(Vec::from_iter(shares)).buffered(MAX_CONCURRENT_LISTINGS);
        let mut tools = Tools { notices, ..Tools::default() };
        while let Some(share) = shares.next().await {
            tools.all.extend(share.all);
            tools.notices.extend(share.notices);
        }
        tools
    }

    /// Lists a connection's tools. If that fails, falls back to the manifest's tools and adds a notice.
    async fn own_tools(&self, environment: &dyn Environment) -> Tools {
        let (Offered { tools, skipped }, notices) = match environment.offered(self).await {
            Ok(offered) => (offered, Vec::new()),
            Err(Notice { message, fix }) => {
                let message = format!("some tools of {} may be missing: {message}", self.id());
                let by_hand = self.manifest.catalog().map(|it| it.offered()).unwrap_or_default();
                (by_hand, vec![Notice { message, fix }])
            }
        };
        let spec = &self.manifest.spec;
        let trusts_marks =
            spec.upstream.protocol == Protocol::Rest || spec.access.trust_upstream_public_tools;
        let tool = |it: Value| Tool { is_public: trusts_marks && is_marked_public(&it), ..Tool::new(it) };
        Tools { all: tools.into_iter().map(tool).collect(), skipped, notices }
    }
}

impl Tool {
    fn new(definition: Value) -> Self {
        let name = definition["name"].as_str().unwrap_or_default().to_owned();
        Self { own_name: name.clone(), name, definition, ..Self::default() }
    }
}

impl Tools {
    /// Keeps the member's tools that `gateway` offers, and renames them with the member's prefix.
    fn through(mut self, gateway: &Entry, member: &Member, entry: &Entry) -> Self {
        let (cap, filter) = (entry.policy().gateway(&gateway.id()), ToolFilter::new(member.tools.as_deref()));
        self.all
            .retain(|tool| filter.shows(&tool.name) && (tool.is_public || cap.may(Kind::Tool, &tool.name)));
        for tool in &mut self.all {
            tool.member_approvers = cap.approvers_of(&tool.name);
            tool.has_member_rules = cap.has_rules_for_tool(&tool.name);
            (tool.name, tool.is_public) = (names::name(&member.prefix, &tool.name), false);
            tool.definition["name"] = tool.name.clone().into();
        }
        self
    }
}
