//! Compiles a connection's spec into its catalog: the tools, resources and settings that it serves.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use indexmap::IndexMap;
use outrigger_crds::{self as crds, Discovery, Protocol, report};
use outrigger_import::{self as import, Importer, wsdl};
use outrigger_lock::{Admission, Entry, Lock, Survey};
use outrigger_policy::{Caller, Kind, Offered, Policy, Writes, marks_public};
use outrigger_rest::{
    Arguments, LoginPlan, Operation, Resource, ResourceContent, Source, Tool, UpstreamSettings, UriTemplate,
    report_literal_placeholders,
};
use outrigger_spec::{Field, Problem, examine, http_url};
use serde_json::{Map, Value};
use url::Url;

use crate::{
    gateway::SignIn,
    limits::{Limits, Store},
    locking,
    relay::Filter,
    search,
    search::Search,
};

const MAX_TOOLS: usize = 5000;
const MAX_RESOURCES: usize = 1000;

#[derive(Clone)]
pub struct Catalog {
    pub instructions: Option<String>,
    pub external_url: Option<Url>,
    pub unknown_arguments: crds::UnknownArguments,
    pub upstream: UpstreamSettings,
    /// `upstream.url` as it is written, which is the same on every replica.
    pub address: String,
    pub login: Option<Arc<LoginPlan>>,
    pub limits: Limits,
    /// A gateway's sign-in, and the store for its state.
    pub sign_in: Option<SignIn>,
    pub store: Option<Store>,
    pub tools: IndexMap<String, Arc<Tool>>,
    pub resources: Vec<Arc<Resource>>,
    /// Which tools of an MCP upstream are offered.
    pub filter: Filter,
    pub importer: Option<Arc<Importer>>,
    /// Absent until the imported document has been read.
    pub import: Option<report::Import>,
    /// What the tools from a document or an MCP upstream are held to.
    pub lock: Option<Arc<Lock>>,
    /// The imported document, and how its tools compare with the lock.
    pub(crate) surveyed: Option<(Bytes, Arc<Survey>)>,
    pub warnings: Vec<Problem>,
    /// The warnings that do not come from the imported document.
    spec_warnings: Vec<Problem>,
    search: Option<Arc<Search>>,
}

impl Catalog {
    pub(crate) fn compile(spec: &crds::McpConnectionSpec, at: &Field<'_>) -> Option<Self> {
        check_parts_agree(spec, at);
        outrigger_spec::pod_ip::check(spec, at);
        let mut upstream = UpstreamSettings::compile(&spec.upstream, &at.field("upstream"))?;
        upstream.unknown_arguments = spec.unknown_arguments.unwrap_or_default();
        let mut credentials = spec.access.clients.iter().flat_map(|client| &client.upstream_auth);
        upstream.has_client_logins = credentials.any(|auth| auth.login.is_some());
        upstream.secrets.extend(spec.wsdl.as_ref().and_then(wsdl::secret));
        let importer = Importer::compile(spec, &upstream, at);
        let ((), spec_warnings) = examine(at.path(), |at| warn(spec, at));
        let login = spec.upstream.auth.as_ref().and_then(|auth| auth.login.as_ref());
        let external_url = spec.external_url.as_deref();
        let catalog = Self {
            address: spec.upstream.url.clone(),
            sign_in: None,
            store: None,
            instructions: spec.instructions.clone(),
            unknown_arguments: upstream.unknown_arguments,
            external_url: external_url.and_then(|url| at.field("externalUrl").check(http_url(url))),
            limits: Limits::compile(&spec.limits, spec.query == Some(true), &at.field("limits")),
            tools: tools(&spec.tools, &upstream, at),
            resources: resources(&spec.resources, &upstream, at),
            filter: spec.mcp.as_ref().map(|mcp| Filter::compile(mcp, &at.field("mcp"))).unwrap_or_default(),
            login: login
                .and_then(|login| LoginPlan::compile(login, &upstream, &at.field("upstream.auth.login")))
                .map(Arc::new),
            importer: importer.map(Arc::new),
            upstream,
            import: None,
            lock: None,
            surveyed: None,
            warnings: spec_warnings.clone(),
            spec_warnings,
            search: None,
        };
        if catalog.knows_its_tools() {
            at.field("upstream.account.verify").check(catalog.verifier());
            for (at, tool) in at.items("tools", &spec.tools) {
                let problem = catalog.tools.get(&tool.name).and_then(|tool| catalog.check_problem(tool));
                problem.inspect(|problem| at.field("once.check.tool").report(problem));
            }
        }
        Some(catalog)
    }

