//! All that one connection offers.

use std::{collections::HashSet, sync::Arc};

use indexmap::IndexMap;
use outrigger_crds::{self as crds, Discovery, Protocol, report};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    access::{Caller, Kind, marks_public},
    import::Importer,
    limits::Limits,
    openapi,
    problem::{Field, Problem},
    relay::Filter,
    resource::Resource,
    search::{self, Resolved, Search},
    tool::{Source, Tool},
    upstream::{Upstream, http_url},
};

const MAX_TOOLS: usize = 5000;
const MAX_RESOURCES: usize = 1000;

#[derive(Clone)]
pub struct Catalog {
    pub instructions: Option<String>,
    pub external_url: Option<Url>,
    pub upstream: Upstream,
    pub limits: Limits,
    pub tools: IndexMap<String, Arc<Tool>>,
    pub resources: Vec<Arc<Resource>>,
    /// Which tools of an MCP upstream are offered.
    pub filter: Filter,
    pub importer: Option<Arc<Importer>>,
    /// Absent until the OpenAPI document has been read.
    pub import: Option<report::Import>,
    pub warnings: Vec<Problem>,
    search: Option<Arc<Search>>,
}

impl Catalog {
    pub(crate) fn compile(spec: &crds::McpConnectionSpec, at: &Field<'_>) -> Option<Self> {
        check_parts_agree(spec, at);
        let upstream = Upstream::compile(&spec.upstream, &at.field("upstream"))?;
        let importer =
            spec.openapi.as_ref().and_then(|spec| Importer::compile(spec, &upstream, &at.field("openapi")));
        Some(Self {
            instructions: spec.instructions.clone(),
            external_url: spec
                .external_url
                .as_deref()
                .and_then(|url| at.field("externalUrl").check(http_url(url))),
            limits: Limits::compile(&spec.limits, &at.field("limits")),
            tools: tools(&spec.tools, &upstream, at),
            resources: resources(&spec.resources, &upstream, at),
            filter: spec.mcp.as_ref().map(|mcp| Filter::compile(mcp, &at.field("mcp"))).unwrap_or_default(),
            importer: importer.map(Arc::new),
            upstream,
            import: None,
            warnings: Vec::new(),
            search: None,
        })
    }

    /// Whether the upstream speaks MCP itself, and so has the tools.
    pub fn is_relayed(&self) -> bool {
        self.upstream.protocol == Protocol::Mcp
    }

    /// This catalog, with the tools of `document` in place of any that were imported before.
    pub fn with_document(&self, document: &[u8]) -> Result<Self, openapi::Error> {
        let mut catalog = self.clone();
        if let Some(importer) = &self.importer {
            catalog.tools.retain(|_, tool| tool.source == Source::Manifest);
            let imported = importer.import(document, &self.upstream, &mut catalog.tools, MAX_TOOLS)?;
            (catalog.import, catalog.warnings) = (Some(imported.report), imported.warnings);
            catalog.search = importer.by_search.then(|| Search::new(&catalog.tools, &self.upstream).into());
        }
        Ok(catalog)
    }

    /// The tools that can appear in a list. With discovery by search, its tools replace the imported ones.
    pub fn listed(&self) -> impl Iterator<Item = &Arc<Tool>> {
        let direct =
            self.tools.values().filter(|tool| self.search.is_none() || tool.source == Source::Manifest);
        direct.chain(self.search.iter().flat_map(|search| &search.fronts))
    }

    /// Whether `tool`, one of those that are [`listed`](Self::listed), is shown to `caller`.
    pub fn shows(&self, tool: &Tool, caller: &Caller) -> bool {
        match self.search_behind(&tool.name) {
            Some(search) => search.is_useful(tool, caller),
            None => caller.may(Kind::Tool, &tool.name),
        }
    }

