//! Imports tools from other descriptions of a service: OpenAPI, WSDL and recorded requests.
//!
//! A connection's OpenAPI or WSDL document is imported whenever it changes, and this file joins its operations
//! to the catalog. Recorded requests are [`draft`]ed once, into tools for a person to edit.

mod candidate;
mod collect;
mod curl;
pub mod draft;
mod filter;
mod glob;
mod har;
mod locking;
mod names;
pub mod openapi;
mod postman;
mod recording;
mod selection;
#[cfg(test)]
mod testing;
pub mod wsdl;

use std::{borrow::Cow, collections::BTreeSet, sync::Arc, time::Duration};

use indexmap::IndexMap;
use outrigger_crds::{self as crds, Discovery, Effect, KeyRef};
use outrigger_lock::{Admission, Entry};
use outrigger_policy::marks_public;
use outrigger_rest::{Once, Source, Tool, UpstreamSettings};
use outrigger_spec::{Field, Mounts, checked, target::origin_target};

use self::{
    collect::{Imported, Reserved, Selected},
    selection::{Selection, apply},
};

const DEFAULT_REFRESH: Duration = Duration::from_secs(300);
/// The most operations in one document.
const MAX_OPERATIONS: usize = 20_000;
/// The most arguments of one tool.
const MAX_ARGUMENTS: usize = 1000;

/// About 300 tokens for the fields of a tool's answer.
const ANSWER_BYTES: usize = 1200;

#[derive(Clone, Debug, PartialEq)]
pub enum DocumentSource {
    Upstream { target: String, refresh: Duration },
    ConfigMap(KeyRef),
}

/// Why a whole document cannot be imported. The message starts with the spec field that names the document.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("spec.openapi: {0}")]
    OpenApi(#[from] openapi::Error),
    #[error("spec.wsdl: {0}")]
    Wsdl(#[from] wsdl::Error),
}

/// The name of the spec field that imports tools (`wsdl` or `openapi`), and the settings common to both.
pub fn settings(spec: &crds::McpConnectionSpec) -> Option<(&'static str, Cow<'_, crds::OpenApi>)> {
    let wsdl = spec.wsdl.as_ref().map(|wsdl| ("wsdl", Cow::Owned(wsdl.common())));
    wsdl.or(spec.openapi.as_ref().map(|openapi| ("openapi", Cow::Borrowed(openapi))))
}

pub struct Importer {
    pub source: DocumentSource,
    /// Absent for an OpenAPI document.
    wsdl: Option<wsdl::Settings>,
    pub by_search: bool,
    selection: Selection,
    public_overrides: BTreeSet<String>,
}

impl Importer {
    pub fn compile(
        spec: &crds::McpConnectionSpec,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let (field, common) = settings(spec)?;
        let at = &at.field(field);
        let (wsdl, spec) = (
            spec.wsdl.as_ref().map(|wsdl| wsdl::Settings::compile(wsdl, &upstream.account_names, at)),
            &*common,
        );
        let selection = Selection::compile(spec, at);
        for (key, settings) in &spec.overrides {
            check_override(settings.clone(), upstream, &at.field("overrides").field(key));
        }
        let refresh = at.field("refresh").duration(spec.refresh.as_deref());
        let source = match (&spec.path, &spec.config_map_ref) {
            (Some(path), None) => DocumentSource::Upstream {
                target: at.field("path").check(origin_target(path))?,
                refresh: refresh.unwrap_or(DEFAULT_REFRESH).max(Duration::from_secs(1)),
            },
            (None, Some(key)) => {
                at.field("refresh")
                    .require(refresh.is_none(), "is only for path; a ConfigMap is followed live");
                DocumentSource::ConfigMap(key.clone())
            }
            _ => return at.check(Err("set exactly one of path, configMapRef")),
        };
        let by_search = spec.discovery == Discovery::Search;
        Some(Self { source, wsdl, by_search, selection, public_overrides: public_overrides(spec) })
    }

    pub fn is_wsdl(&self) -> bool {
        self.wsdl.is_some()
    }

    /// The name of the document's format, for messages.
    pub fn format(&self) -> &'static str {
        if self.is_wsdl() { "WSDL" } else { "OpenAPI" }
    }

    /// Reads the document from a mounted ConfigMap key, if present. WSDL imports come from the other keys.
    pub fn mounted(&self, key: &KeyRef, mounts: &Mounts) -> Option<Result<Vec<u8>, Error>> {
        let document = mounts.config(key)?;
        let beside = |other: &str| mounts.config(&KeyRef { name: key.name.clone(), key: other.into() });
        Some(match self.wsdl {
            Some(_) => wsdl::bundle::from_config_map(&key.key, beside).map_err(Error::from),
            None => Ok(document.into()),
        })
    }

    /// Whether every override that marks its tool as public here still does so in `newer`.
    pub fn keeps_public_marks(&self, newer: &crds::McpConnectionSpec) -> bool {
        settings(newer).is_some_and(|(_, newer)| self.public_overrides.is_subset(&public_overrides(&newer)))
    }

    /// Adds the document's tools to `tools`, up to `limit` in all. No tool gets one of the `reserved_names`.
    /// `admit` gets each tool's name and what the document says of it, and decides how it is offered.
    pub fn import(
        &self,
        document: &[u8],
        upstream: &UpstreamSettings,
        tools: &mut IndexMap<String, Arc<Tool>>,
        reserved_names: &[&str],
        limit: usize,
        admit: &mut dyn FnMut(&str, &Entry) -> Admission,
    ) -> Result<Imported, Error> {
        let reserved_names = reserved_names.iter().map(ToString::to_string);
        let headers = upstream.supplied_headers().chain(&upstream.forward_headers);
        let reserved = Reserved {
            tool_names: tools.keys().cloned().chain(reserved_names).collect(),
            headers: headers.map(ToString::to_string).collect(),
            query: upstream.supplied_query(),
            base_path: upstream.url.path() != "/",
        };
        let mut added = Vec::new();
        let add = |Selected { mut tool, extras, settings }| {
            if tools.len() + added.len() >= limit {
                return Err(format!("a connection has at most {limit} tools"));
            }
            let entry = locking::entry(&tool, &extras);
            match admit(settings.name.as_ref().unwrap_or(&tool.name), &entry) {
                Admission::AsOffered => {}
                Admission::AsLocked(definition) => locking::reword(&mut tool, &definition),
                Admission::Withheld => return Ok(false),
            }
            let spec = apply(settings, tool)?;
            let mut tool = compile_tool(&spec, Source::Imported, upstream)?;
            // The document describes the service's answer, which a transform or `pagination` reshapes.
            let is_as_described = spec.response.transform.is_none() && spec.pagination.is_none();
            // Only a read's fields are needed ahead of its call, to write a query.
            let fields = entry
                .answer
                .filter(|_| is_as_described && tool.effect == crds::Effect::Read)
                .map(|shape| shape.fields());
            tool.answer = fields
                .filter(|it| !it.is_empty())
                .map(|it| it.sketch(ANSWER_BYTES).into())
                .unwrap_or_default();
            tool.answer_fields = extras.answer_fields;
            extras.binding.into_iter().for_each(|binding| tool.operation.plan.bind(binding));
            added.push(tool);
            Ok(true)
        };
        let imported = match &self.wsdl {
            Some(settings) => wsdl::import(document, settings, &self.selection, &reserved, add)?,
            None => openapi::import(document, &self.selection, &reserved, add)?,
        };
        tools.extend(added.into_iter().map(|tool| (tool.name.clone(), Arc::new(tool))));
        Ok(imported)
    }
}