    /// Whether the upstream is an MCP server, which lists its own tools.
    pub fn is_relayed(&self) -> bool {
        self.upstream.protocol == Protocol::Mcp
    }

    /// Whether `spec.query` is on.
    pub fn has_query(&self) -> bool {
        self.limits.outline_bytes.is_some()
    }

    pub fn with_lock(self, lock: Option<Arc<Lock>>) -> Self {
        Self { lock, ..self }
    }

    /// This catalog, with the tools of `document` in place of any that were imported before.
    pub fn with_document(&self, document: Bytes) -> Result<Self, import::Error> {
        let mut survey = Survey::new(self.lock.clone());
        let catalog = self.importing(&document, &mut |name, entry| survey.admit(name, entry))?;
        Ok(Self { surveyed: Some((document, survey.into())), ..catalog })
    }

    pub(crate) fn importing(
        &self,
        document: &[u8],
        admit: &mut dyn FnMut(&str, &Entry) -> Admission,
    ) -> Result<Self, import::Error> {
        let mut catalog = self.clone();
        if let Some(importer) = &self.importer {
            catalog.tools.retain(|_, tool| tool.source == Source::Manifest);
            let of_search = search::NAMES.into_iter().filter(|_| importer.by_search);
            let reserved =
                &Vec::from_iter(of_search.chain(self.has_query().then_some(outrigger_query::TOOL)));
            let imported =
                importer.import(document, &self.upstream, &mut catalog.tools, reserved, MAX_TOOLS, admit)?;
            catalog.import = Some(imported.report);
            catalog.warnings = [self.spec_warnings.clone(), imported.warnings].concat();
            let search = || Search::of_tools(&catalog.tools, self.unknown_arguments).terse(self.has_query());
            catalog.search = importer.by_search.then(|| search().into());
        }
        Ok(catalog)
    }

    /// The tools that `tools/list` can show. With `discovery: search`, meta-tools replace the imported tools.
    pub fn listed(&self) -> impl Iterator<Item = &Arc<Tool>> {
        let direct =
            self.tools.values().filter(|tool| self.search.is_none() || tool.source == Source::Manifest);
        direct.chain(self.search.iter().flat_map(|search| &search.fronts))
    }

    /// Whether `tool`, one of those that are [`listed`](Self::listed), is shown to `caller`.
    pub fn shows(&self, tool: &Tool, caller: &Caller) -> bool {
        match self.search().filter(|search| search.front(&tool.name).is_some()) {
            Some(search) => search.is_useful(tool, caller),
            None => caller.may(Kind::Tool, &tool.name),
        }
    }

    pub fn offered(&self) -> report::Offered {
        let skipped = self.import.iter().flat_map(|import| &import.skipped).cloned().collect();
        report::Offered { tools: self.tools.values().map(|tool| tool.definition()).collect(), skipped }
    }