    /// Any tool that can be called, listed or not.
    pub fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name).or_else(|| self.search.as_ref()?.front(name))
    }

    /// The tools of a search need no grant of their own, only something to lead to.
    pub fn grants(&self, name: &str, caller: &Caller) -> bool {
        match self.search_behind(name) {
            Some(_) => self.tools.keys().any(|name| caller.may(Kind::Tool, name)),
            None => caller.may(Kind::Tool, name),
        }
    }

    /// Whether a call of `name` is about another tool, which its `name` argument gives.
    pub fn takes_a_name(&self, name: &str) -> bool {
        self.search.is_some() && Search::takes_a_name(name)
    }

    /// What a granted call of `tool` comes down to. `given` becomes the arguments of the resolved call.
    pub fn resolve<'c>(
        &'c self,
        tool: &'c Arc<Tool>,
        caller: &Caller,
        given: &mut Map<String, Value>,
    ) -> Resolved<'c> {
        match self.search_behind(&tool.name) {
            Some(search) => search.resolve(caller, tool, given),
            None => Resolved::Call(tool),
        }
    }

    fn search_behind(&self, name: &str) -> Option<&Search> {
        self.search.as_deref().filter(|search| search.front(name).is_some())
    }

    /// The tools that `meta` makes public. That is access, so a mark that `newest` has dropped is
    /// gone even while this older catalog is served.
    pub fn marked_public<'a>(&'a self, newest: &crds::McpConnectionSpec) -> Vec<&'a str> {
        let by_hand = newest.tools.iter().filter(|tool| tool.meta.as_ref().is_some_and(marks_public));
        let by_hand: HashSet<&str> = by_hand.map(|tool| tool.name.as_str()).collect();
        let importers = self.importer.as_ref().zip(newest.openapi.as_ref());
        let keeps_overrides = importers.is_some_and(|(importer, newest)| importer.keeps_public_marks(newest));
        let is_still_marked = |tool: &Tool| match tool.source {
            Source::Manifest => by_hand.contains(tool.name.as_str()),
            Source::Imported => keeps_overrides,
        };
        let marked = self.tools.values().filter(|tool| tool.is_marked_public() && is_still_marked(tool));
        marked.map(|tool| tool.name.as_str()).collect()
    }

    /// The resource at `uri`, with the values of its variables. A fixed URI wins over a template.
    pub fn resource(&self, uri: &str) -> Option<(&Arc<Resource>, Map<String, Value>)> {
        let matching =
            self.resources.iter().filter_map(|resource| Some((resource, resource.variables_in(uri)?)));
        matching.min_by_key(|(resource, _)| resource.is_template())
    }
}

fn tools(specs: &[crds::Tool], upstream: &Upstream, at: &Field<'_>) -> IndexMap<String, Arc<Tool>> {
    at.field("tools").require(specs.len() <= MAX_TOOLS, format_args!("must have at most {MAX_TOOLS} items"));
    let mut names = HashSet::new();
    let tools = at.items("tools", specs).take(MAX_TOOLS).filter_map(|(at, spec)| {
        at.field("name")
            .require(names.insert(&spec.name), format_args!("another tool is named {:?}", spec.name));
        Some((spec.name.clone(), Arc::new(Tool::compile(spec, Source::Manifest, upstream, &at)?)))
    });
    tools.collect()
}

fn resources(specs: &[crds::Resource], upstream: &Upstream, at: &Field<'_>) -> Vec<Arc<Resource>> {
    let fits = specs.len() <= MAX_RESOURCES;
    at.field("resources").require(fits, format_args!("must have at most {MAX_RESOURCES} items"));
    let (mut names, mut uris) = (HashSet::new(), HashSet::new());
    let resources = at.items("resources", specs).take(MAX_RESOURCES).filter_map(|(at, spec)| {
        let is_new = names.insert(&spec.name);
        at.field("name").require(is_new, format_args!("another resource is named {:?}", spec.name));
        at.field("uri")
            .require(uris.insert(&spec.uri), format_args!("another resource is at {:?}", spec.uri));
        Resource::compile(spec, upstream, &at).map(Arc::new)
    });
    resources.collect()
}

/// Refuses fields that would be ignored because of another.
fn check_parts_agree(spec: &crds::McpConnectionSpec, at: &Field<'_>) {
    let is_rest = spec.upstream.protocol == Protocol::Rest;
    let rest_only = [
        ("tools", !spec.tools.is_empty()),
        ("resources", !spec.resources.is_empty()),
        ("openapi", spec.openapi.is_some()),
    ];
    for (name, is_set) in rest_only {
        at.field(name).require(is_rest || !is_set, "is only for upstream.protocol: REST");
    }
    let cuts_results = spec.limits.result_bytes.is_some();
    at.field("limits")
        .field("resultBytes")
        .require(is_rest || !cuts_results, "is only for upstream.protocol: REST");
    at.field("mcp").require(!is_rest || spec.mcp.is_none(), "is only for upstream.protocol: MCP");

    let by_search = spec.openapi.as_ref().is_some_and(|openapi| openapi.discovery == Discovery::Search);
    for (at, tool) in at.items("tools", &spec.tools).filter(|_| by_search) {
        at.field("name")
            .require(!search::NAMES.contains(&&*tool.name), "is taken by openapi.discovery: search");
    }

    let (sidecar, at) = (&spec.sidecar, at.field("sidecar"));
    let is_standalone = spec.target_ref.is_none();
    at.field("replicas")
        .require(is_standalone || sidecar.replicas.is_none(), "is only for a connection with no targetRef");
    at.field("port").within(sidecar.port, 1024..=u16::MAX);
    let admin_port = at.field("adminPort").within(sidecar.admin_port, 1024..=u16::MAX);
    at.field("adminPort")
        .require(admin_port.is_none() || admin_port != sidecar.port, "must differ from port");
}
