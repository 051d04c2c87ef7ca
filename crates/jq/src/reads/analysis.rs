//! Data-flow analysis of a jq term. Each term yields the paths whose values it may output unchanged.

use std::collections::BTreeSet;

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{self, BinaryOp, Pattern},
    },
    ops::Cmp,
    path::Part,
};

use super::{INPUT, Path, Reads, Step};
use crate::{predicate::has_literal_null, simple::text, variables::NAMES};

type Term<'s> = parse::Term<&'s str>;
type Operator<'s> = BinaryOp<&'s str>;

/// Paths multiply along a pipeline. Past these limits they count as fully read, and tracing stops.
const MAX_PATHS: usize = 32;
const MAX_STEPS: usize = 32;

#[derive(Default)]
struct Analysis<'s> {
    reads: Reads,
    /// Every path that was visited. A path that no longer path extends counts as fully read.
    reached: BTreeSet<Path>,
    /// The local variables and functions in scope, innermost last.
    scope: Vec<(&'s str, Vec<Path>)>,
}

impl Reads {
    pub(crate) fn of(term: &Term<'_>) -> Self {
        let mut analysis = Analysis::default();
        analysis.consume(term, &[Path { root: INPUT, steps: Vec::new() }]);
        let Analysis { mut reads, mut reached, .. } = analysis;
        reached.extend(reads.paths.iter().cloned());
        // In sorted order, a path comes right before the paths that it is a prefix of.
        let mut reached = reached.into_iter().peekable();
        while let Some(path) = reached.next() {
            if !reached.peek().is_some_and(|next| next.starts_with(&path)) {
                reads.paths.insert(path);
            }
        }
        reads
    }
}

impl<'s> Analysis<'s> {
    fn follow(&mut self, term: &Term<'s>, input: &[Path]) -> Vec<Path> {
        let outputs = self.outputs(term, input);
        if outputs.len() > MAX_PATHS {
            return self.read(&outputs);
        }
        outputs
    }

    /// Marks the outputs of `term` as fully read, for uses that the analysis does not trace.
    fn consume(&mut self, term: &Term<'s>, input: &[Path]) -> Vec<Path> {
        let outputs = self.follow(term, input);
        self.read(&outputs)
    }

    fn consume_all<'t>(&mut self, terms: impl IntoIterator<Item = &'t Term<'s>>, input: &[Path]) -> Vec<Path>
    where
        's: 't,
    {
        terms.into_iter().flat_map(|term| self.consume(term, input)).collect()
    }

    /// Marks `paths` as fully read. Returns no paths, since a value computed from them is a new value.
    fn read(&mut self, paths: &[Path]) -> Vec<Path> {
        self.reads.paths.extend(paths.iter().cloned());
        Vec::new()
    }

    fn outputs(&mut self, term: &Term<'s>, input: &[Path]) -> Vec<Path> {
        match term {
            Term::Id => input.into(),
            Term::Recurse => self.read(input),
            Term::Num(_) | Term::Break(_) | Term::Arr(None) => Vec::new(),
            Term::Var(name) => self.variable(name),
            Term::Arr(Some(inner)) | Term::Neg(inner) => self.consume(inner, input),
            Term::Label(_, inner) => self.follow(inner, input),
            Term::Str(_, parts) => {
                self.reads.literals.extend(text(term));
                let inner =
                    parts.iter().filter_map(|it| if let StrPart::Term(it) = it { Some(it) } else { None });
                self.consume_all(inner, input)
            }
            Term::Obj(members) => members.iter().flat_map(|member| self.member(member, input)).collect(),
            Term::Path(head, path) => {
                let head = self.follow(head, input);
                path.0.iter().fold(head, |parents, (part, _)| match part {
                    Part::Index(key) => self.index(&parents, key, input),
                    Part::Range(None, None) => self.step(&parents, &Step::Any),
                    Part::Range(from, to) => {
                        [self.consume_all(from.iter().chain(to), input), parents].concat()
                    }
                })
            }
            Term::BinOp(left, operator, right) => self.binary(left, operator, right, input),
            Term::IfThenElse(branches, otherwise) => {
                self.consume_all(branches.iter().map(|(condition, _)| condition), input);
                let results =
                    branches.iter().map(|(_, then)| then).chain([otherwise.as_deref().unwrap_or(&Term::Id)]);
                results.flat_map(|result| self.follow(result, input)).collect()
            }
            Term::TryCatch(body, None) => self.follow(body, input),
            // The handler gets an error, which may quote any value that the body met.
            Term::TryCatch(body, Some(handler)) => {
                [self.consume(body, input), self.follow(handler, &[])].concat()
            }
            Term::Fold(_, items, pattern, arguments) => {
                let (start, rest) = arguments.split_at(arguments.len().min(1));
                self.consume_all(start, input);
                let items = self.follow(items, input);
                self.scoped(|this| {
                    this.bind(pattern, items, input);
                    this.consume_all(rest, &[])
                })
            }
            Term::Def(definitions, rest) => self.scoped(|this| {
                for definition in definitions {
                    this.scope.push((definition.name, Vec::new()));
                    this.scoped(|this| {
                        let names = definition.args.iter().flat_map(|it| [*it, it.trim_start_matches('$')]);
                        this.scope.extend(names.map(|name| (name, Vec::new())));
                        this.consume(&definition.body, &[])
                    });
                }
                this.follow(rest, input)
            }),
            Term::Call(name, arguments) => self.call(name, arguments, input),
        }
    }

