//! Regular expressions, in the dialects that services write them in.
//!
//! The matcher is written here because it must charge its work to a call's [`Budget`], and no library with
//! look-around can. It stops within about 30 ms on each of these inputs:
//!
//! - fancy-regex 0.20 limits only backtracking. `^(?:(?=.*x).)*$` on 100 KB takes 9 s, even with a limit of
//!   1,000 backtracks, and `(?=.*\d)(?=.*[A-Z]).{8,}` takes as long under the default limit.
//! - regress 0.12 has no limit. `^(\w+\s?)*$` on 61 bytes takes more than 20 s.
//!
//! It also matches by characters, where regex-automata, which fancy-regex builds on, compiles each class to
//! bytes. Fifty patterns like `^\p{L}[\p{L}\p{N} _-]{0,99}$` take 46 KiB and 0.3 ms to compile here, 82 MiB and
//! 0.5 s as lazy DFAs, and 204 MiB and 1.2 s in fancy-regex.

mod class;
mod escape;
mod matcher;
mod parser;
mod program;
mod tree;

use self::{class::Flavor, parser::Parser, program::Program, tree::Tree};
use super::budget::{Budget, Metered};

/// A larger program is built for each text, where the text's length can shorten it.
const MAX_KEPT_INSTRUCTIONS: usize = 512;
const MAX_INSTRUCTIONS: usize = 1_000_000;
const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// ECMA-262, as JSON Schema asks, with the syntax of other languages where it has no meaning of its own.
    Ecma,
    /// That of an unknown service. A text matches if it would in JavaScript, Java, Python or .NET.
    Any,
}

#[derive(Debug)]
pub struct Pattern {
    text: Box<str>,
    dialect: Dialect,
    tree: Tree,
    program: Option<Program>,
}

impl Pattern {
    pub fn new(text: &str, dialect: Dialect) -> Result<Self, &'static str> {
        let (tree, _) = parse(text, dialect)?;
        let program = match tree.instructions(usize::MAX) {
            size if size > MAX_INSTRUCTIONS => return Err("it repeats groups too many times"),
            size if size > MAX_KEPT_INSTRUCTIONS.min(16 * text.len()) => None,
            _ => Some(Program::new(&tree, usize::MAX)),
        };
        Ok(Self { text: text.into(), dialect, tree, program })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it matches somewhere in `text`.
    pub(super) fn matches(&self, text: &str, budget: &mut Budget) -> Metered<bool> {
        let built;
        let program = match &self.program {
            Some(program) => program,
            None => {
                budget.spend(self.text.len())?;
                budget.spend(self.tree.instructions(text.len()).saturating_mul(16))?;
                built = Program::new(&self.tree, text.len());
                &built
            }
        };
        if matcher::search(program, text, Flavor::Ecma, budget)? {
            return Ok(true);
        }
        // The languages agree on printable ASCII.
        budget.spend(text.len() / 16)?;
        let may_differ =
            self.dialect == Dialect::Any && !text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        Ok(may_differ
            && (matcher::search(program, text, Flavor::Unicode, budget)?
                || matcher::search(program, text, Flavor::Ascii, budget)?))
    }
}

/// The pattern in syntax that both ECMA-262, with or without its `u` flag, and Python read, if it has one.
pub fn portable(text: &str, dialect: Dialect) -> Option<String> {
    parse(text, dialect).ok()?.1
}

pub fn is_readable(text: &str, dialect: Dialect) -> bool {
    parse(text, dialect).is_ok()
}

fn parse(text: &str, dialect: Dialect) -> Result<(Tree, Option<String>), &'static str> {
    if text.len() > MAX_BYTES { Err("it is longer than 64 KiB") } else { Parser::new(text, dialect).parse() }
}

#[cfg(test)]
mod tests;
