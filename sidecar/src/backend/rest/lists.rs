//! The tool and resource lists, filtered by the caller's grants.

use std::sync::Arc;

use outrigger_catalog::gateway::definition_for_gateways;
use outrigger_policy::Caller;
use outrigger_rest::{Resource, Tool};
use serde::de::DeserializeOwned;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use tokio::{sync::OnceCell, task::coop::consume_budget};

use super::Rest;
use crate::backend::{List, ListVersions, Output, digest, page};

/// The listed tools as JSON text, serialized once, on first use.
#[derive(Default)]
pub struct Definitions {
    for_clients: OnceCell<Vec<Definition>>,
    /// A gateway also gets the tools hidden behind search, so that its own grants and search cover each.
    for_gateways: OnceCell<Vec<Definition>>,
}

struct Definition {
    tool: Arc<Tool>,
    text: Arc<RawValue>,
    digest: u64,
}

async fn write(tools: Vec<&Arc<Tool>>, define: fn(&Tool) -> Value) -> Vec<Definition> {
    let mut all = Vec::new();
    for tool in tools {
        let text: Arc<RawValue> = to_raw_value(&define(tool)).unwrap_or_default().into();
        all.push(Definition { tool: tool.clone(), digest: digest([text.get()]), text });
        // A large API takes a while to serialize, so yield to other calls.
        consume_budget().await;
    }
    all
}

impl Rest {
    async fn tools_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Definition> {
        let (catalog, Definitions { for_clients, for_gateways }) = (&self.catalog, &self.definitions);
        let all = match caller.gateway() {
            None => for_clients.get_or_init(|| write(catalog.listed().collect(), Tool::definition)).await,
            Some(_) => {
                let write_all = || write(catalog.tools.values().collect(), definition_for_gateways);
                for_gateways.get_or_init(write_all).await
            }
        };
        all.iter().filter(|it| catalog.shows(&it.tool, caller))
    }

    fn resources_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.catalog.resources.iter().filter(|resource| resource.is_granted(caller, &resource.uri))
    }

    pub(super) async fn list_tools(&self, caller: &Caller, cursor: Option<&str>) -> Output {
        page(List::Tools, self.tools_for(caller).await.map(|it| (it.tool.name.as_str(), &it.text)), cursor)
    }

    pub(super) fn list_resources<T: DeserializeOwned>(&self, caller: &Caller, templates: bool) -> Vec<T> {
        let listed = self.resources_for(caller).filter(|resource| resource.is_template() == templates);
        let definitions = listed.map(|resource| {
            json!({
                "name": resource.name,
                "title": resource.title,
                "description": resource.description,
                "mimeType": resource.mime_type,
                if templates { "uriTemplate" } else { "uri" }: resource.uri,
            })
        });
        definitions.flat_map(serde_json::from_value).collect()
    }

    pub(super) async fn versions(&self, caller: &Caller) -> ListVersions {
        let tools = digest(self.tools_for(caller).await.map(|it| it.digest));
        let resources = self.resources_for(caller);
        let resources = resources.map(|it| (&it.name, &it.uri, &it.title, &it.description, &it.mime_type));
        ListVersions { tools, resources: digest(resources), prompts: 0, caller: None }
    }
}
