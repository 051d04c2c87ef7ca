//! Rewrites a parsed expression so that jaq's evaluator gives jq's results.
//!
//! Unlike jq, jaq assigns without paths, combines the outputs of two operands in the opposite order, forks a
//! `reduce` at each output of its update, and binds `%` tighter than `*`. Generated names start with `!`,
//! which users cannot write.

use std::mem::take;

use jaq_core::{
    load::{
        lex::{StrPart, Tok, Token},
        parse::{self, BinaryOp, Pattern},
    },
    ops::Math,
    path::{Opt, Part, Path},
};

type Term<'s> = parse::Term<&'s str>;

const HELD: [&str; 3] = ["$!0", "$!1", "$!2"];
const REMAINDER: &str = "!remainder";

/// The multi-argument functions that jq implements in C. In their outputs the last argument varies slowest.
const IN_C: &str = "atan2 copysign drem fdim fma fmax fmin fmod hypot jn ldexp nextafter nexttoward pow \
                    remainder scalb scalbln setpath yn";

/// Rewrites `a % b` as `a * !remainder * b`, so that it is parsed with the precedence of `*`.
pub(super) fn tokens(all: &mut Vec<Token<&str>>) {
    for mut token in take(all) {
        inside(&mut token);
        match token {
            Token("%", Tok::Sym) => {
                all.extend([Token("*", Tok::Sym), Token(REMAINDER, Tok::Word), Token("*", Tok::Sym)]);
            }
            token => all.push(token),
        }
    }
}

fn inside(token: &mut Token<&str>) {
    match &mut token.1 {
        Tok::Block(inner) => tokens(inner),
        Tok::Str(parts) => interpolations(parts).for_each(inside),
        _ => {}
    }
}

pub(super) fn term(term: &mut Term) {
    if let Term::BinOp(left, op @ BinaryOp::Math(Math::Mul), _) = term
        && let Term::BinOp(dividend, _, marker) = &mut **left
        && matches!(**marker, Term::Call(REMAINDER, _))
    {
        (**left, *op) = (take(&mut **dividend), BinaryOp::Math(Math::Rem));
    }
    children(term).into_iter().for_each(self::term);
    *term = match take(term) {
        Term::BinOp(left, op, right) => binary(*left, op, *right),
        Term::Str(format, parts) if parts.iter().filter(|part| !is_single_part(part)).count() > 1 => {
            let parts = parts.into_iter().map(|part| Term::Str(format, vec![part]));
            parts.reduce(|left, right| binary(left, BinaryOp::Math(Math::Add), right)).unwrap_or_default()
        }
        Term::Path(head, Path(parts)) => parts.into_iter().fold(*head, step),
        Term::Fold(name, items, pattern, arguments) => {
            Term::Fold(name, items, pattern, fold(name, arguments))
        }
        Term::Call(name, arguments)
            if (2..=HELD.len()).contains(&arguments.len()) && IN_C.split(' ').any(|it| it == name) =>
        {
            let call = Term::Call(name, HELD[..arguments.len()].iter().copied().map(Term::Var).collect());
            HELD.into_iter().zip(arguments).fold(call, |body, (name, argument)| bind(argument, name, body))
        }
        other => other,
    };
}

fn binary<'s>(left: Term<'s>, op: BinaryOp<&'s str>, right: Term<'s>) -> Term<'s> {
    let held = || Term::Var(HELD[0]);
    let modify = |paths, update| Term::Call("!modify", vec![paths, update]);
    match op {
        BinaryOp::Update => modify(left, right),
        BinaryOp::Assign => bind(right, HELD[0], modify(left, held())),
        BinaryOp::UpdateAlt => bind(right, HELD[0], modify(left, join(Term::Id, BinaryOp::Alt, held()))),
        BinaryOp::UpdateMath(math) => {
            bind(right, HELD[0], modify(left, join(Term::Id, BinaryOp::Math(math), held())))
        }
        BinaryOp::Math(_) | BinaryOp::Cmp(_) if !is_single(&left) && !is_single(&right) => {
            bind(right, HELD[0], join(left, op, held()))
        }
        // In a path expression, jaq's `//` would also yield the paths of false and null values.
        BinaryOp::Alt if !is_single(&left) => {
            let nothing = bind(Term::Call("!empty", Vec::new()), HELD[0], Term::Id);
            let if_true = Term::IfThenElse(vec![(Term::Id, Term::Id)], Some(nothing.into()));
            join(join(left, BinaryOp::Pipe(None), if_true), op, right)
        }
        _ => join(left, op, right),
    }
}

