//! Compiles source into a jaq program that can reach nothing outside its input.

use std::thread;

use jaq_core::{
    compile::Undefined,
    data::JustLut,
    load::{
        self, Arena, File, Lexer, Loader,
        lex::{StrPart, Tok, Token},
    },
    native,
};
use jaq_json::Val;

use super::delete::delete_paths;

pub(super) type Program = jaq_core::Filter<JustLut<Val>>;

const MAX_BYTES: usize = 16 * 1024;
const MAX_TOKENS: usize = 4096;
const MAX_NESTING: usize = 64;

/// jaq's compiler recurses once for each operator. This holds the deepest source within the limits
/// above, and only the part that is used takes memory.
const COMPILER_STACK: usize = 64 * 1024 * 1024;

/// Functions that reach outside the expression, with the helpers that they are built from.
const WITHHELD: [&str; 7] = ["env", "halt", "halt_error", "debug", "debug_empty", "stderr", "stderr_empty"];

/// Why a source is not an expression.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

/// Compiles `source` on a stack of its own, so that the caller's is never at risk.
pub(super) fn check(source: &str) -> Result<(), Invalid> {
    if source.len() > MAX_BYTES {
        return Err(Invalid(format!("the expression is longer than {MAX_BYTES} bytes")));
    }
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(COMPILER_STACK)
            .spawn_scoped(scope, || check_tokens(source).and_then(|()| compile(source).map(drop)))
            .map_err(|error| Invalid(format!("the expression cannot be checked: {error}")))?
            .join()
            .unwrap_or_else(|_| Err(Invalid("the expression cannot be compiled".into())))
    })
}

fn check_tokens(source: &str) -> Result<(), Invalid> {
    let tokens = Lexer::new(source).lex().map_err(|errors| syntax(source, &load::Error::Lex(errors)))?;
    match tokens.first() {
        None => return Err(Invalid("the expression is empty; `.` is the whole input".into())),
        Some(Token(word @ ("import" | "include" | "module"), _)) => {
            return Err(located(source, word, "modules are not available"));
        }
        Some(_) => {}
    }
    let mut pending: Vec<_> = tokens.iter().map(|token| (token, 0)).collect();
    let mut count = 0;
    while let Some((Token(text, kind), depth)) = pending.pop() {
        count += 1;
        if count > MAX_TOKENS {
            return Err(Invalid(format!("the expression has more than {MAX_TOKENS} tokens")));
        }
        if depth > MAX_NESTING {
            return Err(located(source, text, &format!("brackets nest more than {MAX_NESTING} deep")));
        }
        match kind {
            Tok::Block(inner) => pending.extend(inner.iter().map(|token| (token, depth + 1))),
            Tok::Str(parts) => pending.extend(parts.iter().filter_map(|part| match part {
                StrPart::Term(token) => Some((token, depth)),
                StrPart::Str(_) | StrPart::Char(_) => None,
            })),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn compile(source: &str) -> Result<Program, Invalid> {
    let prelude =
        load::parse(include_str!("prelude.jq"), |parser| parser.defs()).expect("the prelude parses");
    let core = jaq_core::defs().filter(|definition| !matches!(definition.name, "del" | "delpaths"));
    let definitions = core.chain(jaq_std::defs()).chain(jaq_json::defs()).chain(prelude);
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain([delpaths()]);

    let arena = Arena::default();
    let modules = Loader::new(definitions.filter(|definition| !WITHHELD.contains(&definition.name)))
        .load(&arena, File { code: source, path: () })
        .map_err(|errors| first(errors.iter().map(|(_, error)| syntax(source, error))))?;
    jaq_core::Compiler::default()
        .with_funs(functions.filter(|(name, ..)| !WITHHELD.contains(name)))
        .with_global_vars(["$args", "$status", "$headers"])
        .compile(modules)
        .map_err(|errors| {
            let errors = errors.iter().flat_map(|(_, errors)| errors);
            first(errors.map(|(name, kind)| located(source, name, &undefined(name, kind))))
        })
}

fn delpaths() -> native::Fun<JustLut<Val>> {
    native::run::<JustLut<Val>>(("delpaths", native::v(1), |(mut context, input)| {
        let remaining = delete_paths(&input, &context.pop_var());
        native::bome(remaining.ok_or_else(|| jaq_json::Error::str("delpaths takes an array of paths")))
    }))
}

/// Later errors are mostly echoes of the first.
fn first(mut errors: impl Iterator<Item = Invalid>) -> Invalid {
    errors.next().unwrap_or_else(|| Invalid("the expression is not valid jq".into()))
}

fn syntax(source: &str, error: &load::Error<&str>) -> Invalid {
    let expected = |what: &str, found: &str| {
        let start: String = found.lines().next().unwrap_or_default().chars().take(20).collect();
        let message = match (what, found) {
            (_, "") => format!("expected {what} but the expression ends"),
            (_, found) if found.starts_with(['\'', '‘', '“']) => {
                "strings take plain double quotes".into()
            }
            ("nothing" | "token", _) => format!("unexpected `{start}`"),
            _ => format!("expected {what} but found `{start}`"),
        };
        located(source, found, &message)
    };
    match error {
        load::Error::Io(_) => Invalid("modules are not available".into()),
        load::Error::Lex(errors) => first(errors.iter().map(|(what, at)| expected(what.as_str(), at))),
        load::Error::Parse(errors) => first(errors.iter().map(|(what, at)| expected(what.as_str(), at))),
    }
}

fn undefined(name: &str, kind: &Undefined) -> String {
    match kind {
        Undefined::Var => format!("unknown variable `{name}` (there are $args, $status and $headers)"),
        Undefined::Filter(_) if WITHHELD.contains(&name) => format!("`{name}` is not available"),
        Undefined::Filter(arity) => format!("unknown function `{name}/{arity}`"),
        other => format!("unknown {} `{name}`", other.as_str()),
    }
}

/// Adds the position of `part`, which jaq gives as a slice of `source`.
fn located(source: &str, part: &str, message: &str) -> Invalid {
    let offset = part.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
    let before = source.get(..offset).unwrap_or(source);
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Invalid(format!("{message} at line {line}, column {column}"))
}
