//! The syntax tree of a pattern.

use std::sync::Arc;

use super::class::Class;

pub const UNBOUNDED: usize = usize::MAX;

#[derive(Debug)]
pub struct Tree {
    pub root: Expr,
    /// The number of groups to capture. Zero unless the pattern has a back-reference.
    pub captures: usize,
    /// Whether lazy and greedy quantifiers can give different results. That happens where the matcher commits
    /// to its first match: in an atomic group, or in a look-around that captures for a back-reference.
    pub is_ordered: bool,
}

#[derive(Debug)]
pub enum Expr {
    Char(Arc<Class>),
    Assert(Assertion),
    Sequence(Vec<Expr>),
    Either(Vec<Expr>),
    Repeat { body: Box<Expr>, min: usize, max: usize, is_lazy: bool },
    Capture(usize, Box<Expr>),
    Look(Look, Box<Expr>),
    Backreference { group: usize, any_case: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assertion {
    Start,
    End,
    /// `\Z`: the end, or just before a final newline.
    LastLineEnd,
    /// `$`: the same as `End` in the ECMA flavor, and as `LastLineEnd` in the others.
    Dollar,
    LineStart,
    LineEnd,
    WordBoundary {
        is_negated: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Ahead {
        is_negated: bool,
    },
    Behind {
        is_negated: bool,
    },
    /// An atomic group: it consumes its first match, and is never backtracked into.
    Atomic,
}

impl Tree {
    /// An upper bound on the size of the program that is compiled for a text of `length` bytes.
    pub fn instructions(&self, length: usize) -> usize {
        self.size(&self.root, length)
    }

    fn size(&self, expr: &Expr, length: usize) -> usize {
        match expr {
            Expr::Char(_) | Expr::Assert(_) | Expr::Backreference { .. } => 1,
            Expr::Sequence(parts) => {
                parts.iter().fold(1, |sum, it| sum.saturating_add(self.size(it, length)))
            }
            Expr::Either(parts) => {
                parts.iter().fold(2 * parts.len(), |sum, it| sum.saturating_add(self.size(it, length)))
            }
            Expr::Capture(_, body) | Expr::Look(_, body) => self.size(body, length).saturating_add(2),
            Expr::Repeat { body, min, max, is_lazy } => {
                let is_lazy = *is_lazy && self.is_ordered;
                if !is_lazy && self.as_run(body).is_some() {
                    return 1;
                }
                let copies = if *max >= length { min.saturating_add(1) } else { *max };
                self.size(body, length).saturating_add(4 + usize::from(is_lazy)).saturating_mul(copies.max(1))
            }
        }
    }

    /// The class and the count, if `expr` is a fixed number of characters of one class.
    pub fn as_run<'e>(&self, expr: &'e Expr) -> Option<(&'e Arc<Class>, usize)> {
        match expr {
            Expr::Char(class) => Some((class, 1)),
            Expr::Capture(_, body) if self.captures == 0 => self.as_run(body),
            Expr::Repeat { body, min, max, .. } if min == max && *min > 0 => {
                self.as_run(body).and_then(|(class, count)| Some((class, count.checked_mul(*min)?)))
            }
            _ => None,
        }
    }
}

impl Expr {
    /// The minimum and maximum length of a match, in characters.
    pub fn width(&self) -> (usize, usize) {
        match self {
            Self::Char(_) => (1, 1),
            Self::Capture(_, body) | Self::Look(Look::Atomic, body) => body.width(),
            Self::Assert(_) | Self::Look(..) => (0, 0),
            Self::Backreference { .. } => (0, UNBOUNDED),
            Self::Sequence(parts) => parts
                .iter()
                .map(Self::width)
                .fold((0, 0), |sum, it| (it.0.saturating_add(sum.0), it.1.saturating_add(sum.1))),
            Self::Either(parts) => parts
                .iter()
                .map(Self::width)
                .fold((UNBOUNDED, 0), |all, it| (all.0.min(it.0), all.1.max(it.1))),
            Self::Repeat { body, min, max, .. } => {
                let (least, most) = body.width();
                (least.saturating_mul(*min), most.saturating_mul(*max))
            }
        }
    }
}
