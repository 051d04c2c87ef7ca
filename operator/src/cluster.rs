//! The operator's I/O: watches and requests to the API server, and requests to sidecars.

mod autoscalers;
mod client;
mod issuer;
mod lease;
mod objects;
mod pods;
mod probe;

use std::fmt::Debug;

use futures::{Stream, StreamExt};
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Resource,
    core::Status,
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;
use tracing::warn;

pub use self::{
    autoscalers::Autoscalers,
    client::connect,
    issuer::Issuer,
    lease::Lease,
    objects::{Head, Kind, Objects, View, Write},
    pods::{PodRequests, Pods, Refusal},
    probe::{Prober, answering},
};
use crate::connection::{ResourceKind, Stored};

/// Lists are paginated, so that only one page is in memory at a time.
const PAGE_SIZE: u32 = 100;
/// Connections are listed in smaller pages, because a single connection can take megabytes.
pub const CONNECTIONS_PAGE_SIZE: u32 = 5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the object changed since it was read")]
    Stale,
    #[error("the namespace is being deleted")]
    NamespaceEnding,
    #[error("the namespace was removed before its contents; create it again, then delete it")]
    NamespaceGone,
    #[error("the API server refused: {0}")]
    Refused(String),
    #[error("request failed: {0}")]
    Request(#[source] kube::Error),
    #[error("unexpected JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the reconcile timed out")]
    Timeout(#[from] tokio::time::error::Elapsed),
    #[error("the check of the spec failed: {0}")]
    Check(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if has_cause(&status, "NamespaceTerminating") => Self::NamespaceEnding,
            kube::Error::Api(status) if lacks_namespace(&status) => Self::NamespaceGone,
            kube::Error::Api(status) if matches!(status.code, 404 | 409) => Self::Stale,
            // An admission webhook that is down causes a 500, and an admission policy may deny with 401.
            kube::Error::Api(status) if matches!(status.code, 400 | 401 | 403 | 413 | 422 | 500) => {
                Self::Refused(status.message)
            }
            other => Self::Request(other),
        }
    }
}

fn has_cause(status: &Status, reason: &str) -> bool {
    status.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == reason)
}

/// Whether the namespace is gone. Retrying this 404 is futile: the object stays listed but rejects writes.
fn lacks_namespace(status: &Status) -> bool {
    status.code == 404 && status.details.as_ref().is_some_and(|details| details.kind == "namespaces")
}

/// The part of the cluster that a controller watches: one namespace, or all namespaces.
#[derive(Clone)]
pub struct Scope {
    pub client: Client,
    namespace: Option<String>,
}

impl Scope {
    pub fn each(client: &Client, mut namespaces: Vec<String>) -> Vec<Self> {
        namespaces.sort();
        namespaces.dedup();
        let scope = |namespace| Self { client: client.clone(), namespace };
        if namespaces.is_empty() {
            return vec![scope(None)];
        }
        namespaces.into_iter().map(Some).map(scope).collect()
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        match &self.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }

    pub fn stored(&self, kind: ResourceKind) -> Api<Stored> {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &kind),
            None => Api::all_with(self.client.clone(), &kind),
        }
    }
}

/// Starts a watch that retries with backoff after errors, such as a restart of the API server.
pub fn watch<K>(api: Api<K>, config: watcher::Config) -> impl Stream<Item = watcher::Event<K>> + Send
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let (page_size, path) =
        (config.page_size.map_or(PAGE_SIZE, |size| size.min(PAGE_SIZE)), api.resource_url().to_owned());
    watcher(api, config.page_size(page_size)).default_backoff().filter_map(move |event| {
        std::future::ready(event.inspect_err(|error| warn!(path, %error, "watch failed; retrying")).ok())
    })
}
