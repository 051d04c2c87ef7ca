//! Rewrites a parsed query: completes the arguments of `call` and `records`, and marks where it can fail.

use std::mem::take;

use jaq_core::{
    load::{
        lex::StrPart,
        parse::{self, BinaryOp},
    },
    path::Part,
};

use super::functions::AT;
use crate::{
    lower::children,
    optimize::template,
    program::{Invalid, located},
};

type Term<'s> = parse::Term<&'s str>;

const OF_ARRAYS: [&str; 12] = [
    "length",
    "add",
    "map",
    "sort",
    "sort_by",
    "group_by",
    "unique",
    "unique_by",
    "min",
    "min_by",
    "max",
    "max_by",
];

/// Each offset into `source` as digits. A term borrows its text, so these must be there before it is.
pub(super) fn offsets(source: &str) -> Vec<String> {
    (0..source.len()).map(|offset| offset.to_string()).collect()
}

pub(super) fn term<'s>(term: &mut Term<'s>, source: &'s str, offsets: &'s [String]) -> Result<(), Invalid> {
    Rewriter { source, offsets, own: Vec::new() }.rewrite(term)
}

struct Rewriter<'s> {
    source: &'s str,
    offsets: &'s [String],
    /// The functions that the program defines.
    own: Vec<&'s str>,
}

impl<'s> Rewriter<'s> {
    fn rewrite(&mut self, term: &mut Term<'s>) -> Result<(), Invalid> {
        let can_fail = match term {
            Term::Def(definitions, _) => {
                self.own.extend(definitions.iter().map(|definition| definition.name));
                false
            }
            // A mark around a recursive call would cost it its place as a tail call.
            Term::Call(name, _) if self.own.contains(name) => false,
            Term::Call(name @ ("call" | "records"), arguments) => {
                complete(name, arguments).map_err(|why| located(self.source, name, why))?;
                true
            }
            Term::BinOp(left, BinaryOp::Pipe(None), right) if matches!(**left, Term::Call("records", _)) => {
                if let Some(name) = array_function(right).filter(|name| !self.own.contains(name)) {
                    let why = format!("records gives one record at a time, so write [records(…)] | {name}");
                    return Err(located(self.source, name, &why));
                }
                false
            }
            Term::Call(..) | Term::Path(..) | Term::BinOp(_, BinaryOp::Math(_), _) => true,
            Term::Obj(members) => {
                members.iter().any(|(key, value)| value.is_none() || !matches!(key, Term::Str(..)))
            }
            _ => false,
        };
        let start = can_fail.then(|| self.start(term)).flatten();
        // A mark within `map(.a)` or `sort_by(.a)` would hide it from the optimizer.
        let is_plain = matches!(term, Term::Call(name, arguments) if OF_ARRAYS.contains(name) && arguments.iter().all(is_template));
        children(term).into_iter().filter(|_| !is_plain).try_for_each(|child| self.rewrite(child))?;
        if let Some(start) = start {
            *term = Term::Call(AT, vec![Term::Num(&self.offsets[start]), take(term)]);
        }
        Ok(())
    }

    /// Where `term` begins in the source, as far as its names and literals tell.
    fn start(&self, term: &mut Term<'s>) -> Option<usize> {
        let own = match term {
            Term::Call(text, _) | Term::Var(text) | Term::Num(text) => Some(*text),
            Term::Str(_, parts) if let Some(StrPart::Str(text)) = parts.first() => Some(*text),
            _ => None,
        };
        // A generated name lies outside the source.
        let offset = own.map(|text| text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr()));
        let offset = offset
            .and_then(|offset| self.source.get(..offset))
            .map(|before| before.trim_end_matches(['.', '"', '[', '{', '(']).len());
        offset.or_else(|| children(term).into_iter().filter_map(|child| self.start(child)).min())
    }
}

/// The function for a whole array with which the pipeline `term` begins, if it does.
fn array_function<'s>(term: &Term<'s>) -> Option<&'s str> {
    match term {
        Term::BinOp(first, BinaryOp::Pipe(_), _) => array_function(first),
        Term::Call(name, _) => OF_ARRAYS.contains(name).then_some(name),
        _ => None,
    }
}

fn is_template(term: &Term<'_>) -> bool {
    template(term).is_some()
}

fn complete(name: &str, arguments: &mut Vec<Term<'_>>) -> Result<(), &'static str> {
    if arguments.iter().any(|argument| matches!(argument, Term::BinOp(_, BinaryOp::Comma, _)))
        && arguments.len() == 1
    {
        return Err("jq separates arguments with `;`, not `,`");
    }
    if let Some(Term::Call(_, none)) = arguments.first()
        && none.is_empty()
    {
        return Err("a tool's name goes in double quotes");
    }
    if let ("records", Some(path)) = (name, arguments.get_mut(2)) {
        *path = as_array(take(path)).ok_or("the third argument is only a path, such as .data.items")?;
    }
    let count = if name == "call" { 2 } else { 3 };
    if (1..count).contains(&arguments.len()) {
        arguments.resize_with(count, null);
    }
    Ok(())
}

/// Turns `.a[].b` into `["a", null, "b"]`, and leaves a path that is a value as it is.
fn as_array(path: Term<'_>) -> Option<Term<'_>> {
    let parts = match path {
        Term::Id => Vec::new(),
        Term::Path(head, parts) if matches!(*head, Term::Id) => parts.0,
        Term::Str(..) | Term::Arr(_) | Term::Var(_) => return Some(path),
        _ => return None,
    };
    let steps = parts.into_iter().map(|(part, _)| match part {
        Part::Index(key @ (Term::Str(..) | Term::Var(_))) => Some(key),
        Part::Range(None, None) => Some(null()),
        _ => None,
    });
    let steps = steps.collect::<Option<Vec<_>>>()?.into_iter();
    let list = steps.reduce(|list, step| Term::BinOp(list.into(), BinaryOp::Comma, step.into()));
    Some(Term::Arr(list.map(Box::new)))
}

fn null<'s>() -> Term<'s> {
    Term::Call("null", Vec::new())
}
