//! Merges the members' lists, and filters them by the caller's grants.

use std::sync::Arc;

use outrigger_catalog::gateway::Item;
use outrigger_policy::{Caller, Kind};
use outrigger_rest::Tool;
use serde_json::value::{RawValue, to_raw_value};

use super::Gateway;
use crate::backend::{List, ListVersions, Output, digest, page};

impl Gateway {
    pub(super) fn items(&self, list: List, is_wanted: impl Fn(&Item) -> bool) -> Vec<Arc<Item>> {
        let mut all = Vec::new();
        for (member, offer) in self.members.values().filter_map(|it| Some((it, it.monitor.offer()?))) {
            let items = match list {
                List::Tools => &offer.tools,
                List::Prompts => &offer.prompts,
                List::Resources => &offer.resources,
                List::Templates => &offer.templates,
            };
            let shown =
                items.values().filter(|item| list != List::Tools || member.filter.shows(&item.own_name));
            all.extend(shown.filter(|item| is_wanted(item)).cloned());
        }
        all
    }

    fn granted(&self, list: List, caller: &Caller) -> Vec<Arc<Item>> {
        self.items(list, |item| match list {
            List::Tools => caller.may(Kind::Tool, &item.name),
            List::Prompts => caller.may(Kind::Prompt, &item.name),
            List::Resources | List::Templates => caller.may_read(&item.key, [item.name.as_str()]),
        })
    }

    /// The search tools, which are listed in place of the members' tools.
    async fn fronts(&self, caller: &Caller) -> Option<Vec<(String, Arc<RawValue>)>> {
        let search = self.search().await?;
        let useful = search.fronts.iter().filter(|front| search.is_useful(front, caller));
        let text = |tool: &Tool| to_raw_value(&tool.definition()).unwrap_or_default().into();
        Some(useful.map(|it| (it.name.clone(), text(it))).collect())
    }

    pub(super) async fn list(&self, list: List, caller: &Caller, cursor: Option<&str>) -> Output {
        if list == List::Tools
            && let Some(fronts) = self.fronts(caller).await
        {
            return page(list, fronts.iter().map(|(name, text)| (name.as_str(), text)), cursor);
        }
        let items = self.granted(list, caller);
        page(list, items.iter().map(|item| (item.key.as_str(), &item.text)), cursor)
    }

    pub(super) async fn versions(&self, caller: &Caller) -> ListVersions {
        let of = |list| digest(self.granted(list, caller).iter().map(|item| item.digest));
        let resources = digest([of(List::Resources), of(List::Templates)]);
        let tools = match self.fronts(caller).await {
            Some(fronts) => digest(fronts.iter().map(|(_, text)| text.get())),
            None => of(List::Tools),
        };
        ListVersions { tools, resources, prompts: of(List::Prompts), caller: None }
    }
}
