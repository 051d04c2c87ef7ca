//! Decides which operations become tools, and which overrides apply to each.

mod review;
mod settings;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use outrigger_crds::{Method, OpenApi, ToolOverride};
use outrigger_spec::{Field, Problem};
use wildmatch::WildMatch;

pub(super) use self::settings::apply;
use super::{candidate::Candidate, filter::Filter};

#[derive(Clone, Debug)]
pub struct Selection {
    /// The path of the field that holds the filters and overrides.
    field: String,
    include: Option<Vec<Filter>>,
    exclude: Vec<Filter>,
    overrides: BTreeMap<String, ToolOverride>,
    /// The override keys that are globs, most specific (most literal characters) first.
    globs: Vec<(String, WildMatch)>,
}

impl Selection {
    pub fn compile(spec: &OpenApi, at: &Field<'_>) -> Self {
        let filters = |name, list| at.items(name, list).map(|(at, it)| Filter::compile(it, &at)).collect();
        at.field("include").require(
            spec.include.as_ref().is_none_or(|include| !include.is_empty()),
            "an empty list selects nothing; leave it out for the default, or write [{}] for everything",
        );
        // An override that sets `name` is never a glob, since several tools cannot share a name.
        let globs = spec.overrides.iter().filter(|(key, it)| key.contains(['*', '?']) && it.name.is_none());
        let mut globs = Vec::from_iter(globs.map(|(key, _)| (key.clone(), WildMatch::new(key))));
        globs.sort_by_key(|(key, _)| Reverse(key.chars().filter(|it| !matches!(it, '*' | '?')).count()));
        Self {
            globs,
            field: at.path().into(),
            include: spec.include.as_deref().map(|include| filters("include", include)),
            exclude: filters("exclude", &spec.exclude),
            overrides: spec.overrides.clone(),
        }
    }

    /// Drops the globs that name one of `operations` literally, as a key like `GET /files/{*path}` may.
    pub(super) fn among(&self, operations: &[Candidate<'_>]) -> Self {
        let exact: HashSet<_> =
            operations.iter().flat_map(|it| self.overrides_of(it)).map(|(key, _)| key).collect();
        let globs = self.globs.iter().filter(|(key, _)| !exact.contains(key)).cloned().collect();
        Self { globs, ..self.clone() }
    }

    pub(super) fn selects(&self, operation: &Candidate<'_>) -> bool {
        let named = (operation, self.name_of(operation));
        let any = |filters: &[Filter]| filters.iter().any(|filter| filter.matches(named));
        let by_default = operation.method() == Some(Method::Get);
        // An unreadable path has unknown operations, so it is selected, and thus reported, unless excluded.
        (self.include.as_deref().map_or(by_default, any) || operation.verb == Candidate::UNREADABLE)
            && !any(&self.exclude)
    }

    /// The overrides whose keys name `operation` exactly, in order of precedence. Only the first applies.
    fn overrides_of(&self, operation: &Candidate<'_>) -> Vec<(&String, &ToolOverride)> {
        let route = operation.route();
        let id = operation.id.filter(|id| *id != operation.name && *id != route);
        let keys = [Some(&*operation.name), id, Some(&route)].into_iter().flatten();
        keys.filter_map(|key| self.overrides.get_key_value(key)).collect()
    }

    /// The overrides whose globs match `operation`. Only a glob with a space is matched against `METHOD
    /// /path`, since `*Order*` would otherwise match everything under `/Orders`.
    fn globs_of(&self, operation: &Candidate<'_>) -> Vec<(&String, &ToolOverride)> {
        let matching = self.globs.iter().filter(|(key, glob)| {
            let mut names = [self.name_of(operation), &operation.name].into_iter().chain(operation.id);
            names.any(|name| glob.matches(name)) || (key.contains(' ') && glob.matches(&operation.route()))
        });
        matching.filter_map(|(key, _)| self.overrides.get_key_value(key)).collect()
    }

    /// The override that names `operation` exactly, not through a glob.
    pub(super) fn own(&self, operation: &Candidate<'_>) -> Option<&ToolOverride> {
        self.overrides_of(operation).first().map(|(_, settings)| *settings)
    }

    /// The merged settings of all the overrides that apply to `operation`.
    pub(super) fn settings(&self, operation: &Candidate<'_>) -> ToolOverride {
        let globs = Vec::from_iter(self.globs_of(operation).into_iter().map(|(_, settings)| settings));
        settings::merge(self.own(operation), &globs)
    }

    pub(super) fn name_of<'a>(&'a self, operation: &'a Candidate<'_>) -> &'a str {
        self.own(operation).and_then(|it| it.name.as_deref()).unwrap_or(&operation.name)
    }

    pub(super) fn warning(&self, message: String) -> Problem {
        Problem { path: self.field.clone(), message }
    }
}
