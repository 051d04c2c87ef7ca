//! The sidecar's own cache of the upstream's lists, used to authorize, validate and label requests, and for
//! the counts in `/status`. A client's list requests always go to the upstream.

use std::{collections::HashSet, sync::Arc, time::Duration};

use outrigger_catalog::{
    Catalog,
    mcp::Era,
    relay::{
        Filter,
        listing::{Resources, Tools},
        locking,
    },
};
use outrigger_crds::report::{Report, UpstreamHealth};
use outrigger_lock::{Lock, fingerprints};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use super::{
    Endpoint, Error, UpstreamSession,
    cached::{Cached, Freshness, Listed},
    list_warnings::ListWarnings,
    pages::each_item,
    surveyor::Surveyor,
};
use crate::backend::List;

pub struct ListCache {
    pub id: u64,
    /// The upstream's endpoint, without any caller's headers.
    pub endpoint: Endpoint,
    pub session: UpstreamSession,
    pub warnings: ListWarnings,
    pub surveyor: Surveyor,
    tools: Cached<Tools>,
    prompts: Cached<HashSet<String>>,
    resources: Cached<Resources>,
}

impl ListCache {
    pub fn new(endpoint: Endpoint, catalog: &Catalog) -> Self {
        let (session, (warnings, tools, prompts, resources)) =
            (UpstreamSession::bare(&Value::Null, Era::Modern, None), Default::default());
        let surveyor = Surveyor::new(catalog);
        Self { id: fastrand::u64(..), endpoint, session, warnings, surveyor, tools, prompts, resources }
    }

    pub fn is_of(&self, endpoint: &Endpoint) -> bool {
        Arc::ptr_eq(&self.endpoint.upstream, &endpoint.upstream)
            && self.endpoint.max_bytes == endpoint.max_bytes
    }

    pub async fn tools(&self, freshness: Freshness) -> Listed<Tools> {
        let fetch = || async {
            let (mut tools, mut survey) = (Tools::new(), self.surveyor.begin());
            let listed =
                self.list(List::Tools, |item| tools.extend(self.surveyor.read(item, &mut survey))).await;
            if listed.is_ok() {
                self.surveyor.end(survey);
            }
            let failure = listed.err().map(|why| format!("the upstream's tools cannot be listed: {why}"));
            if let Some(new) =
                failure.as_deref().filter(|it| self.tools.last().failure.as_deref() != Some(it))
            {
                tracing::warn!("{new}");
            }
            failure.map_or(Ok(tools), Err)
        };
        self.tools.get(freshness, fetch).await
    }

    /// What the upstream offers now through `filter`, as a lock. A part of a list is of no use for that.
    pub async fn offer(&self, filter: &Filter) -> Result<Lock, Error> {
        let mut lock = Lock::default();
        let add = |item: &Value| {
            let shown = locking::entry(item).filter(|(name, _)| filter.shows(name));
            shown.inspect(|(name, entry)| lock.insert(name, entry));
        };
        each_item(&self.session, &self.endpoint, List::Tools, add).await?;
        let handshake = self.session.handshake(&self.endpoint).await?;
        lock.instructions = handshake.description["instructions"].as_str().map(String::from);
        Ok(lock)
    }

    pub fn last_tools(&self) -> Option<Arc<Tools>> {
        self.tools.last().list
    }

    pub async fn prompts(&self, freshness: Freshness) -> Option<Arc<HashSet<String>>> {
        let fetch = || async {
            let mut names = HashSet::new();
            let add = |item: &Value| names.extend(item["name"].as_str().map(String::from));
            self.list(List::Prompts, add).await.map(|_| names)
        };
        self.prompts.get(freshness, fetch).await.list
    }

    pub async fn resources(&self, freshness: Freshness) -> Option<Arc<Resources>> {
        let fetch = || async {
            let resources = Mutex::new(Resources::default());
            let read = |list| self.list(list, |item| resources.lock().add(item));
            let is_whole = match tokio::join!(read(List::Resources), read(List::Templates)) {
                (Err(why), Err(_)) => return Err(why),
                both => both == (Ok(true), Ok(true)),
            };
            let mut resources = resources.into_inner();
            resources.is_partial = !is_whole;
            Ok(resources)
        };
        self.resources.get(freshness, fetch).await.list
    }