/// Compiles a generated tool. The error lists its problems, as the reason to leave the tool out.
fn compile_tool(spec: &crds::Tool, source: Source, upstream: &UpstreamSettings) -> Result<Tool, String> {
    checked("", |at| Tool::compile(spec, source, upstream, at))
        .map_err(|problems| Vec::from_iter(problems.iter().map(ToString::to_string)).join("; "))
}

fn public_overrides(spec: &crds::OpenApi) -> BTreeSet<String> {
    let marked = spec.overrides.iter().filter(|(_, tool)| tool.meta.as_ref().is_some_and(marks_public));
    marked.map(|(key, _)| key.clone()).collect()
}

/// Compiles an override on a dummy tool, so that a typo is reported before the document has been loaded.
fn check_override(settings: crds::ToolOverride, upstream: &UpstreamSettings, at: &Field<'_>) {
    for (at, argument) in at.items("arguments", &settings.arguments) {
        at.require(
            argument.value.is_some() || argument.default.is_some() || argument.description.is_some(),
            "set one of value, default, description; to hide it, write value: 'null' with the quotes",
        );
    }
    settings.once.and_then(|once| Once::compile(&once, at));
    let arguments = settings.arguments.into_iter().map(|argument| crds::Argument {
        name: argument.name,
        kind: Some(crds::ArgumentType::Any),
        value: argument.value,
        default: argument.default,
        location: Some(crds::Location::None),
        ..Default::default()
    });
    let stand_in = crds::Tool {
        arguments: arguments.collect(),
        name: settings.name.unwrap_or_else(|| "unnamed".into()),
        response: settings.response.unwrap_or_default(),
        output_schema: settings.output_schema,
        effect: settings.effect.or(Some(if settings.cache.is_some() || settings.pagination.is_some() {
            Effect::Read
        } else {
            Effect::Write
        })),
        timeout: settings.timeout,
        cache: settings.cache,
        pagination: settings.pagination,
        ..Default::default()
    };
    Tool::compile(&stand_in, Source::Manifest, upstream, at);
}
