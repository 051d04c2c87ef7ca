//! Where a connection's OpenAPI document comes from, and how its operations join the catalog.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use indexmap::IndexMap;
use outrigger_crds::{self as crds, Discovery, Effect, KeyRef};

use crate::{
    access::marks_public,
    openapi::{self, Imported, Selection, Taken},
    problem::{Field, checked},
    request::origin_target,
    search,
    tool::{Source, Tool},
    upstream::Upstream,
};

const DEFAULT_REFRESH: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq)]
pub enum DocumentSource {
    Upstream { target: String, refresh: Duration },
    ConfigMap(KeyRef),
}

pub struct Importer {
    pub source: DocumentSource,
    pub(crate) by_search: bool,
    selection: Selection,
    public_overrides: BTreeSet<String>,
}

impl Importer {
    pub(crate) fn compile(spec: &crds::OpenApi, upstream: &Upstream, at: &Field<'_>) -> Option<Self> {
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
        Some(Self { source, by_search, selection, public_overrides: public_overrides(spec) })
    }

    /// Whether `newer` still marks as public all that this does.
    pub(crate) fn keeps_public_marks(&self, newer: &crds::OpenApi) -> bool {
        self.public_overrides.is_subset(&public_overrides(newer))
    }

    pub(crate) fn import(
        &self,
        document: &[u8],
        upstream: &Upstream,
        tools: &mut IndexMap<String, Arc<Tool>>,
        limit: usize,
    ) -> Result<Imported, openapi::Error> {
        let reserved = search::NAMES.into_iter().filter(|_| self.by_search).map(String::from);
        let taken = Taken {
            tool_names: tools.keys().cloned().chain(reserved).collect(),
            headers: upstream
                .supplied_headers()
                .chain(&upstream.forward_headers)
                .map(ToString::to_string)
                .collect(),
            query: upstream.supplied_query(),
            base_path: upstream.url.path() != "/",
        };
        let mut added = Vec::new();
        let imported = openapi::import(document, &self.selection, &taken, |spec| {
            if tools.len() + added.len() >= limit {
                return Err(format!("a connection has at most {limit} tools"));
            }
            let tool = checked("", |at| Tool::compile(&spec, Source::Imported, upstream, at));
            added.push(tool.map_err(|problems| {
                problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
            })?);
            Ok(())
        })?;
        tools.extend(added.into_iter().map(|tool| (tool.name.clone(), Arc::new(tool))));
        Ok(imported)
    }
}

fn public_overrides(spec: &crds::OpenApi) -> BTreeSet<String> {
    let marked = spec.overrides.iter().filter(|(_, tool)| tool.meta.as_ref().is_some_and(marks_public));
    marked.map(|(key, _)| key.clone()).collect()
}

/// Tries the settings on a stand-in, so that a typo shows before the document has arrived.
fn check_override(settings: crds::ToolOverride, upstream: &Upstream, at: &Field<'_>) {
    let stand_in = crds::Tool {
        name: settings.name.unwrap_or_else(|| "unnamed".into()),
        response: settings.response.unwrap_or_default(),
        output_schema: settings.output_schema,
        effect: settings.effect.or(Some(Effect::Read)),
        timeout: settings.timeout,
        cache: settings.cache,
        pagination: settings.pagination,
        ..Default::default()
    };
    Tool::compile(&stand_in, Source::Manifest, upstream, at);
}
