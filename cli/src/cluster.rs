//! The CLI's Kubernetes client. It uses the user's kubeconfig, and has only the user's RBAC permissions.

mod call;
mod fixes;
mod logs;
mod objects;
mod page;
mod pods;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use clap::Args;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use outrigger_catalog::gateway;
use outrigger_crds::{McpConnection, McpGateway, handoff::Member, report::Offered};
use outrigger_sidecar::Failure;
use outrigger_spec::names::is_object_name;

use self::objects::{Listed, Listings};
use crate::inventory::{Entry, Environment, Notice};

/// The timeout for one request to the API server.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
#[group(id = "cluster", multiple = true)]
pub struct Options {
    /// The namespace to look in
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig file to use [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

/// Where a command looks if it is given neither `-n` nor `-A`.
#[derive(PartialEq)]
pub enum DefaultScope {
    OwnNamespace,
    /// All namespaces, falling back to the context's namespace if the user may not list across them.
    Everywhere,
}

pub struct Cluster {
    /// The name of the kubeconfig context, or else the API server's URL.
    pub name: String,
    /// `None` means all namespaces.
    pub namespace: Option<String>,
    client: Client,
    narrowed: Option<Notice>,
    listings: Listings,
}

impl Options {
    pub async fn connect(&self, default: DefaultScope) -> Result<Cluster, Failure> {
        let (config, context) =
            self.config().await.map_err(|error| Failure::new(format!("no cluster to talk to: {error}")))?;
        if let Some(name) = self.namespace.as_ref().filter(|name| !is_object_name(name)) {
            return Err(Failure::new(format!("--namespace: {name:?} is not a Kubernetes name")));
        }
        let (own, name) =
            (config.default_namespace.clone(), context.unwrap_or_else(|| config.cluster_url.to_string()));
        let is_everywhere =
            self.all_namespaces || (default == DefaultScope::Everywhere && self.namespace.is_none());
        let namespace = (!is_everywhere).then(|| self.namespace.clone().unwrap_or(own.clone()));
        let client = config.try_into()?;
        let mut cluster = Cluster { name, namespace, client, narrowed: None, listings: Listings::default() };
        if is_everywhere && !self.all_namespaces && cluster.is_barred_from_listing().await {
            let message =
                format!("you may not list mcpconnections in all namespaces, so only {own} is shown");
            let fix = "Choose another namespace with -n, or ask for a ClusterRole that lists them.";
            (cluster.namespace, cluster.narrowed) = (Some(own), Some(Notice::new(message).with_fix(fix)));
        }
        Ok(cluster)
    }

    async fn config(&self) -> Result<(Config, Option<String>), Box<dyn std::error::Error>> {
        let file = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path)?,
            None => match Kubeconfig::read() {
                Err(error) if self.context.is_none() => {
                    return Ok((Config::incluster().map_err(|_| error)?, None));
                }
                read => read?,
            },
        };
        let context = self.context.clone().or(file.current_context.clone());
        let options = KubeConfigOptions { context: context.clone(), ..KubeConfigOptions::default() };
        Ok((Config::from_custom_kubeconfig(file, &options).await?, context))
    }
}

#[async_trait]
impl Environment for Cluster {
    async fn entries(&self) -> Result<(Vec<Arc<Entry>>, Vec<Notice>), Notice> {
        let namespace = self.namespace.as_deref();
        let both = tokio::join!(self.list::<McpGateway>(namespace), self.list::<McpConnection>(namespace));
        if let (Err(_), Err(notice)) = both {
            return Err(notice);
        }
        let (mut entries, mut notices) = (Vec::new(), Vec::from_iter(self.narrowed.clone()));
        for listed in [both.0, both.1] {
            match listed {
                Ok(listed) => entries.extend(listed.iter().map(|it| it.entry.clone())),
                Err(notice) => notices.push(notice),
            }
        }
        Ok((entries, notices))
    }

    async fn members(&self, entry: &Entry) -> (Vec<(Member, Arc<Entry>)>, Vec<Notice>) {
        let wanted = entry.manifest.gateway.as_ref().map_or(&[][..], |it| &it.connections);
        let (mut listings, mut notices) = (Vec::new(), Vec::new());
        let namespaces = wanted.iter().map(|it| it.namespace.as_deref().unwrap_or(&entry.namespace));
        for namespace in BTreeSet::from_iter(namespaces.map(|it| self.namespace.as_ref().map(|_| it))) {
            listings
                .extend(self.list::<McpConnection>(namespace).await.map_err(|notice| notices.push(notice)));
        }
        let all = Vec::from_iter(listings.iter().flat_map(|listing| listing.iter()));
        let gateways = self.list::<McpGateway>(self.namespace.as_deref()).await.unwrap_or_default();
        let held = gateways.iter().find(|it| it.entry.id() == entry.id()).map_or(&[][..], |it| &it.prefixes);
        let within = |namespace: &str| {
            Vec::from_iter(all.iter().map(|it| &it.candidate).filter(|it| it.namespace == namespace))
        };
        let members = gateway::select((&entry.namespace, &entry.name), wanted, within, held).members;
        let with_entry = |member: Member| {
            let is_it =
                |it: &&&Listed| (&it.entry.namespace, &it.entry.name) == (&member.namespace, &member.name);
            let entry = all.iter().find(is_it)?.entry.clone();
            Some((member, entry))
        };
        (members.into_iter().filter_map(with_entry).collect(), notices)
    }

    /// Lists tools from the spec if possible, which needs no more permissions. Otherwise asks a sidecar.
    async fn offered(&self, entry: &Entry) -> Result<Offered, Notice> {
        match entry.manifest.catalog().ok().filter(|it| it.importer.is_none() && !it.is_relayed()) {
            Some(catalog) => Ok(catalog.offered()),
            None => self.ask_for_tools(entry).await,
        }
    }
}

/// Awaits an API request, and turns a timeout or an error into a notice for the user. `right` is the RBAC
/// permission that the request needs, such as `list pods`.
async fn ask<T>(
    right: &str,
    namespace: Option<&str>,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, Notice> {
    let scope = namespace.map_or("all namespaces".into(), |name| format!("the namespace {name}"));
    let late = |_| {
        Notice::new(format!("cannot {right} in {scope}: the API server did not answer within {TIMEOUT:?}"))
    };
    tokio::time::timeout(TIMEOUT, request).await.map_err(late)?.map_err(|error| match status_of(&error) {
        Some(401) => Notice::new("the API server did not accept your credentials")
            .with_fix("Log in to the cluster again."),
        Some(403) => Notice::new(format!("you may not {right} in {scope}"))
            .with_fix(format!("Ask for a Role that allows `{right}`.")),
        Some(404) if right.contains("mcp") => {
            Notice::new(format!("cannot {right}: the cluster has no such kind"))
                .with_fix("Install or upgrade Outrigger's chart.")
        }
        _ => {
            let first: &dyn std::error::Error = &error;
            let root = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
            Notice::new(format!("cannot {right} in {scope}: {root}"))
        }
    })
}

fn status_of(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        kube::Error::UpgradeConnection(kube::client::UpgradeConnectionError::ProtocolSwitch(status)) => {
            Some(status.as_u16())
        }
        _ => None,
    }
}
