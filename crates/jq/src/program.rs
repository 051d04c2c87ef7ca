//! Compiles jq source into a jaq program that has no access to anything but its input and variables.

use std::thread;

use jaq_core::{
    Ctx, ValXs, Vars,
    compile::Undefined,
    load::{
        self, Arena, File, Lexer, Loader, Parser,
        lex::{StrPart, Tok, Token},
        parse::{Def, Term},
    },
    native::Fun,
};

use super::{
    input::expects_data,
    library::{self, Data, WITHHELD},
    lower,
    optimize::Optimizer,
    predicate,
    reads::{Reads, Step},
    simple::{self, Simple},
    value::Value,
    variables::NAMES,
};

pub(super) struct Program {
    filter: jaq_core::Filter<Data>,
    /// The values of the optimizer's variables, which are declared after all others.
    constants: Vec<Value>,
}

impl Program {
    pub fn run(&self, input: Value, variables: &[Value]) -> ValXs<'_, Value> {
        let variables = Vars::new(variables.iter().chain(&self.constants).cloned());
        self.filter.id.run((Ctx::<Data>::new(&self.filter.lut, variables), input))
    }
}

const MAX_BYTES: usize = 16 * 1024;
const MAX_TOKENS: usize = 4096;
const MAX_NESTING: usize = 64;

/// The compiler's stack sizes, for a short source and for any source within the limits above. jaq recurses
/// once per operator. Only the used part of a stack takes memory, but `RLIMIT_DATA` counts all of it.
pub const COMPILER_STACKS: [usize; 2] = [8 << 20, 64 << 20];
const SHORT_BYTES: usize = 512;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

/// The results of the static analysis of an expression.
#[derive(Debug, Default)]
pub(super) struct Analysis {
    pub expects_data: bool,
    pub reads: Reads,
    pub simple: Option<Simple>,
    /// The steps of the path, if the expression is only a path such as `.a[].b`.
    pub path: Option<Vec<Step>>,
}

/// Compiles and analyzes `source` on a separate thread, so that it cannot overflow the caller's stack.
pub(super) fn check(source: &str) -> Result<Analysis, Invalid> {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(COMPILER_STACKS[usize::from(source.len() > SHORT_BYTES)])
            .spawn_scoped(scope, || {
                check_tokens(source)?;
                compile(source, false)?;
                let term =
                    load::parse(source, |parser| parser.term()).ok_or_else(|| first(std::iter::empty()))?;
                let short = Some(&term).filter(|_| source.len() <= simple::MAX_SOURCE_BYTES);
                let (simple, path) = (short.and_then(Simple::of), short.and_then(simple::path));
                Ok(Analysis { expects_data: expects_data(&term), reads: Reads::of(&term), simple, path })
            })
            .map_err(|error| Invalid(format!("the expression cannot be checked: {error}")))?
            .join()
            .unwrap_or_else(|_| Err(Invalid("the expression cannot be compiled".into())))
    })
}

pub(super) fn check_tokens(source: &str) -> Result<(), Invalid> {
    if source.len() > MAX_BYTES {
        return Err(Invalid(format!("the expression is longer than {MAX_BYTES} bytes")));
    }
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

pub(super) fn parse(source: &str, is_predicate: bool) -> Result<Term<&str>, Invalid> {
    let mut tokens = Lexer::new(source).lex().map_err(|errors| syntax(source, &load::Error::Lex(errors)))?;
    // Parse the original tokens first, so that syntax errors refer to what the author wrote.
    Parser::new(&tokens).parse(Parser::term).map_err(|errors| {
        let errors = errors.into_iter().map(|(what, found)| (what, Token::opt_as_str(found, source)));
        syntax(source, &load::Error::Parse(errors.collect()))
    })?;
    lower::tokens(&mut tokens);
    let mut term = Parser::new(&tokens).parse(Parser::term).map_err(|_| first(std::iter::empty()))?;
    if is_predicate {
        term = predicate::program(term);
    }
    lower::term(&mut term);
    Ok(term)
}

pub(super) fn compile(source: &str, is_predicate: bool) -> Result<Program, Invalid> {
    link(source, parse(source, is_predicate)?, Vec::new(), &NAMES)
}

/// Compiles `body`, which was parsed from `source`, with the standard library and `functions`.
pub(super) fn link<'s>(
    source: &'s str,
    mut body: Term<&'s str>,
    functions: Vec<Fun<Data>>,
    variables: &[&'static str],
) -> Result<Program, Invalid> {
    let mut optimizer = Optimizer::new(&mut body);
    optimizer.term(&mut body);
    let mut definitions = library::definitions_for(&mut body);
    definitions.iter_mut().for_each(|definition| optimizer.term(&mut definition.body));
    // jaq accepts an already parsed term only as a definition.
    let main = Def { name: "!main", args: Vec::new(), body };
    let entry = Def { name: "main", args: Vec::new(), body: Term::Call("!main", Vec::new()) };
    let arena = Arena::default();
    let modules = Loader::new(definitions.into_iter().chain([main, entry]))
        .load(&arena, File { code: "main", path: () })
        .map_err(|errors| first(errors.iter().map(|(_, error)| syntax(source, error))))?;
    let compiler = jaq_core::Compiler::default().with_funs(library::functions().chain(functions));
    let (names, constants) = optimizer.into_constants();
    let filter = compiler.with_global_vars(variables.iter().copied().chain(names)).compile(modules).map_err(
        |errors| {
            let errors = errors.iter().flat_map(|(_, errors)| errors);
            first(errors.map(|(name, kind)| located(source, name, &undefined(name, kind, variables))))
        },
    )?;
    Ok(Program { filter, constants })
}

/// Reports only the first error, since later ones mostly follow from it.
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

fn undefined(name: &str, kind: &Undefined, variables: &[&str]) -> String {
    match kind {
        Undefined::Var if !variables.is_empty() => {
            format!("unknown variable `{name}` (there are {})", variables.join(", "))
        }
        Undefined::Filter(_) if WITHHELD.contains(&name) => format!("`{name}` is not available"),
        Undefined::Filter(arity) => format!("unknown function `{name}/{arity}`"),
        other => format!("unknown {} `{name}`", other.as_str()),
    }
}

/// Adds the position of `part` in `source` to `message`. jaq reports locations as slices of the source.
pub(super) fn located(source: &str, part: &str, message: &str) -> Invalid {
    let offset = part.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
    let before = source.get(..offset).unwrap_or(source);
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Invalid(format!("{message} at line {line}, column {column}"))
}
