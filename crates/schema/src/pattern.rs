//! A regular expression engine for `pattern`, which accepts the syntax of several languages.
//!
//! Matching must be charged to a call's [`Budget`], and no library that supports look-around can do that.
//! This matcher stops within about 30 ms on each of these inputs, which stall the libraries:
//!
//! - fancy-regex 0.20 limits only backtracking. `^(?:(?=.*x).)*$` on 100 KB takes 9 s, even with a limit of
//!   1,000 backtracks, and `(?=.*\d)(?=.*[A-Z]).{8,}` takes as long under the default limit.
//! - regress 0.12 has no limit. `^(\w+\s?)*$` on 61 bytes takes more than 20 s.
//!
//! Compiled patterns are also much smaller here, because this matcher works on characters. regex-automata,
//! which fancy-regex builds on, expands each class into byte sequences. Fifty patterns like
//! `^\p{L}[\p{L}\p{N} _-]{0,99}$` take 46 KiB and 0.3 ms to compile here, 82 MiB and 0.5 s as lazy DFAs, and
//! 204 MiB and 1.2 s in fancy-regex.

mod class;
mod escape;
mod matcher;
mod parser;
mod program;
mod tree;

use self::{class::Flavor, parser::Parser, program::Program, tree::Tree};
use super::budget::{Budget, Metered};

/// A larger program is not cached. It is compiled for each text, since a short text needs fewer instructions.
const MAX_KEPT_INSTRUCTIONS: usize = 512;
const MAX_INSTRUCTIONS: usize = 1_000_000;
const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// ECMA-262, as JSON Schema specifies, plus other languages' syntax that does not conflict with it.
    #[default]
    Ecma,
    /// For a service in an unknown language. A text passes if it matches in JavaScript, Java, Python or .NET.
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

    /// Whether the pattern matches anywhere in `text`.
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
        // All flavors agree on printable ASCII, so only other text needs to be searched again.
        budget.spend(text.len() / 16)?;
        let may_differ =
            self.dialect == Dialect::Any && !text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        Ok(may_differ
            && (matcher::search(program, text, Flavor::Unicode, budget)?
                || matcher::search(program, text, Flavor::Ascii, budget)?))
    }
}

/// Rewrites the pattern in portable syntax, which Python and ECMA-262 (with or without the `u` flag) all
/// accept. Returns `None` if the pattern is invalid or has no such form.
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
