//! Parses a pattern into a syntax tree, and rewrites it in portable syntax in the same pass.

use std::collections::HashMap;

use super::{
    Dialect,
    class::{Class, Set},
    tree::{Assertion, Expr, Look, Tree, UNBOUNDED},
};

const MAX_NESTING: usize = 64;

pub type Parsed<T> = Result<T, &'static str>;

#[derive(Default)]
pub struct Parser<'p> {
    pub rest: &'p str,
    pub dialect: Dialect,
    pub flags: Flags,
    /// The portable form of the input so far. `None` once any part has no portable form.
    pub portable: Option<String>,
    pub names: HashMap<&'p str, usize>,
    /// The highest group number that any back-reference uses.
    pub referenced: usize,
    /// Whether any class contained a `[`, which starts a nested class in Java and .NET.
    pub may_nest_classes: bool,
    has_atomic_group: bool,
    has_capture_in_look: bool,
    groups: usize,
    nesting: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub any_case: bool,
    multiline: bool,
    dot_is_all: bool,
    is_verbose: bool,
}

impl<'p> Parser<'p> {
    pub fn new(text: &'p str, dialect: Dialect) -> Self {
        Self { rest: text, dialect, portable: Some(String::new()), ..Self::default() }
    }

    pub fn parse(mut self) -> Parsed<(Tree, Option<String>)> {
        let root = self.alternatives()?;
        if !self.rest.is_empty() {
            return Err("a ')' closes no group");
        }
        if self.referenced > self.groups {
            return Err("a back-reference names no group");
        }
        let captures = if self.referenced > 0 { self.groups } else { 0 };
        let is_ordered = self.has_atomic_group || (self.has_capture_in_look && captures > 0);
        Ok((Tree { root, captures, is_ordered }, self.portable))
    }

    pub fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    pub fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Consumes `prefix` if it comes next, and copies it unchanged to the portable form.
    pub fn copy(&mut self, prefix: &str) -> bool {
        self.skip(prefix).then(|| self.write(prefix)).is_some()
    }

    pub fn write(&mut self, text: &str) {
        self.portable.iter_mut().for_each(|portable| portable.push_str(text));
    }

