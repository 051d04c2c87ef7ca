//! Rewrites a lowered term into one that jaq runs faster, with the same outputs.
//!
//! jaq builds a literal again each time it is used, allocates a dozen times for a path such as `.a`, and makes
//! an object by adding up objects of one member. So literals become variables that are bound once, and paths
//! and objects become calls of the functions in `library::project`. Without this, a sum by group
//! over 1,000 records takes three times as long.

#[cfg(test)]
mod tests;

use std::{collections::HashSet, mem::take, sync::LazyLock};

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{self, BinaryOp},
    },
    path::{Opt, Part, Path},
};

use super::{
    library::MAX_MEMBERS,
    lower::{self, bind, join},
    simple::text,
    value::{Number, Object, Value},
};

type Term<'s> = parse::Term<&'s str>;
type Step<'s> = (Part<Term<'s>>, Opt);
type Member<'s> = (Term<'s>, Option<Term<'s>>);

/// jaq finds a variable by walking a list, so more would gain nothing. The terms after that stay as they are.
const MAX_CONSTANTS: usize = 128;

static CONSTANT_NAMES: LazyLock<[String; MAX_CONSTANTS]> =
    LazyLock::new(|| std::array::from_fn(|index| format!("$!constant{index}")));

/// The functions that take a filter for a key, and their forms that take the array of keys.
const BY_KEY: [(&str, &str); 5] = [
    ("sort_by", "_sort_by"),
    ("group_by", "_group_by"),
    ("unique_by", "_unique_by"),
    ("min_by", "_min_by"),
    ("max_by", "_max_by"),
];

pub(super) struct Optimizer<'s> {
    /// The names of the program's own functions and parameters, which may hide those of the library.
    defined: HashSet<&'s str>,
    constants: Vec<Value>,
}

impl<'s> Optimizer<'s> {
    pub fn new(program: &mut Term<'s>) -> Self {
        let (mut defined, mut pending) = (HashSet::new(), vec![program]);
        while let Some(term) = pending.pop() {
            if let Term::Def(definitions, _) = term {
                defined.extend(definitions.iter().flat_map(|it| it.args.iter().chain([&it.name])));
            }
            pending.extend(lower::children(term));
        }
        Self { defined, constants: Vec::new() }
    }

    /// The names and the values of the global variables that the rewritten terms need.
    pub fn into_constants(self) -> (impl Iterator<Item = &'s str>, Vec<Value>) {
        (CONSTANT_NAMES[..self.constants.len()].iter().map(String::as_str), self.constants)
    }

    pub fn term(&mut self, term: &mut Term<'s>) {
        self.rewrite(term);
        lower::children(term).into_iter().for_each(|child| self.term(child));
    }

    fn rewrite(&mut self, term: &mut Term<'s>) {
        if let Term::Obj(members) = term {
            members.iter_mut().for_each(spell_out);
        }
        if self.constants.len() < MAX_CONSTANTS
            && let Some(faster) = self.replacement(term)
        {
            *term = faster;
        }
    }

