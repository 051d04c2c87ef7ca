//! Static analysis of the paths that an expression reads. An untraceable value counts as fully read.

mod analysis;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, fmt};

/// The root of a [`Path`] into the expression's input.
pub const INPUT: &str = ".";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Field(String),
    /// Any item of an array, or any member of an object.
    Any,
}

/// A part of the input or of a variable, such as `$args.order.amount`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    pub root: &'static str,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The result may depend on anything at or below these, and on nothing else.
    pub paths: BTreeSet<Path>,
    /// Every field name and string literal.
    pub literals: BTreeSet<String>,
    /// The operands of each comparison that fails a rule if all of them are missing.
    pub comparisons: Vec<Vec<Path>>,
    /// The paths that the expression compares with `null`, looks up with `has` or defaults with `//`.
    pub tested_for_null: BTreeSet<Path>,
    pub calls_css: bool,
}

impl Path {
    /// The first field name of the path, or `None` if the path is the whole root or starts with a wildcard.
    pub fn member(&self) -> Option<&str> {
        if let Some(Step::Field(name)) = self.steps.first() { Some(name) } else { None }
    }

    fn starts_with(&self, prefix: &Self) -> bool {
        self.root == prefix.root && self.steps.starts_with(&prefix.steps)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.root != INPUT || self.member().is_none() {
            f.write_str(self.root)?;
        }
        self.steps.iter().try_for_each(|step| match step {
            Step::Field(name) => write!(f, ".{}", name.escape_debug()),
            Step::Any => f.write_str("[]"),
        })
    }
}

impl Reads {
    pub fn under(&self, root: &str) -> impl Iterator<Item = &Path> + Clone {
        self.paths.iter().filter(move |path| path.root == root)
    }

    pub fn has(&self, root: &str) -> bool {
        self.under(root).next().is_some()
    }

    /// Whether it may read the member `name` of `root`.
    pub fn has_member(&self, root: &str, name: &str) -> bool {
        self.under(root).any(|path| path.member().is_none_or(|member| member == name))
    }
}
