//! Matches operations against one filter of `include` or `exclude`.

use outrigger_crds::{Method, OperationFilter};
use outrigger_spec::Field;
use wildmatch::WildMatch;

use super::{candidate::Candidate, glob::PathGlob};

/// An operation and its tool name, after any rename by an override.
pub(super) type Named<'a> = (&'a Candidate<'a>, &'a str);

/// Matches an operation that passes at least one test in every list (tags, methods, paths and ids).
#[derive(Clone, Debug)]
pub(super) struct Filter {
    pub field: String,
    /// Whether the filter may match nothing without a warning.
    pub is_optional: bool,
    lists: Vec<Vec<Test>>,
    /// The operation ids that the filter lists literally, with no wildcard.
    exact_ids: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Test {
    pub field: String,
    pub criterion: Criterion,
}

#[derive(Clone, Debug)]
pub(super) enum Criterion {
    Tag(String),
    Method(Method),
    Path(PathGlob),
    Id(WildMatch),
}

impl Filter {
    pub fn compile(spec: &OperationFilter, at: &Field<'_>) -> Self {
        fn tests<T>(at: &Field<'_>, name: &str, list: &[T], criterion: fn(&T) -> Criterion) -> Vec<Test> {
            at.items(name, list)
                .map(|(at, it)| Test { field: at.path().into(), criterion: criterion(it) })
                .collect()
        }
        for (at, glob) in at.items("paths", &spec.paths) {
            at.require(glob.starts_with(['/', '*']), format_args!("{glob:?} must start with / or *"));
        }
        // Reject a misspelt method, which would silently exclude nothing.
        for (at, method) in at.items("methods", &spec.methods) {
            at.check(method.as_str().parse::<Method>());
        }
        let lists = [
            tests(at, "tags", &spec.tags, |tag| Criterion::Tag(tag.to_lowercase())),
            tests(at, "methods", &spec.methods, |method| Criterion::Method(*method)),
            tests(at, "paths", &spec.paths, |glob| Criterion::Path(PathGlob::new(glob))),
            tests(at, "operationIds", &spec.operation_ids, |glob| Criterion::Id(WildMatch::new(glob))),
        ];
        Self {
            field: at.path().into(),
            is_optional: spec.optional == Some(true),
            lists: lists.into_iter().filter(|list| !list.is_empty()).collect(),
            exact_ids: spec.operation_ids.iter().filter(|id| !id.contains(['*', '?'])).cloned().collect(),
        }
    }

    pub fn matches(&self, operation: Named<'_>) -> bool {
        self.matches_but_for(&[], operation)
    }

    /// Whether `operation` would match if it passed the tests in `waived`.
    pub fn matches_but_for(&self, waived: &[&Test], operation: Named<'_>) -> bool {
        let is_waived = |test: &Test| waived.iter().any(|it| std::ptr::eq(*it, test));
        self.lists.iter().all(|list| list.iter().any(|test| is_waived(test) || test.passes(operation)))
    }

    pub fn lists_id_literally(&self, operation: Named<'_>) -> bool {
        ids(operation).any(|id| self.exact_ids.iter().any(|it| it == id))
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        let tag = tag.to_lowercase();
        self.lists.iter().flatten().any(|test| matches!(&test.criterion, Criterion::Tag(it) if *it == tag))
    }

    /// The tag, path and id tests that match no operation.
    pub fn unmatched_tests(&self, operations: &[Named<'_>]) -> Vec<&Test> {
        let tests =
            self.lists.iter().flatten().filter(|test| !matches!(test.criterion, Criterion::Method(_)));
        tests.filter(|test| !operations.iter().any(|it| test.passes(*it))).collect()
    }
}

impl Test {
    fn passes(&self, named @ (operation, _): Named<'_>) -> bool {
        match &self.criterion {
            Criterion::Tag(tag) => operation.tags.iter().any(|it| it.to_lowercase() == *tag),
            Criterion::Method(method) => operation.method() == Some(*method),
            Criterion::Path(glob) => glob.matches(operation.path),
            Criterion::Id(glob) => ids(named).any(|id| glob.matches(id)),
        }
    }
}

fn ids((operation, name): Named<'_>) -> impl Iterator<Item = &str> {
    [name, &operation.name].into_iter().chain(operation.id)
}