    /// Any tool that can be called, listed or not.
    pub fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name).or_else(|| self.search_tool(name))
    }

    pub fn search(&self) -> Option<&Arc<Search>> {
        self.search.as_ref()
    }

    /// One of the four tools of `discovery: search`.
    pub fn search_tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.search.as_ref()?.front(name)
    }

    /// The tools that `meta` makes public. This is access control, so a mark that `newest` has removed is
    /// revoked even while this older catalog is served.
    pub fn marked_public<'a>(&'a self, newest: &crds::McpConnectionSpec) -> Vec<&'a str> {
        let by_hand = newest.tools.iter().filter(|tool| tool.meta.as_ref().is_some_and(marks_public));
        let by_hand: HashSet<&str> = by_hand.map(|tool| tool.name.as_str()).collect();
        let keeps_overrides = self.importer.as_ref().is_some_and(|it| it.keeps_public_marks(newest));
        let is_still_marked = |tool: &Tool| match tool.source {
            Source::Manifest => by_hand.contains(tool.name.as_str()),
            Source::Imported => keeps_overrides,
        };
        let marked = self.tools.values().filter(|tool| tool.is_marked_public() && is_still_marked(tool));
        marked.map(|tool| tool.name.as_str()).collect()
    }

    /// Whether `tools` is complete: the upstream is not an MCP server, and no import is pending.
    pub fn knows_its_tools(&self) -> bool {
        !self.is_relayed() && (self.importer.is_none() || self.import.is_some())
    }

    /// Warnings about `policy` for this catalog. There are none until all of its tools are known.
    pub fn access_warnings(&self, policy: &Policy) -> Vec<String> {
        if !self.knows_its_tools() {
            return Vec::new();
        }
        let mut warnings = policy.review(&Offered {
            tools: self.tools.keys().map(String::as_str).collect(),
            signature: &|name| Some(self.tools.get(name)?.signature()),
            is_marked_public: &|name| self.tools.get(name).is_some_and(|tool| tool.is_marked_public()),
            resources: Some(self.resources.iter().map(|resource| resource.name.as_str()).collect()),
            has_prompts: false,
        });
        warnings.extend(self.write_warnings(policy));
        warnings
    }

    /// Whether the service may learn who is calling from some request, other than by a credential or by one of
    /// `upstream.headers`.
    pub fn may_name_the_caller(&self) -> bool {
        !self.upstream.forward_headers.is_empty() || self.operations().any(|it| it.plan.reads_caller())
    }

    /// Whether a tool or a resource reads `$account` itself.
    pub fn reads_account(&self) -> bool {
        self.upstream.account.is_some() && self.operations().any(|it| it.plan.reads_account())
    }

    /// The tool that `upstream.account.verify` names, with its arguments.
    pub fn verifier(&self) -> Result<Option<(&Arc<Tool>, Arguments)>, String> {
        let Some(name) = self.upstream.account.as_ref().and_then(|it| it.verify.as_ref()) else {
            return Ok(None);
        };
        let tool = self.tools.get(name).ok_or_else(|| format!("no tool is named {name:?}"))?;
        let arguments = tool.operation.input.validate(Map::new()).ok();
        match arguments.filter(|_| tool.operation.plan.writes() == Writes::No) {
            Some(arguments) => Ok(Some((tool, arguments))),
            None => Err(format!("{name} must be a read tool with no required arguments")),
        }
    }

    fn operations(&self) -> impl Iterator<Item = &Operation> {
        let fetched = self.resources.iter().filter_map(|resource| match &resource.content {
            ResourceContent::Fetched(operation) => Some(&**operation),
            ResourceContent::Text(_) => None,
        });
        self.tools.values().map(|tool| &tool.operation).chain(fetched)
    }

    /// The resource at `uri`, with the values of its variables. A fixed URI wins over a template.
    pub fn resource(&self, uri: &str) -> Option<(&Arc<Resource>, Map<String, Value>)> {
        let matching =
            self.resources.iter().filter_map(|resource| Some((resource, resource.variables_in(uri)?)));
        matching.min_by_key(|(resource, _)| resource.is_template())
    }
}

fn tools(specs: &[crds::Tool], upstream: &UpstreamSettings, at: &Field<'_>) -> IndexMap<String, Arc<Tool>> {
    at.field("tools").require(specs.len() <= MAX_TOOLS, format_args!("must have at most {MAX_TOOLS} items"));
    let mut names = HashSet::new();
    let tools = at.items("tools", specs).take(MAX_TOOLS).filter_map(|(at, spec)| {
        at.field("name")
            .require(names.insert(&spec.name), format_args!("another tool is named {:?}", spec.name));
        Some((spec.name.clone(), Arc::new(Tool::compile(spec, Source::Manifest, upstream, &at)?)))
    });
    tools.collect()
}