    /// Reads a list, and returns whether it is whole. What was read of a list that never ends is still of use.
    async fn list(&self, list: List, add: impl FnMut(&Value)) -> Result<bool, String> {
        let Err(error) = each_item(&self.session, &self.endpoint, list, add).await else {
            self.warnings.clear(list);
            return Ok(true);
        };
        let (is_endless, why) =
            (matches!(error, Error::Endless(_)), self.endpoint.upstream.redactor().display(error));
        // Without its tools the upstream counts as unreachable, which says more than a warning.
        if is_endless || list != List::Tools {
            self.warnings.set(list, &why);
        }
        if is_endless { Ok(false) } else { Err(why) }
    }

    /// Reads the lists that have a warning again, so that the warning ends with its cause.
    async fn recheck(self: Arc<Self>) {
        if self.warnings.has(List::Prompts) {
            self.prompts(Freshness::Recent).await;
        }
        if self.warnings.has(List::Resources) || self.warnings.has(List::Templates) {
            self.resources(Freshness::Recent).await;
        }
    }

    /// Invalidates a cached list if a notification on its way to a client says that the list changed.
    pub fn note(&self, notification: &Value) {
        match notification["method"].as_str() {
            Some("notifications/tools/list_changed") => self.tools.changed(),
            Some("notifications/prompts/list_changed") => self.prompts.changed(),
            Some("notifications/resources/list_changed") => self.resources.changed(),
            _ => {}
        }
    }

    /// Invalidates a cached list that disagrees with one sent to a client, which may use any item next.
    pub fn compare(&self, method: &str, result: &Value) {
        let items = |list: List| result[list.field()].as_array().into_iter().flatten();
        let text = |item: &Value, field: &str| item[field].as_str().unwrap_or_default().to_owned();
        if method == List::Tools.method()
            && let Some(known) = self.tools.last().list
            && !items(List::Tools)
                .all(|it| known.get(&text(it, "name")).is_some_and(|tool| tool.agrees_with(it)))
        {
            self.tools.changed();
        }
        if method == List::Resources.method()
            && let Some(known) = self.resources.last().list
            && !items(List::Resources).all(|it| known.find(&text(it, "uri")).is_some())
        {
            self.resources.changed();
        }
    }

    /// The upstream's protocol era, assumed to be modern until a handshake shows otherwise.
    pub fn era(&self) -> Era {
        self.session.last_handshake().map_or(Era::Modern, |handshake| handshake.era)
    }

    pub fn is_sessionless(&self) -> bool {
        self.session.last_handshake().is_some_and(|handshake| !handshake.has_session())
    }

    /// A separate session for one client. It reuses the cache's own handshake if that is stateless.
    pub fn private_session(&self, hello: &Value) -> UpstreamSession {
        UpstreamSession::bare(hello, self.era(), self.session.last_handshake().filter(|it| !it.has_session()))
    }

    /// Adds the tools to `report`, using the cached list if a fetch takes longer than `patience`.
    pub async fn report(self: &Arc<Self>, filter: &Filter, report: &mut Report, patience: Duration) {
        let is_down = report.upstream.as_ref().is_some_and(|it| !it.reachable);
        let (list_cache, freshness) =
            (self.clone(), if is_down { Freshness::Newest } else { Freshness::Recent });
        timeout(patience, tokio::spawn(async move { list_cache.tools(freshness).await })).await.ok();
        report.warnings.extend(self.warnings.all());
        tokio::spawn(self.clone().recheck());
        let Listed { list, failure } = self.tools.last();
        match list {
            Some(tools) => {
                let is_whole = filter.lost_tool(|name| tools.contains_key(name)).is_none();
                let is_offered = |name: &&String| filter.shows(name) && (is_whole || filter.names(name));
                report.tools =
                    tools.iter().filter(|(name, tool)| !tool.is_withheld && is_offered(name)).count();
                report.fingerprints =
                    self.surveyor.last().map(|it| fingerprints::for_report(it.fingerprints()));
                report.warnings.extend(filter.warnings(&tools));
            }
            None => {
                let why = failure.as_deref().unwrap_or("the upstream has yet to list its tools");
                report.waiting = Some(why.to_owned());
            }
        }
        if let Some(message) = failure {
            report.upstream = Some(UpstreamHealth { reachable: false, message: message.to_string() });
        }
    }
}
