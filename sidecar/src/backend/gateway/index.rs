//! The search index over all members' tools, rebuilt lazily after a change.

use std::sync::Arc;

use outrigger_catalog::{
    gateway::{Item, names},
    mcp::McpRequest,
    search::{self, Search},
};
use outrigger_crds::UnknownArguments;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use super::Gateway;
use crate::backend::{List, digest};

type Built = Arc<Search<Arc<Item>>>;

#[derive(Default)]
pub struct Index {
    /// The latest index, with the version of the lists that it was built from.
    last: Mutex<Option<(u64, Built)>>,
    building: Arc<tokio::sync::Mutex<()>>,
}

impl Gateway {
    /// The search index, if `request` calls one of the search tools.
    pub(super) async fn search_for(&self, request: &McpRequest) -> Option<Built> {
        let front =
            request.name().filter(|name| request.method() == "tools/call" && search::NAMES.contains(name))?;
        let last = self.index.as_ref()?.last.lock().clone();
        // A call of a tool that has not changed need not wait for other members' changes to be indexed.
        let is_unchanged = |search: &Built| {
            let name =
                request.params()["arguments"]["name"].as_str().filter(|_| search::takes_a_name(front))?;
            let member = self.members.get(names::prefix_of(name)?)?;
            let offer = member.monitor.offer()?;
            let now = offer[List::Tools].get(name).filter(|tool| member.filter.shows(&tool.own_name))?;
            Some(search.get(name)?.digest == now.digest)
        };
        match last.filter(|(_, search)| is_unchanged(search) == Some(true) && front != search::DESCRIBE) {
            Some((_, search)) => Some(search),
            None => self.search().await,
        }
    }

    /// The up-to-date search index, or `None` unless `discovery` is `search`.
    pub(super) async fn search(&self) -> Option<Built> {
        let index = self.index.clone()?;
        let versions = self
            .members
            .values()
            .map(|it| (it.monitor.offer().map(|offer| offer[List::Tools].digest), &it.spec.tools));
        let is_terse = self.catalog.has_query();
        let version = digest([(digest(versions), is_terse)]);
        let current =
            || index.last.lock().clone().filter(|(built_from, _)| *built_from == version).map(|(_, it)| it);
        if let Some(search) = current() {
            return Some(search);
        }
        let turn = index.building.clone().lock_owned().await;
        if let Some(search) = current() {
            return Some(search);
        }
        let tools = self.items(List::Tools, |tool| !tool.is_hidden_from_model);
        // The build holds the lock and stores its result even if the request is cancelled.
        let build = move || {
            let entries = tools.iter().map(|tool| (names::prefix_of(&tool.name), tool.clone(), tool.entry()));
            let search = Arc::new(Search::new(entries, UnknownArguments::default()).terse(is_terse));
            *index.last.lock() = Some((version, search.clone()));
            drop(turn);
            search
        };
        spawn_blocking(build).await.ok()
    }
}
