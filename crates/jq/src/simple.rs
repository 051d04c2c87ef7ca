//! The subset of jq that is provably cheap, and so runs in process without a worker: paths, literals,
//! comparisons, logic, arrays, objects, `map`, `select`, `pick` and `length`. None of them can loop.

mod item;
mod run;
#[cfg(test)]
mod tests;

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{BinaryOp, Term},
    },
    ops::{Cmp, Math},
    path::{Part, Path},
};
use outrigger_formats::json;

pub(super) use self::{item::Item, run::Run};
use super::Step;

/// Limiting the length of the source bounds the recursion depth.
pub(super) const MAX_SOURCE_BYTES: usize = 512;

#[derive(Debug)]
pub(super) enum Simple {
    Input,
    Caller,
    /// `$item`.
    Item,
    Argument(String),
    Step(String),
    /// A constant, as JSON text.
    Literal(String),
    Field(Key),
    Index(usize),
    Slice(usize, usize),
    Each,
    Length,
    Not,
    Select(Box<Self>),
    /// `IN(values)`.
    Among(Box<Self>),
    StartsWith(Box<Self>),
    EndsWith(Box<Self>),
    Array(Box<Self>),
    Object(Vec<(Key, Self)>),
    Binary(Box<Self>, Operator, Box<Self>),
}

#[derive(Debug)]
pub(super) struct Key {
    name: String,
    quoted: String,
}

#[derive(Debug)]
pub(super) enum Operator {
    Pipe,
    Comma,
    Else,
    And,
    Or,
    Add,
    Compare(Cmp),
}

/// The steps of `term`, if it is a path from its input.
pub(super) fn path(term: &Term<&str>) -> Option<Vec<Step>> {
    let step = |part: &Part<Term<&str>>| match part {
        Part::Index(name) => text(name).map(Step::Field),
        Part::Range(from, to) => (from.is_none() && to.is_none()).then_some(Step::Any),
    };
    match term {
        Term::Id => Some(Vec::new()),
        Term::Path(root, parts) if matches!(**root, Term::Id) => {
            parts.0.iter().map(|(part, _)| step(part)).collect()
        }
        _ => None,
    }
}

pub(super) fn text(term: &Term<&str>) -> Option<String> {
    let Term::Str(None, parts) = term else { return None };
    let piece = |part: &StrPart<&str, _>| match part {
        StrPart::Str(text) => Some(text.to_string()),
        StrPart::Char(c) => Some(c.to_string()),
        StrPart::Term(_) => None,
    };
    parts.iter().map(piece).collect()
}

fn position(term: &Term<&str>) -> Option<usize> {
    if let Term::Num(digits) = term { digits.parse::<u32>().ok()?.try_into().ok() } else { None }
}

impl Key {
    fn new(name: String) -> Self {
        Self { quoted: json::string(&name), name }
    }
}

impl Simple {
    pub fn of(term: &Term<&str>) -> Option<Self> {
        Some(match term {
            Term::Id => Self::Input,
            Term::Var("$caller") => Self::Caller,
            Term::Var("$item") => Self::Item,
            Term::Num(digits) if json::is_number(digits) => Self::Literal(digits.to_string()),
            Term::Str(..) => Self::Literal(json::string(&text(term)?)),
            Term::Arr(None) => Self::Literal("[]".into()),
            Term::Arr(Some(items)) => Self::Array(Self::of(items)?.into()),
            Term::Obj(members) => Self::object(members.iter().map(|(key, value)| {
                let name = text(key)?;
                let value =
                    value.as_ref().map_or_else(|| Some(Self::Field(Key::new(name.clone()))), Self::of);
                Some((name, value?))
            }))?,
            Term::Path(root, path) => Self::of_path(root, path)?,
            Term::Call(name, arguments) => Self::of_call(name, arguments)?,
            Term::BinOp(left, operator, right) => {
                let operator = match operator {
                    BinaryOp::Pipe(None) => Operator::Pipe,
                    BinaryOp::Comma => Operator::Comma,
                    BinaryOp::Alt => Operator::Else,
                    BinaryOp::And => Operator::And,
                    BinaryOp::Or => Operator::Or,
                    BinaryOp::Math(Math::Add) => Operator::Add,
                    BinaryOp::Cmp(comparison) => Operator::Compare(*comparison),
                    _ => return None,
                };
                Self::Binary(Self::of(left)?.into(), operator, Self::of(right)?.into())
            }
            _ => return None,
        })
    }

    fn of_call(name: &str, arguments: &[Term<&str>]) -> Option<Self> {
        let boxed = |term| Self::of(term).map(Box::new);
        Some(match (name, arguments) {
            ("null" | "true" | "false", []) => Self::Literal(name.into()),
            ("not", []) => Self::Not,
            ("length", []) => Self::Length,
            ("first", []) => Self::Index(0),
            ("select", [test]) => Self::Select(boxed(test)?),
            ("map", [each]) => Self::Array(Self::Each.then(Self::of(each)?).into()),
            ("pick", [fields]) => {
                Self::object(listed(fields).into_iter().map(|field| match &path(field)?[..] {
                    [Step::Field(name)] => Some((name.clone(), Self::of(field)?)),
                    _ => None,
                }))?
            }
            ("IN", [values]) => Self::Among(boxed(values)?),
            ("startswith", [start]) => Self::StartsWith(boxed(start)?),
            ("endswith", [end]) => Self::EndsWith(boxed(end)?),
            _ => return None,
        })
    }

    fn of_path(root: &Term<&str>, path: &Path<Term<&str>>) -> Option<Self> {
        let mut parts = path.0.iter().map(|(part, _)| part);
        let mut member = || if let Part::Index(name) = parts.next()? { text(name) } else { None };
        let root = match root {
            Term::Var("$args") => Self::Argument(member()?),
            Term::Var("$steps") => Self::Step(member()?),
            other => Self::of(other)?,
        };
        parts.try_fold(root, |parent, part| {
            let bound = |term: &Option<_>, open| term.as_ref().map_or(Some(open), position);
            Some(parent.then(match part {
                Part::Index(index) if let Some(index) = position(index) => Self::Index(index),
                Part::Index(name) => Self::Field(Key::new(text(name)?)),
                Part::Range(None, None) => Self::Each,
                Part::Range(from, to) => Self::Slice(bound(from, 0)?, bound(to, usize::MAX)?),
            }))
        })
    }

    /// Returns `None` if a key is repeated or a member is not simple.
    fn object(members: impl Iterator<Item = Option<(String, Self)>>) -> Option<Self> {
        let mut known: Vec<(Key, Self)> = Vec::new();
        for member in members {
            let (name, value) = member.filter(|(name, _)| known.iter().all(|(key, _)| key.name != *name))?;
            known.push((Key::new(name), value));
        }
        Some(Self::Object(known))
    }

    fn then(self, next: Self) -> Self {
        match self {
            Self::Input => next,
            first => Self::Binary(first.into(), Operator::Pipe, next.into()),
        }
    }

    /// Whether this is `null` or a comma list with `null`.
    fn has_literal_null(&self) -> bool {
        match self {
            Self::Literal(json) => json == "null",
            Self::Binary(left, Operator::Comma, right) => left.has_literal_null() || right.has_literal_null(),
            _ => false,
        }
    }
}

/// The terms of `a, b, c`.
fn listed<'t, 's>(term: &'t Term<&'s str>) -> Vec<&'t Term<&'s str>> {
    match term {
        Term::BinOp(left, BinaryOp::Comma, right) => [listed(left), listed(right)].concat(),
        one => vec![one],
    }
}