    /// A term to use instead, which may take parts out of `term`. It adds at most one constant.
    fn replacement(&mut self, term: &mut Term<'s>) -> Option<Term<'s>> {
        match term {
            Term::Id => None,
            // jaq has a cheap form for an integer.
            Term::Num(digits) if digits.parse::<isize>().is_ok() => None,
            _ if let Some(value) = literal(term) => Some(self.constant(value)),
            _ if let Some(template) = template(term) => Some(self.call("!project", template)),
            Term::Call("select", arguments) if arguments.len() == 1 => self.select(&mut arguments[0]),
            Term::Call(name, arguments) if let [filter] = &arguments[..] => self.for_each_item(name, filter),
            Term::Obj(members) => self.object(members),
            Term::Path(head, Path(steps)) => path(head, steps),
            _ => None,
        }
    }

    /// Inlines `select`, since calling a definition costs as much as testing the usual condition.
    fn select(&self, condition: &mut Term<'s>) -> Option<Term<'s>> {
        let otherwise = Some(Term::Call("empty", Vec::new()).into());
        let is_hidden = self.defined.contains("select") || self.defined.contains("empty");
        (!is_hidden).then(|| Term::IfThenElse(vec![(take(condition), Term::Id)], otherwise))
    }

    /// Lets `map`, `sort_by` and the like apply a template to all items in one call.
    fn for_each_item(&mut self, name: &str, filter: &Term<'s>) -> Option<Term<'s>> {
        if self.defined.contains(name) {
            return None;
        }
        if name == "map" {
            return Some(self.call("!map", template(filter)?));
        }
        let (_, by_keys) = BY_KEY.into_iter().find(|it| it.0 == name && !self.defined.contains(it.1))?;
        Some(Term::Call(by_keys, vec![self.call("!map", template(filter)?)]))
    }

    fn object(&mut self, members: &mut Vec<Member<'s>>) -> Option<Term<'s>> {
        let shape = object(members, |_| Some(Value::Null)).filter(|_| members.len() <= MAX_MEMBERS)?;
        let values = take(members).into_iter().filter_map(|(_, value)| value);
        Some(Term::Call("!object", values.chain([self.constant(shape)]).collect()))
    }

    fn call(&mut self, name: &'s str, argument: Value) -> Term<'s> {
        Term::Call(name, vec![self.constant(argument)])
    }

    fn constant(&mut self, value: Value) -> Term<'s> {
        self.constants.push(value);
        Term::Var(&CONSTANT_NAMES[self.constants.len() - 1])
    }
}

/// Rewrites `{a}` as `{a: .a}` and `{$a}` as `{a: $a}`, since the key may become a variable.
fn spell_out((key, value): &mut Member<'_>) {
    match key {
        _ if value.is_some() => {}
        Term::Var(name) => {
            let name = Term::Str(None, vec![StrPart::Str(&name[1..])]);
            *value = Some(std::mem::replace(key, name));
        }
        _ if text(key).is_some() => *value = Some(follow(vec![(Part::Index(key.clone()), Opt::Essential)])),
        _ => {}
    }
}

/// Splits a path into a pipeline, so that its runs of literal keys become templates.
fn path<'s>(head: &mut Term<'s>, steps: &mut Vec<Step<'s>>) -> Option<Term<'s>> {
    const KEY: &str = "$!key";
    let pipe = |left, right| join(left, BinaryOp::Pipe(None), right);
    // A computed key is evaluated on the input of the whole path, which a pipeline does not pass on.
    let is_fixed = |step: &Step| matches!(step.0, Part::Range(None, None)) || key(step).is_some();
    if !steps.iter().skip(1).all(is_fixed) {
        return None;
    }
    let start = match (&*head, steps.first_mut()?) {
        (Term::Id, step) if is_fixed(step) => None,
        (_, step) if is_fixed(step) => Some(take(head)),
        (Term::Id | Term::Var(_), (Part::Index(key), Opt::Essential)) => {
            let (key, index) = (take(key), |key| Term::Call("!index", vec![key]));
            steps.remove(0);
            Some(match take(head) {
                Term::Id => index(key),
                variable => bind(key, KEY, pipe(variable, index(Term::Var(KEY)))),
            })
        }
        _ => return None,
    };
    let runs = steps.chunk_by(|a, b| key(a).is_some() == key(b).is_some());
    start.into_iter().chain(runs.map(|run| follow(run.to_vec()))).reduce(pipe)
}

fn follow(steps: Vec<Step<'_>>) -> Term<'_> {
    Term::Path(Term::Id.into(), Path(steps))
}

fn literal(term: &Term<'_>) -> Option<Value> {
    match term {
        Term::Num(digits) => Some(Value::Number(Number::parse(digits))),
        Term::Neg(inner) if let Term::Num(digits) = **inner => Some(Value::Number(-Number::parse(digits))),
        Term::Arr(None) => Some(Vec::new().into()),
        _ => text(term).map(Value::from),
    }
}

/// The name or position that a step such as `.a` or `.[0]` selects.
fn key(step: &Step<'_>) -> Option<Value> {
    let (Part::Index(key), Opt::Essential) = step else { return None };
    literal(key).filter(|key| matches!(key, Value::String(_) | Value::Number(_)))
}

/// The template of a term that only picks parts of its input.
pub(crate) fn template(term: &Term<'_>) -> Option<Value> {
    match term {
        Term::Id => Some(Vec::new().into()),
        Term::Path(head, Path(steps)) if matches!(**head, Term::Id) => steps.iter().map(key).collect(),
        Term::Obj(members) => object(members, |(key, value)| match value {
            Some(value) => template(value),
            None => Some(vec![literal(key)?].into()),
        }),
        _ => None,
    }
}

/// An object with the keys of `members`, if those are literal and all different.
fn object(members: &[Member<'_>], value: impl Fn(&Member<'_>) -> Option<Value>) -> Option<Value> {
    let all = members.iter().map(|member| Some((text(&member.0)?.into(), value(member)?)));
    all.collect::<Option<Object>>().filter(|object| object.len() == members.len()).map(Value::from)
}