fn resources(specs: &[crds::Resource], upstream: &UpstreamSettings, at: &Field<'_>) -> Vec<Arc<Resource>> {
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

/// Reports settings that are valid, but probably unintended.
fn warn(spec: &crds::McpConnectionSpec, at: &Field<'_>) {
    at.field("lockRef").require(
        spec.lock_ref.is_none() || locking::applies_to(spec),
        "has no effect, since tools that are mapped by hand change only with the manifest",
    );
    for (at, tool) in at.items("tools", &spec.tools) {
        let is_argument = |name: &str| tool.arguments.iter().any(|it| it.name == name);
        report_literal_placeholders(&tool.request, is_argument, &at);
    }
    for (at, resource) in at.items("resources", &spec.resources) {
        if let (Some(request), Ok(uri)) = (&resource.request, UriTemplate::parse(&resource.uri)) {
            report_literal_placeholders(request, |name| uri.variables().any(|it| it == name), &at);
        }
    }
}

/// Reports fields that would be ignored because of another field.
fn check_parts_agree(spec: &crds::McpConnectionSpec, at: &Field<'_>) {
    let is_rest = spec.upstream.protocol == Protocol::Rest;
    let rest_only = [
        ("tools", !spec.tools.is_empty()),
        ("resources", !spec.resources.is_empty()),
        ("openapi", spec.openapi.is_some()),
        ("wsdl", spec.wsdl.is_some()),
    ];
    for (name, is_set) in rest_only {
        at.field(name).require(is_rest || !is_set, "is only for upstream.protocol: REST");
    }
    for (at, resource) in at.items("resources", &spec.resources) {
        at.field("poll").require(
            resource.poll.is_none() || spec.upstream.account.is_none(),
            "cannot be used with upstream.account, since polling with a changed password would lock the account",
        );
    }
    let has_query = spec.query == Some(true);
    at.field("limits.resultBytes").require(
        is_rest || has_query || spec.limits.result_bytes.is_none(),
        "is only for upstream.protocol: REST, or with query",
    );
    for (at, tool) in at.items("tools", &spec.tools) {
        at.field("name").require(!has_query || tool.name != outrigger_query::TOOL, "is taken by query");
    }
    at.field("mcp").require(!is_rest || spec.mcp.is_none(), "is only for upstream.protocol: MCP");

    at.field("wsdl")
        .require(spec.wsdl.is_none() || spec.openapi.is_none(), "set at most one of openapi, wsdl");
    if let Some((field, _)) = import::settings(spec).filter(|(_, it)| it.discovery == Discovery::Search) {
        for (at, tool) in at.items("tools", &spec.tools) {
            let is_free = !search::NAMES.contains(&&*tool.name);
            at.field("name").require(is_free, format_args!("is taken by {field}.discovery: search"));
        }
    }

    let (sidecar, at) = (&spec.sidecar, at.field("sidecar"));
    let is_standalone = spec.target_ref.is_none();
    let standalone_only = [
        ("replicas", sidecar.replicas.is_some()),
        ("nodeSelector", !sidecar.node_selector.is_empty()),
        ("tolerations", !sidecar.tolerations.is_empty()),
        ("imagePullSecrets", !sidecar.image_pull_secrets.is_empty()),
        ("podLabels", !sidecar.pod_labels.is_empty()),
        ("podAnnotations", !sidecar.pod_annotations.is_empty()),
        ("priorityClassName", sidecar.priority_class_name.is_some()),
        ("topologySpreadConstraints", !sidecar.topology_spread_constraints.is_empty()),
        ("disruptionBudget", sidecar.disruption_budget.is_some()),
    ];
    for (name, is_set) in standalone_only {
        at.field(name).require(is_standalone || !is_set, "is only for a connection with no targetRef");
    }
    for (name, all) in [("podLabels", &sidecar.pod_labels), ("podAnnotations", &sidecar.pod_annotations)] {
        for key in all.keys() {
            at.field(name).field(key).require(!key.contains("mcp.outrigger.dev/"), "is the operator's own");
        }
    }
    at.field("port").within(sidecar.port, 1024..=u16::MAX);
    let admin_port = at.field("adminPort").within(sidecar.admin_port, 1024..=u16::MAX);
    at.field("adminPort")
        .require(admin_port.is_none() || admin_port != sidecar.port, "must differ from port");
}