    /// Consumes the input through `end`, and returns the text before `end`.
    pub fn until(&mut self, end: char) -> Parsed<&'p str> {
        let (text, rest) = self.rest.split_once(end).ok_or("a bracket is not closed")?;
        self.rest = rest;
        Ok(text)
    }

    /// An expression that matches one character of `set`, ignoring case if the `i` flag is on.
    pub fn char_in(&self, set: Set) -> Expr {
        Expr::Char(Class::new(if self.flags.any_case { Set::AnyCase(set.into()) } else { set }))
    }

    fn alternatives(&mut self) -> Parsed<Expr> {
        let mut branches = vec![self.sequence()?];
        while self.copy("|") {
            branches.push(self.sequence()?);
        }
        if branches.len() == 1 {
            return Ok(branches.remove(0));
        }
        // Merge single-character branches into one class, so that `(.|\n)*` needs no split per character.
        let sets =
            branches.iter().map(|it| if let Expr::Char(class) = it { Some(class.set.clone()) } else { None });
        Ok(match sets.collect() {
            Some(sets) => Expr::Char(Class::new(Set::Union(sets))),
            None => Expr::Either(branches),
        })
    }

    fn sequence(&mut self) -> Parsed<Expr> {
        let mut parts = Vec::new();
        while !self.skip_blanks().is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            parts.push(self.repeated(atom)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Sequence(parts) })
    }

    fn skip_blanks(&mut self) -> &'p str {
        while self.flags.is_verbose && self.rest.starts_with(|c: char| c == '#' || c.is_whitespace()) {
            self.rest = match self.rest.strip_prefix('#') {
                Some(comment) => comment.split_once('\n').unwrap_or_default().1,
                None => self.rest.trim_start(),
            };
        }
        self.rest
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let Flags { multiline, dot_is_all, .. } = self.flags;
        if self.copy("^") {
            return Ok(Expr::Assert(if multiline { Assertion::LineStart } else { Assertion::Start }));
        }
        if self.copy("$") {
            return Ok(Expr::Assert(if multiline { Assertion::LineEnd } else { Assertion::Dollar }));
        }
        if self.copy(".") {
            let set = if dot_is_all { Set::ALL } else { Set::LineBreak.negated_if(true) };
            return Ok(Expr::Char(Class::new(set)));
        }
        match self.next() {
            Some('(') => self.group(),
            Some('[') => self.class(),
            Some('\\') => self.escape(),
            Some(']') if self.may_nest_classes && self.dialect == Dialect::Any => Err("it may nest classes"),
            Some('*' | '+' | '?') | None => Err("a quantifier follows nothing that it could repeat"),
            Some(c) => Ok(self.literal(c)),
        }
    }

    fn repeated(&mut self, atom: Expr) -> Parsed<Expr> {
        let (min, max) = match self.skip_blanks().chars().next() {
            Some('*') if self.copy("*") => (0, UNBOUNDED),
            Some('+') if self.copy("+") => (1, UNBOUNDED),
            Some('?') if self.copy("?") => (0, 1),
            _ => match self.counts() {
                Some((min, max)) if min > max => return Err("a quantifier's counts are out of order"),
                Some(counts) => counts,
                None => return Ok(atom),
            },
        };
        // A quantifier is not portable after an assertion, or after a character above U+FFFF, where
        // JavaScript would repeat only the second half of the surrogate pair.
        let ends_astral =
            self.portable.as_ref().is_some_and(|it| it.chars().rev().take(24).any(|c| c.len_utf16() > 1));
        let is_quoted = matches!(&atom, Expr::Sequence(parts) if parts.is_empty());
        if matches!(atom, Expr::Assert(_) | Expr::Look(..)) || ends_astral || is_quoted {
            self.portable = None;
        }
        let is_lazy = self.copy("?");
        let repeat = Expr::Repeat { body: atom.into(), min, max, is_lazy };
        let repeat = if !is_lazy && self.skip("+") {
            self.has_atomic_group = true;
            self.portable = None;
            Expr::Look(Look::Atomic, repeat.into())
        } else {
            repeat
        };
        if self.counts().is_some() { Err("a quantifier follows another") } else { Ok(repeat) }
    }

    /// Parses `{2}`, `{2,}`, `{2,5}` or Python's `{,5}`. Any other brace is a literal.
    fn counts(&mut self) -> Option<(usize, usize)> {
        let inner = self.rest.strip_prefix('{')?;
        let (inner, rest) = inner.split_at(inner.find(|c: char| !c.is_ascii_digit() && !", ".contains(c))?);
        let rest = rest.strip_prefix('}')?;
        let count = |text: &str| text.trim().parse::<u32>().ok().map(|count| count as usize);
        let (min, max) = match inner.split_once(',').map(|(min, max)| (min.trim(), max.trim())) {
            None => (count(inner)?, count(inner)?),
            Some((min, "")) => (count(min)?, UNBOUNDED),
            Some(("", max)) => (0, count(max)?),
            Some((min, max)) => (count(min)?, count(max)?),
        };
        self.rest = rest;
        self.write(&match max {
            UNBOUNDED => format!("{{{min},}}"),
            _ if min == max => format!("{{{min}}}"),
            _ => format!("{{{min},{max}}}"),
        });
        if min.max(if max == UNBOUNDED { 0 } else { max }) > i32::MAX as usize {
            self.portable = None;
        }
        Some((min, max))
    }

    fn group(&mut self) -> Parsed<Expr> {
        if self.skip("?#") {
            self.portable = None;
            return self.until(')').map(|_| Expr::Sequence(Vec::new()));
        }
        if self.skip("?P=") {
            let name = self.until(')')?;
            return self.backreference(self.names.get(name).copied());
        }
        self.write("(");
        let outer_flags = self.flags;
        let looks = [
            ("?=", Look::Ahead { is_negated: false }),
            ("?!", Look::Ahead { is_negated: true }),
            ("?<=", Look::Behind { is_negated: false }),
            ("?<!", Look::Behind { is_negated: true }),
            ("?>", Look::Atomic),
        ];
        let look = looks.into_iter().find(|(prefix, _)| self.copy(prefix)).map(|(_, look)| look);
        let mut capture = None;
        if look.is_none() && !self.copy("?:") {
            let naming = [("?P<", '>'), ("?<", '>'), ("?'", '\'')].into_iter().find(|(it, _)| self.skip(it));
            if naming.is_some() || !self.skip("?") {
                self.groups += 1;
                capture = Some(self.groups);
            } else if self.set_flags()? == ')' {
                return Ok(Expr::Sequence(Vec::new()));
            }
            if let Some((_, end)) = naming {
                let name = self.until(end)?;
                self.names.insert(name, self.groups);
            }
        }
        let groups_before = self.groups;
        let body = self.group_body()?;
        self.has_atomic_group |= look == Some(Look::Atomic);
        self.has_capture_in_look |= look.is_some() && self.groups > groups_before;
        self.flags = outer_flags;
        let varies = || body.width().0 != body.width().1;
        // JavaScript has no atomic groups, and Python requires a look-behind to have a fixed width.
        if look == Some(Look::Atomic) || (matches!(look, Some(Look::Behind { .. })) && varies()) {
            self.portable = None;
        }
        Ok(match (look, capture) {
            (Some(look), _) => Expr::Look(look, body.into()),
            (_, Some(group)) => Expr::Capture(group, body.into()),
            _ => body,
        })
    }

    fn group_body(&mut self) -> Parsed<Expr> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err("its groups nest more than 64 deep");
        }
        let body = self.alternatives()?;
        self.nesting -= 1;
        if self.copy(")") { Ok(body) } else { Err("a group is not closed") }
    }

    /// Reads the flags of `(?i-s)` or `(?i:…)`, and returns the character that ends them.
    fn set_flags(&mut self) -> Parsed<char> {
        self.portable = None;
        let mut is_on = true;
        loop {
            match self.next() {
                Some('i') => self.flags.any_case = is_on,
                Some('m') => self.flags.multiline = is_on,
                Some('s') => self.flags.dot_is_all = is_on,
                Some('x') => self.flags.is_verbose = is_on,
                // Accepted but ignored: these flags select a flavor, or swap greedy and lazy quantifiers.
                Some('u' | 'U' | 'a' | 'd') => {}
                Some('-') => is_on = false,
                Some(end @ (')' | ':')) => return Ok(end),
                _ => return Err("a group starts with unknown syntax"),
            }
        }
    }
}
