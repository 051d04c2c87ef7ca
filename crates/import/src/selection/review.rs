//! Warns of filters and overrides that have no effect, and withholds the operations they may have protected.
//!
//! A document does not record that an operation was renamed. So when a protective setting matches nothing,
//! the import fails closed: every operation that it could have meant is withheld until the manifest is fixed.

use std::collections::{BTreeMap, HashMap};

use outrigger_crds::{Effect, Method, Tool, ToolOverride};
use outrigger_spec::Problem;

use super::Selection;
use crate::{
    candidate::Candidate,
    filter::{Criterion, Filter, Named, Test},
};

const NO_MATCH: &str = "matches no operation in the document";

pub(crate) struct Review {
    pub warnings: Vec<Problem>,
    /// For each operation, the path of the ineffective setting that causes it to be withheld, if any.
    pub withheld: Vec<Option<String>>,
}

struct Reviewer<'a> {
    selection: &'a Selection,
    operations: Vec<Named<'a>>,
    /// The positions of the selected operations.
    selected: Vec<usize>,
    review: Review,
}

impl Selection {
    pub(crate) fn review(&self, operations: &[Candidate<'_>]) -> Review {
        let mut reviewer = Reviewer {
            selection: self,
            operations: operations.iter().map(|operation| (operation, self.name_of(operation))).collect(),
            selected: (0..operations.len()).filter(|&index| self.selects(&operations[index])).collect(),
            review: Review { warnings: Vec::new(), withheld: vec![None; operations.len()] },
        };
        self.include.iter().flatten().for_each(|filter| reviewer.filter(filter, false));
        self.exclude.iter().for_each(|filter| reviewer.filter(filter, true));
        reviewer.overrides();

        let Reviewer { mut review, selected, .. } = reviewer;
        if review.warnings.is_empty() && selected.is_empty() {
            let hint = match (&self.include, operations.iter().all(|it| it.method() == Some(Method::Post))) {
                (Some(_), _) => "",
                (None, true) => "; any of them may write, so name those to offer in include",
                (None, false) => "; without include, only GETs are",
            };
            let count = operations.len();
            let message = format!("none of the document's {count} operations is selected{hint}");
            review.warnings.push(self.warning(message));
        }
        review
    }

    /// Warns of overridden arguments that none of the override's tools has. If such an argument is pinned,
    /// the tools are withheld: it may have been renamed, which would let the model set it.
    pub(crate) fn review_arguments<'t>(
        &self,
        operations: &[Candidate<'_>],
        tools: impl Iterator<Item = (usize, &'t Tool)>,
        review: &mut Review,
    ) {
        let mut meant = BTreeMap::<&String, Vec<(usize, &Tool)>>::new();
        for (index, tool) in tools {
            let own = self.overrides_of(&operations[index]).into_iter().take(1);
            own.chain(self.globs_of(&operations[index]))
                .for_each(|(key, _)| meant.entry(key).or_default().push((index, tool)));
        }
        for (key, tools) in meant {
            for (place, wanted) in self.overrides[key].arguments.iter().enumerate() {
                if !tools.iter().flat_map(|(_, tool)| &tool.arguments).any(|it| it.name == wanted.name) {
                    let suspects = tools.iter().map(|(index, _)| *index).filter(|_| wanted.value.is_some());
                    let field = format!("{}.arguments[{place}]", self.field_of(key));
                    let why = format!("there is no argument {:?}", wanted.name);
                    review.warn(&field, &why, suspects.collect());
                }
            }
        }
    }

    fn field_of(&self, key: &str) -> String {
        format!("{}.overrides.{}", self.field, key.escape_debug())
    }

    fn includes_by_id(&self, operation: Named<'_>) -> bool {
        self.include.iter().flatten().any(|filter| filter.lists_id_literally(operation))
    }

    /// Whether the manifest refers to `operation` by its current name, so it cannot be the renamed one.
    fn knows(&self, operation: Named<'_>) -> bool {
        self.includes_by_id(operation) || self.own(operation.0).is_some()
    }

    /// Whether `operation` may have passed `test` before a rename. No operation passes `test` now.
    fn may_have_passed(&self, test: &Test, operation: Named<'_>) -> bool {
        let is_new = |tag: &&str| !self.include.iter().flatten().any(|filter| filter.has_tag(tag));
        match test.criterion {
            Criterion::Id(_) => !self.knows(operation),
            Criterion::Tag(_) => !self.includes_by_id(operation) && operation.0.tags.iter().any(is_new),
            Criterion::Path(_) | Criterion::Method(_) => !self.includes_by_id(operation),
        }
    }
}

impl Reviewer<'_> {
    /// Warns of each value in `filter` that matches nothing, or else of a filter that matches nothing.
    fn filter(&mut self, filter: &Filter, excludes: bool) {
        if filter.is_optional {
            return;
        }
        let idle = filter.unmatched_tests(&self.operations);
        if idle.is_empty() && !self.operations.iter().any(|operation| filter.matches(*operation)) {
            self.review.warn(&filter.field, NO_MATCH, Vec::new());
        }
        for test in &idle {
            let suspects = self.suspects(|it| {
                excludes && filter.matches_but_for(&idle, it) && self.selection.may_have_passed(test, it)
            });
            self.review.warn(&test.field, NO_MATCH, suspects);
        }
    }

    fn overrides(&mut self) {
        let selection = self.selection;
        let mut meant = HashMap::<&str, Vec<usize>>::new();
        for (index, (operation, _)) in self.operations.iter().enumerate() {
            for (key, _) in selection.overrides_of(operation).into_iter().chain(selection.globs_of(operation))
            {
                meant.entry(key).or_default().push(index);
            }
        }
        for (key, settings) in &selection.overrides {
            let field = selection.field_of(key);
            match meant.get(&**key) {
                Some(meant) => self.matched_override(key, &field, protects(settings), meant),
                None => {
                    let suspects = self.suspects(|it| protects(settings) && !selection.knows(it));
                    let why = "matches no operation id or tool name in the document";
                    self.review.warn(&field, why, suspects);
                }
            }
        }
    }

    fn matched_override(&mut self, key: &str, field: &str, protects: bool, meant: &[usize]) {
        let selected = || meant.iter().copied().filter(|index| self.selected.binary_search(index).is_ok());
        let is_glob = self.selection.globs.iter().any(|(glob, _)| glob == key);
        let winner = |index: usize| self.selection.overrides_of(self.operations[index].0)[0].0;
        let lost: Vec<usize> = selected().filter(|&index| !is_glob && winner(index) != key).collect();
        if let Some(&first) = lost.first().filter(|_| protects || lost.len() == selected().count()) {
            let why = format!("is ignored, since the override {:?} is for the same operation", winner(first));
            self.review.warn(field, &why, if protects { lost } else { Vec::new() });
        } else if selected().next().is_none() {
            let label = self.operations[meant[0]].0.label();
            let why = format!("matches {label}, which include and exclude do not select");
            self.review.warn(field, &why, Vec::new());
        }
    }

    fn suspects(&self, is_suspect: impl Fn(Named<'_>) -> bool) -> Vec<usize> {
        self.selected.iter().copied().filter(|&index| is_suspect(self.operations[index])).collect()
    }
}

impl Review {
    fn warn(&mut self, field: &str, why: &str, suspects: Vec<usize>) {
        let message = match suspects.len() {
            0 => why.into(),
            count => format!(
                "{why}, so what it may be meant for is withheld ({count} of the selected operations); correct or remove it"
            ),
        };
        self.warnings.push(Problem { path: field.into(), message });
        for index in suspects {
            self.withheld[index].get_or_insert_with(|| field.into());
        }
    }
}

/// Whether the override is protective: without it, the tool would do or reveal more than the manifest allows.
fn protects(settings: &ToolOverride) -> bool {
    settings.confirm
        || settings.once.as_ref().is_some_and(|once| once.check.is_some())
        || settings.arguments.iter().any(|argument| argument.value.is_some())
        || settings.effect.is_some_and(|effect| effect != Effect::Read)
        || settings.response.as_ref().is_some_and(|it| it.transform.is_some() || it.error_when.is_some())
}