    fn member(&mut self, (key, value): &(Term<'s>, Option<Term<'s>>), input: &[Path]) -> Vec<Path> {
        if value.is_none() && !matches!(key, Term::Var(_)) {
            let field = self.index(input, key, input);
            return self.read(&field);
        }
        self.consume_all([key].into_iter().chain(value), input)
    }

    fn binary(&mut self, left: &Term<'s>, op: &Operator<'s>, right: &Term<'s>, input: &[Path]) -> Vec<Path> {
        match op {
            BinaryOp::Pipe(None) => {
                let values = self.follow(left, input);
                self.follow(right, &values)
            }
            BinaryOp::Pipe(Some(pattern)) => {
                let values = self.follow(left, input);
                self.scoped(|this| {
                    this.bind(pattern, values, input);
                    this.follow(right, input)
                })
            }
            BinaryOp::Comma => [self.follow(left, input), self.follow(right, input)].concat(),
            BinaryOp::Alt => {
                let values = self.follow(left, input);
                self.reads.tested_for_null.extend(values.iter().cloned());
                [values, self.follow(right, input)].concat()
            }
            BinaryOp::Cmp(comparison) => self.compare(left, *comparison, right, input),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Math(_) => self.consume_all([left, right], input),
            BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt => {
                [self.read(input), self.consume_all([left, right], input)].concat()
            }
        }
    }

    fn compare(&mut self, left: &Term<'s>, comparison: Cmp, right: &Term<'s>, input: &[Path]) -> Vec<Path> {
        let sides = [left, right].map(|side| self.follow(side, input));
        let all = sides.concat();
        match comparison {
            _ if has_literal_null(left) || has_literal_null(right) => {
                self.reads.tested_for_null.extend(all.iter().cloned())
            }
            Cmp::Eq | Cmp::Ne if sides.iter().any(Vec::is_empty) => {}
            Cmp::Eq | Cmp::Ne => self.reads.comparisons.push(all.clone()),
            _ => self.reads.comparisons.extend(all.iter().map(|path| vec![path.clone()])),
        }
        self.read(&all)
    }

    fn call(&mut self, name: &str, arguments: &[Term<'s>], input: &[Path]) -> Vec<Path> {
        let is_local = self.scope.iter().any(|(local, _)| *local == name);
        self.reads.calls_css |= name == "css";
        match (if is_local { "" } else { name }, arguments) {
            ("null" | "true" | "false" | "empty" | "now" | "nan" | "infinite", []) => Vec::new(),
            ("select", [test]) => [self.consume(test, input), input.into()].concat(),
            ("first" | "last", []) => self.step(input, &Step::Any),
            ("first" | "last", [values]) => self.follow(values, input),
            ("map" | "any" | "all", [each]) => {
                let items = self.step(input, &Step::Any);
                self.consume(each, &items)
            }
            ("any" | "all", [values, each]) => {
                let values = self.follow(values, input);
                self.consume(each, &values)
            }
            ("has", [key]) => {
                let field = self.index(input, key, input);
                self.reads.tested_for_null.extend(field.iter().cloned());
                self.read(&field)
            }
            ("IN", [_, _]) | ("range" | "limit" | "isempty" | "error", [_, ..]) => {
                self.consume_all(arguments, input)
            }
            _ => [self.read(input), self.consume_all(arguments, &[])].concat(),
        }
    }

    fn variable(&mut self, name: &str) -> Vec<Path> {
        if let Some((_, paths)) = self.scope.iter().rfind(|(local, _)| *local == name) {
            return paths.clone();
        }
        let root = NAMES.into_iter().find(|root| *root == name).map(|root| Path { root, steps: Vec::new() });
        self.reached.extend(root.clone());
        root.into_iter().collect()
    }

    fn index(&mut self, parents: &[Path], key: &Term<'s>, input: &[Path]) -> Vec<Path> {
        self.consume(key, input);
        self.step(parents, &text(key).map_or(Step::Any, Step::Field))
    }

    fn step(&mut self, parents: &[Path], step: &Step) -> Vec<Path> {
        if parents.iter().any(|path| path.steps.len() >= MAX_STEPS) {
            return self.read(parents);
        }
        let mut children = parents.to_vec();
        children.iter_mut().for_each(|path| path.steps.push(step.clone()));
        self.reached.extend(children.iter().cloned());
        children
    }

    fn bind(&mut self, pattern: &Pattern<&'s str>, values: Vec<Path>, input: &[Path]) {
        match pattern {
            Pattern::Var(name) => self.scope.push((name, values)),
            Pattern::Arr(patterns) => {
                let items = self.step(&values, &Step::Any);
                patterns.iter().for_each(|pattern| self.bind(pattern, items.clone(), input));
            }
            Pattern::Obj(members) => {
                for (key, pattern) in members {
                    let field = self.index(&values, key, input);
                    self.bind(pattern, field, input);
                }
            }
        }
    }

    fn scoped(&mut self, inner: impl FnOnce(&mut Self) -> Vec<Path>) -> Vec<Path> {
        let depth = self.scope.len();
        let outputs = inner(self);
        self.scope.truncate(depth);
        outputs
    }
}
