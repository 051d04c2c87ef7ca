//! The sidecar's own cache of the upstream's lists, used to authorize, validate and label requests, and for
//! the counts in `/status`. A client's list requests always go to the upstream.

use std::{collections::HashSet, sync::Arc, time::Duration};

use outrigger_catalog::{
    mcp::{Era, McpRequest, code},
    relay::{
        Filter,
        listing::{Resources, Tool, Tools},
    },
};
use outrigger_crds::report::{Report, UpstreamHealth};
use serde_json::{Value, json};
use tokio::{task::coop::consume_budget, time::timeout};

use super::{
    Endpoint, Error, UpstreamSession,
    cached::{Cached, Freshness, Listed},
    responses::result_of,
};
use crate::{backend::List, upstream};

const MAX_ITEMS: usize = 20_000;
const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 16 << 20;
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

pub struct ListCache {
    pub id: u64,
    /// The upstream's endpoint, without any caller's headers.
    pub endpoint: Endpoint,
    pub session: UpstreamSession,
    tools: Cached<Tools>,
    prompts: Cached<HashSet<String>>,
    resources: Cached<Resources>,
}

impl ListCache {
    pub fn new(endpoint: Endpoint) -> Self {
        let (session, (tools, prompts, resources)) =
            (UpstreamSession::bare(Era::Modern, None), Default::default());
        Self { id: fastrand::u64(..), endpoint, session, tools, prompts, resources }
    }

    pub fn is_of(&self, endpoint: &Endpoint) -> bool {
        Arc::ptr_eq(&self.endpoint.upstream, &endpoint.upstream)
            && self.endpoint.max_bytes == endpoint.max_bytes
    }

    pub async fn tools(&self, freshness: Freshness) -> Listed<Tools> {
        let fetch = || async {
            let mut tools = Tools::new();
            let listed = self.list(List::Tools, |item| tools.extend(Tool::read(item))).await;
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

    pub fn last_tools(&self) -> Option<Arc<Tools>> {
        self.tools.last().list
    }

    pub async fn prompts(&self, freshness: Freshness) -> Option<Arc<HashSet<String>>> {
        let fetch = || async {
            let mut names = HashSet::new();
            let add = |item: &Value| names.extend(item["name"].as_str().map(String::from));
            self.list(List::Prompts, add).await.map(|()| names)
        };
        self.prompts.get(freshness, fetch).await.list
    }

    pub async fn resources(&self, freshness: Freshness) -> Option<Arc<Resources>> {
        let fetch = || async {
            let mut resources = Resources::default();
            for list in [List::Resources, List::Templates] {
                self.list(list, |item| resources.add(item)).await?;
            }
            Ok(resources)
        };
        self.resources.get(freshness, fetch).await.list
    }

    async fn list(&self, list: List, add: impl FnMut(&Value)) -> Result<(), String> {
        let upstream = &self.endpoint.upstream;
        let patience = FETCH_TIMEOUT.min(upstream.settings.timeout);
        let listed = timeout(patience, each_item(&self.session, &self.endpoint, list, add)).await;
        let listed = listed.unwrap_or(Err(upstream::Error::TimedOut(patience).into()));
        listed.map_err(|error| upstream.redactor().display(error))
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
    pub fn private_session(&self) -> UpstreamSession {
        UpstreamSession::bare(self.era(), self.session.last_handshake().filter(|it| !it.has_session()))
    }

    /// Adds the tools to `report`, using the cached list if a fetch takes longer than `patience`.
    pub async fn report(self: &Arc<Self>, filter: &Filter, report: &mut Report, patience: Duration) {
        let is_down = report.upstream.as_ref().is_some_and(|it| !it.reachable);
        let (list_cache, freshness) =
            (self.clone(), if is_down { Freshness::Newest } else { Freshness::Recent });
        timeout(patience, tokio::spawn(async move { list_cache.tools(freshness).await })).await.ok();
        let Listed { list, failure } = self.tools.last();
        match list {
            Some(tools) => {
                let is_whole = filter.lost_tool(|name| tools.contains_key(name)).is_none();
                let is_offered = |name: &&String| filter.shows(name) && (is_whole || filter.names(name));
                report.tools = tools.keys().filter(is_offered).count();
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

/// Fetches every page of a list, and calls `add` for each item.
pub async fn each_item(
    session: &UpstreamSession,
    endpoint: &Endpoint,
    list: List,
    mut add: impl FnMut(&Value),
) -> Result<(), Error> {
    let (method, field) = (list.method(), list.field());
    let (mut params, mut count, mut size) = (json!({}), 0, 0);
    for _ in 0..MAX_PAGES {
        let mut responses = session.send(endpoint, &McpRequest::new(method, params)).await?;
        let answer = responses.answer().await?;
        if answer["error"]["code"] == code::METHOD_NOT_FOUND {
            return Ok(());
        }
        let page = result_of(answer, method)?;
        let items = page[field].as_array().ok_or(Error::Garbled("a list has no items"))?;
        (count, size) = (count + items.len(), size + responses.messages.size);
        if count > MAX_ITEMS || size > MAX_LIST_BYTES {
            break;
        }
        for item in items {
            add(item);
            consume_budget().await;
        }
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return Ok(()),
        }
    }
    let limits = format!("{MAX_ITEMS} items, {MAX_PAGES} pages or {MAX_LIST_BYTES} bytes");
    Err(Error::TooLarge(format!("{method} has more than {limits}")))
}
