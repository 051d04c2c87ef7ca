//! Detects whether an expression treats its input as structured data or as text.

use jaq_core::load::{
    lex::StrPart,
    parse::{BinaryOp, Term},
};

/// Functions that take text as input, and so work on an HTML page.
const TEXT_FUNCTIONS: &str = "css test match capture scan split splits sub gsub contains index rindex indices \
                              startswith endswith ltrimstr rtrimstr trimstr trim ltrim rtrim ascii_downcase \
                              ascii_upcase utf8bytelength @base64";

/// Functions that look at their input only through their arguments.
const PASSING: &str = "null true false empty now error first last limit range isempty";

/// Whether `term` uses its input in any way other than as text. On an HTML page such an expression fails, or
/// returns something like `[]` that looks like a valid result.
pub(super) fn expects_data(term: &Term<&str>) -> bool {
    let is_among = |names: &str, name: &str| names.split(' ').any(|known| known == name);
    match term {
        Term::Id | Term::Recurse => true,
        Term::Num(_) | Term::Var(_) | Term::Break(_) | Term::Arr(None) => false,
        Term::BinOp(left, BinaryOp::Pipe(_), right) if matches!(**left, Term::Id) => expects_data(right),
        Term::BinOp(left, BinaryOp::Pipe(None), right) if matches!(**left, Term::Call("tostring", _)) => {
            expects_data(right)
        }
        Term::BinOp(left, BinaryOp::Pipe(None), _) => expects_data(left),
        Term::BinOp(left, _, right) => expects_data(left) || expects_data(right),
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) | Term::Def(_, inner) => {
            expects_data(inner)
        }
        Term::Path(inner, _) | Term::TryCatch(inner, _) | Term::Fold(_, inner, ..) => expects_data(inner),
        Term::Str(_, parts) => parts.iter().any(|part| matches!(part, StrPart::Term(it) if expects_data(it))),
        Term::Obj(members) => members.iter().any(|(key, value)| match value {
            Some(value) => expects_data(key) || expects_data(value),
            None => !matches!(key, Term::Var(_)),
        }),
        Term::IfThenElse(branches, otherwise) => {
            let terms = branches.iter().flat_map(|(condition, then)| [condition, then]);
            terms.chain(otherwise.as_deref()).any(expects_data)
        }
        Term::Call("first" | "last" | "error", arguments) if arguments.is_empty() => true,
        Term::Call(name, arguments) if is_among(PASSING, name) => arguments.iter().any(expects_data),
        Term::Call(name, _) => !is_among(TEXT_FUNCTIONS, name),
    }
}