fn step<'s>(head: Term<'s>, (part, optional): (Part<Term<'s>>, Opt)) -> Term<'s> {
    match (head, part) {
        (head, Part::Index(key)) if !is_single(&key) => {
            bind(key, HELD[0], step(head, (Part::Index(Term::Var(HELD[0])), optional)))
        }
        (Term::Path(head, Path(mut parts)), part) => {
            parts.push((part, optional));
            Term::Path(head, Path(parts))
        }
        (head, part) => Term::Path(head.into(), Path(vec![(part, optional)])),
    }
}

/// Rewrites `reduce` and `foreach` to continue from the update's last output, or from null if it has none.
fn fold<'s>(name: &str, mut arguments: Vec<Term<'s>>) -> Vec<Term<'s>> {
    let pipe = |left, right| join(left, BinaryOp::Pipe(None), right);
    let last_or_null = |term| Term::Call("!last", vec![term]);
    let each = || Term::Path(Term::Id.into(), Path(vec![(Part::Range(None, None), Opt::Essential)]));
    match (name, &mut arguments[..]) {
        (_, [_, update, ..]) if is_single(update) => {}
        ("reduce", [_, update]) => *update = last_or_null(take(update)),
        // The state becomes the array of the update's outputs.
        ("foreach", [start, update, extract @ ..]) if extract.len() < 2 => {
            return vec![
                pipe(take(start), Term::Arr(Some(Term::Id.into()))),
                Term::Arr(Some(pipe(last_or_null(each()), take(update)).into())),
                pipe(each(), extract.first_mut().map(take).unwrap_or_default()),
            ];
        }
        _ => {}
    }
    arguments
}

pub(super) fn join<'s>(left: Term<'s>, op: BinaryOp<&'s str>, right: Term<'s>) -> Term<'s> {
    Term::BinOp(left.into(), op, right.into())
}

pub(super) fn bind<'s>(value: Term<'s>, name: &'s str, body: Term<'s>) -> Term<'s> {
    join(value, BinaryOp::Pipe(Some(Pattern::Var(name))), body)
}

/// Whether `term` plainly has exactly one output, and so needs no rewriting.
fn is_single(term: &Term) -> bool {
    match term {
        Term::Id | Term::Num(_) | Term::Var(_) | Term::Arr(_) | Term::Call("!modify", _) => true,
        Term::Str(_, parts) => parts.iter().all(is_single_part),
        Term::Neg(inner) => is_single(inner),
        Term::BinOp(left, BinaryOp::Math(_) | BinaryOp::Cmp(_) | BinaryOp::Pipe(_), right) => {
            is_single(right) && is_single(left)
        }
        Term::Path(head, Path(parts)) => {
            let is_one = |part: &_| matches!(part, (Part::Index(key), Opt::Essential) if is_single(key));
            is_single(head) && parts.iter().all(is_one)
        }
        _ => false,
    }
}

fn is_single_part(part: &StrPart<&str, Term>) -> bool {
    if let StrPart::Term(term) = part { is_single(term) } else { true }
}

fn interpolations<S, T>(parts: &mut [StrPart<S, T>]) -> impl Iterator<Item = &mut T> {
    parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None })
}

pub(super) fn children<'t, 's>(term: &'t mut Term<'s>) -> Vec<&'t mut Term<'s>> {
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) | Term::Break(_) | Term::Arr(None) => {
            Vec::new()
        }
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Str(_, parts) => interpolations(parts).collect(),
        Term::Obj(members) => {
            members.iter_mut().flat_map(|(key, value)| [key].into_iter().chain(value)).collect()
        }
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => {
            keys(pattern).into_iter().chain([&mut **left, right]).collect()
        }
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, items, pattern, arguments) => {
            keys(pattern).into_iter().chain([&mut **items]).chain(arguments).collect()
        }
        Term::TryCatch(body, handler) => [&mut **body].into_iter().chain(handler.as_deref_mut()).collect(),
        Term::IfThenElse(branches, otherwise) => {
            let branches = branches.iter_mut().flat_map(|(condition, then)| [condition, then]);
            branches.chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(definitions, rest) => {
            definitions.iter_mut().map(|it| &mut it.body).chain([&mut **rest]).collect()
        }
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(head, Path(parts)) => {
            let keys = parts.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(key) => [Some(key), None],
                Part::Range(start, end) => [start.as_mut(), end.as_mut()],
            });
            keys.flatten().chain([&mut **head]).collect()
        }
    }
}

fn keys<'t, 's>(pattern: &'t mut Pattern<&'s str>) -> Vec<&'t mut Term<'s>> {
    match pattern {
        Pattern::Var(_) => Vec::new(),
        Pattern::Arr(items) => items.iter_mut().flat_map(keys).collect(),
        Pattern::Obj(members) => {
            members.iter_mut().flat_map(|(key, inner)| keys(inner).into_iter().chain([key])).collect()
        }
    }
}
