//! A catalog, ready to be called.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
};

use outrigger_catalog::{Catalog, access::Caller, resource::Resource, tool::Tool};

use crate::{call::Cache, upstream::Upstream};

pub struct Offer {
    pub catalog: Arc<Catalog>,
    pub upstream: Arc<Upstream>,
    /// It belongs to the offer, so that a reload empties it.
    pub cache: Cache,
    pub needs_sessions: bool,
    pub audits_arguments: bool,
    /// The listed tools as the protocol has them, once they have been asked for.
    pub definitions: OnceLock<Vec<rmcp::model::Tool>>,
    tool_digests: OnceLock<Vec<u64>>,
}

/// Differs when what a caller sees in a list does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ListDigests {
    pub tools: u64,
    pub resources: u64,
}

impl Offer {
    pub fn new(
        connection: &outrigger_catalog::manifest::Connection,
        catalog: Arc<Catalog>,
        upstream: Arc<Upstream>,
    ) -> Self {
        Self {
            catalog,
            upstream,
            cache: Cache::default(),
            needs_sessions: connection.needs_sessions(),
            audits_arguments: connection.spec.audit.arguments,
            definitions: OnceLock::new(),
            tool_digests: OnceLock::new(),
        }
    }

    /// The tools that `caller` is shown, each with its place among all of them.
    pub fn tools_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = (usize, &'a Arc<Tool>)> {
        self.catalog.listed().enumerate().filter(|(_, tool)| self.catalog.shows(tool, caller))
    }

    pub fn resources_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.catalog.resources.iter().filter(|resource| resource.is_granted(caller, &resource.uri))
    }

    pub fn list_digests(&self, caller: &Caller) -> ListDigests {
        let definitions = || self.catalog.listed().map(|tool| digest([tool.definition()])).collect();
        let tools = self.tool_digests.get_or_init(definitions);
        let resources = self.resources_for(caller);
        ListDigests {
            tools: digest(self.tools_for(caller).map(|(place, _)| tools[place])),
            resources: digest(
                resources.map(|it| (&it.name, &it.uri, &it.title, &it.description, &it.mime_type)),
            ),
        }
    }
}

pub fn digest(items: impl IntoIterator<Item = impl Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    items.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
