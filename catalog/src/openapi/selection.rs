//! Which operations become tools, and with which settings.

use std::collections::BTreeMap;

use outrigger_crds::{Method, OpenApi, OperationFilter, Tool, ToolOverride};
use wildmatch::WildMatch;

use super::{glob::PathGlob, operation::Operation};
use crate::problem::{Field, Problem};

#[derive(Clone, Debug)]
pub struct Selection {
    /// The path of the `openapi` field.
    field: String,
    include: Option<Vec<Filter>>,
    exclude: Vec<Filter>,
    overrides: BTreeMap<String, ToolOverride>,
}

/// Matches an operation that passes one test of each list.
#[derive(Clone, Debug)]
struct Filter {
    field: String,
    lists: Vec<Vec<(String, Test)>>,
}

#[derive(Clone, Debug)]
enum Test {
    Tag(String),
    Method(Method),
    Path(PathGlob),
    Id(WildMatch),
}

impl Selection {
    pub fn compile(spec: &OpenApi, at: &Field<'_>) -> Self {
        let filters = |name, list| at.items(name, list).map(|(at, it)| Filter::compile(it, &at)).collect();
        at.field("include").require(
            spec.include.as_ref().is_none_or(|include| !include.is_empty()),
            "an empty list selects nothing; leave it out for every GET, or write [{}] for everything",
        );
        Self {
            field: at.path().into(),
            include: spec.include.as_deref().map(|include| filters("include", include)),
            exclude: filters("exclude", &spec.exclude),
            overrides: spec.overrides.clone(),
        }
    }

    pub(super) fn selects(&self, operation: &Operation<'_>) -> bool {
        let name = self.name_of(operation);
        let any = |filters: &[Filter]| filters.iter().any(|filter| filter.matches(operation, name));
        let by_default = operation.method() == Some(Method::Get);
        // Nothing is known of an unreadable path, so it is reported unless it is excluded.
        (self.include.as_deref().map_or(by_default, any) || operation.path_item.is_err())
            && !any(&self.exclude)
    }

    /// The keys of `overrides` that could mean `operation`, the best first.
    fn keys<'o>(operation: &'o Operation<'_>) -> impl Iterator<Item = &'o str> {
        [&*operation.name].into_iter().chain(operation.id())
    }

    fn settings(&self, operation: &Operation<'_>) -> Option<(&String, &ToolOverride)> {
        Self::keys(operation).find_map(|key| self.overrides.get_key_value(key))
    }

    pub(super) fn name_of<'a>(&'a self, operation: &'a Operation<'_>) -> &'a str {
        self.settings(operation).and_then(|(_, it)| it.name.as_deref()).unwrap_or(&operation.name)
    }

    pub(super) fn adjust(&self, operation: &Operation<'_>, tool: Tool) -> Tool {
        let Some((_, settings)) = self.settings(operation) else { return tool };
        let settings = settings.clone();
        Tool {
            name: settings.name.unwrap_or(tool.name),
            title: settings.title,
            description: settings.description.or(tool.description),
            request: tool.request,
            arguments: tool.arguments,
            response: settings.response.unwrap_or_default(),
            output_schema: settings.output_schema,
            effect: settings.effect,
            confirm: settings.confirm,
            timeout: settings.timeout,
            cache: settings.cache,
            pagination: settings.pagination,
            meta: settings.meta,
        }
    }

    pub(super) fn warning(&self, message: String) -> Problem {
        Problem { path: self.field.clone(), message }
    }

    /// The filters and overrides that have no effect.
    pub(super) fn unmatched(&self, operations: &[Operation<'_>]) -> Vec<Problem> {
        let named: Vec<_> = operations.iter().map(|operation| (operation, self.name_of(operation))).collect();
        let filters = self.include.iter().flatten().chain(&self.exclude);
        let mut warnings: Vec<Problem> = filters.flat_map(|filter| filter.unmatched(&named)).collect();
        warnings.extend(self.overrides.keys().filter_map(|key| {
            let message = self.why_unused(key, operations)?;
            Some(Problem { path: format!("{}.overrides.{}", self.field, key.escape_debug()), message })
        }));
        if warnings.is_empty() && !operations.iter().any(|operation| self.selects(operation)) {
            let hint = if self.include.is_none() { "; without include, only GETs are" } else { "" };
            let count = operations.len();
            warnings
                .push(self.warning(format!("none of the document's {count} operations is selected{hint}")));
        }
        warnings
    }

    fn why_unused(&self, key: &str, operations: &[Operation<'_>]) -> Option<String> {
        let mut why = "matches no operation id or tool name in the document".to_owned();
        for operation in operations.iter().filter(|operation| Self::keys(operation).any(|it| it == key)) {
            let (winner, _) = self.settings(operation)?;
            why = match self.selects(operation) {
                true if winner == key => return None,
                true => format!("is ignored, since the override {winner:?} is for the same operation"),
                false => format!("matches {}, which include and exclude do not select", operation.label()),
            };
        }
        Some(why)
    }
}

impl Filter {
    fn compile(spec: &OperationFilter, at: &Field<'_>) -> Self {
        fn tests<T>(at: &Field<'_>, name: &str, list: &[T], test: fn(&T) -> Test) -> Vec<(String, Test)> {
            at.items(name, list).map(|(at, value)| (at.path().into(), test(value))).collect()
        }
        for (at, glob) in at.items("paths", &spec.paths) {
            at.require(glob.starts_with(['/', '*']), format_args!("{glob:?} must start with / or *"));
        }
        let lists = [
            tests(at, "tags", &spec.tags, |tag| Test::Tag(tag.to_lowercase())),
            tests(at, "methods", &spec.methods, |method| Test::Method(*method)),
            tests(at, "paths", &spec.paths, |glob| Test::Path(PathGlob::new(glob))),
            tests(at, "operationIds", &spec.operation_ids, |glob| Test::Id(WildMatch::new(glob))),
        ];
        Self { field: at.path().into(), lists: lists.into_iter().filter(|list| !list.is_empty()).collect() }
    }

    fn matches(&self, operation: &Operation<'_>, name: &str) -> bool {
        self.lists.iter().all(|list| list.iter().any(|(_, test)| test.passes(operation, name)))
    }

    /// Names each mistyped value, or else the whole filter if it matches nothing.
    fn unmatched(&self, operations: &[(&Operation<'_>, &str)]) -> Vec<Problem> {
        let is_idle = |test: &Test| {
            !matches!(test, Test::Method(_)) && !operations.iter().any(|(it, name)| test.passes(it, name))
        };
        let tests = self.lists.iter().flatten();
        let mut fields: Vec<&String> =
            tests.filter(|(_, test)| is_idle(test)).map(|(field, _)| field).collect();
        if fields.is_empty() && !operations.iter().any(|(operation, name)| self.matches(operation, name)) {
            fields.push(&self.field);
        }
        let message = "matches no operation in the document";
        fields.into_iter().map(|field| Problem { path: field.clone(), message: message.into() }).collect()
    }
}

impl Test {
    fn passes(&self, operation: &Operation<'_>, name: &str) -> bool {
        match self {
            Self::Tag(tag) => operation.tags().any(|it| it.to_lowercase() == *tag),
            Self::Method(method) => operation.method() == Some(*method),
            Self::Path(glob) => glob.matches(operation.path),
            Self::Id(glob) => Selection::keys(operation).chain([name]).any(|id| glob.matches(id)),
        }
    }
}
