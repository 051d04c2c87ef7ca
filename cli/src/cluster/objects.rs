//! Lists McpConnections and McpGateways, and reads their status.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use kube::{Resource, api::ListParams, core::Request};
use outrigger_catalog::{gateway::Candidate, manifest::Connection};
use outrigger_crds::{McpConnection, McpGatewayStatus, Phase, PrefixHolder};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Cluster, ask, fixes::fix, page::Page, status_of};
use crate::inventory::{Entry, Notice};

const PAGE: u32 = 250;
/// How long a list is cached, since one console view asks for the same list several times.
const FRESH_FOR: Duration = Duration::from_secs(2);

pub struct Listed {
    pub entry: Arc<Entry>,
    pub candidate: Candidate,
    pub prefixes: Vec<PrefixHolder>,
}

type Listing = Arc<[Listed]>;

/// A cache of recent lists, by URL path.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<String, (Instant, Listing)>>);

impl Cluster {
    /// Lists objects as untyped JSON, so that one with a field from a newer release cannot fail the list.
    pub(super) async fn list<K: Resource<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
    ) -> Result<Listing, Notice> {
        let (path, mut listings) = (K::url_path(&(), namespace), self.listings.0.lock().await);
        listings.retain(|_, (at, _)| at.elapsed() < FRESH_FOR);
        if let Some((_, listing)) = listings.get(&path) {
            return Ok(listing.clone());
        }
        let (mut all, mut params) = (Vec::new(), ListParams::default().limit(PAGE));
        loop {
            let page = ask(&format!("list {}", K::plural(&())), namespace, self.page(&path, &params)).await?;
            all.extend(page.objects.iter().map(read));
            match page.next {
                Some(token) => params = params.continue_token(&token),
                None => return Ok(listings.entry(path).or_insert((Instant::now(), all.into())).1.clone()),
            }
        }
    }

    pub(super) async fn is_barred_from_listing(&self) -> bool {
        let (path, params) = (McpConnection::url_path(&(), None), ListParams::default().limit(1));
        let answer = tokio::time::timeout(super::TIMEOUT, self.page(&path, &params)).await;
        matches!(answer, Ok(Err(error)) if status_of(&error) == Some(403))
    }

    async fn page(&self, path: &str, params: &ListParams) -> kube::Result<Page> {
        let request = Request::new(path).list(params).map_err(kube::Error::BuildRequest)?;
        Page::read(&self.client.request_text(request).await?).map_err(kube::Error::SerdeError)
    }
}

fn read(object: &Value) -> Listed {
    let (manifest, metadata) = (Connection::read(object), &object["metadata"]);
    let McpGatewayStatus { common: status, membership, .. } =
        Deserialize::deserialize(&object["status"]).unwrap_or_default();
    let is_current = status.observed_generation == manifest.generation;
    let mut problems = Vec::new();
    if !is_current {
        let unseen = Notice::new("the operator has not reported on the newest spec");
        problems
            .push(unseen.with_fix("If this lasts, see that the operator runs and watches this namespace."));
    }
    // Skip duplicates: Ready repeats the first unmet condition, and NotObserved follows from any other.
    let unmet = status.conditions.iter().filter(|it| it.status != "True");
    for condition in unmet.filter(|it| it.reason != "NotObserved" || it.type_ == "Ready") {
        let notice = Notice {
            message: format!("{}: {}", condition.reason, condition.message),
            fix: fix(&condition.reason).map(String::from),
        };
        problems.extend((!problems.contains(&notice)).then_some(notice));
    }
    problems.extend(membership.members.iter().filter_map(Notice::of_member));
    let labels = Deserialize::deserialize(&metadata["labels"]).unwrap_or_default();
    let created =
        metadata["creationTimestamp"].as_str().and_then(|it| it.parse::<k8s_openapi::jiff::Timestamp>().ok());
    let candidate = Candidate::read(&manifest.namespace, &manifest.name, &object["spec"].to_string());
    let entry = Entry {
        phase: if is_current { status.phase } else { Phase::Pending },
        endpoint: status.endpoint,
        tools: status.tools,
        pods: Some(format!("{}/{}", status.pods.current, status.pods.total)),
        problems,
        warnings: status.warnings,
        revision: metadata["resourceVersion"].as_str().unwrap_or_default().into(),
        members: membership.members,
        ..Entry::new(manifest)
    };
    let candidate = Candidate { labels, created: created.map_or(0, |it| it.as_second()), ..candidate };
    Listed { entry: entry.into(), candidate, prefixes: membership.prefixes }
}
