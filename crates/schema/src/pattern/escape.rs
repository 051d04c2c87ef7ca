//! Parses escapes and classes.

use super::{
    Dialect,
    class::{Class, Set},
    parser::{Parsed, Parser},
    tree::{Assertion, Expr},
};

/// The punctuation that ECMA-262 allows to be escaped when the `u` flag is set.
const SYNTAX: &str = r"^$\.*+?()[]{}|/";

/// A parsed escape or class member.
enum Item {
    Char(char),
    Set(Set),
}

impl Parser<'_> {
    pub fn literal(&mut self, c: char) -> Expr {
        self.write_char(c, c != '/' && SYNTAX.contains(c));
        self.char_in(Set::one(c))
    }

    fn write_char(&mut self, c: char, is_escaped: bool) {
        self.write(if is_escaped { "\\" } else { "" });
        self.write(c.encode_utf8(&mut [0; 4]));
    }

    pub fn backreference(&mut self, group: Option<usize>) -> Parsed<Expr> {
        let group = group.filter(|group| *group > 0).ok_or("a back-reference names no group")?;
        self.referenced = self.referenced.max(group);
        Ok(Expr::Backreference { group, any_case: self.flags.any_case })
    }

    /// Parses an escape outside a class, after its backslash.
    pub fn escape(&mut self) -> Parsed<Expr> {
        let assertions = [
            ("A", "^", Assertion::Start),
            ("z", "$", Assertion::End),
            ("Z", "$", Assertion::LastLineEnd),
            ("b", r"\b", Assertion::WordBoundary { is_negated: false }),
            ("B", r"\B", Assertion::WordBoundary { is_negated: true }),
        ];
        if let Some((_, portable, assertion)) = assertions.into_iter().find(|(it, ..)| self.skip(it)) {
            self.write(portable);
            return Ok(Expr::Assert(assertion));
        }
        if self.skip("Q") {
            let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.rest = rest;
            if rest.starts_with(['*', '+', '?', '{']) && quoted.chars().count() != 1 {
                return Err("a quantifier follows quoted text");
            }
            return Ok(Expr::Sequence(quoted.chars().map(|c| self.literal(c)).collect()));
        }
        if self.rest.starts_with(|c| matches!(c, '1'..='9' | 'k')) {
            // Back-references are not portable: languages disagree on a reference to an unmatched group.
            self.portable = None;
            let group = if self.skip("k<") {
                let name = self.until('>')?;
                self.names.get(name).copied()
            } else {
                self.number(10, 1..=2).map(|group| group as usize)
            };
            return self.backreference(group);
        }
        Ok(match self.escaped(false)? {
            Item::Char(c) => self.char_in(Set::one(c)),
            Item::Set(set) => self.char_in(set),
        })
    }

    /// Parses a character class, after its `[`.
    pub fn class(&mut self) -> Parsed<Expr> {
        self.write("[");
        let is_negated = self.copy("^");
        if self.rest.starts_with(']') {
            // In ECMA-262 this `]` closes an empty class. In other languages it is a literal.
            self.portable = None;
            if self.dialect == Dialect::Any {
                return Err("a class starts with ']'");
            }
        }
        let mut sets = Vec::new();
        while !self.copy("]") {
            let first = self.member(sets.is_empty())?;
            let is_range = self.rest.starts_with('-') && !self.rest.starts_with("-]");
            let escaped = self.rest.strip_prefix("-\\").unwrap_or_default();
            let is_range = is_range && !escaped.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']);
            sets.push(match first {
                Item::Char(first) if is_range && self.copy("-") => match self.member(false)? {
                    Item::Char(last) if first <= last => Set::Range(first, last),
                    _ => return Err("a range is out of order"),
                },
                Item::Char(c) => Set::one(c),
                Item::Set(set) => set,
            });
        }
        let set = Set::Union(sets);
        let set = if self.flags.any_case { Set::AnyCase(set.into()) } else { set };
        Ok(Expr::Char(Class::new(set.negated_if(is_negated))))
    }

    fn member(&mut self, is_first: bool) -> Parsed<Item> {
        if self.dialect == Dialect::Any && (self.rest.starts_with("&&") || self.rest.starts_with("[:")) {
            return Err("it may intersect or nest classes");
        }
        let item = match self.next().ok_or("a class is not closed")? {
            '\\' => self.escaped(true)?,
            c => {
                self.may_nest_classes |= c == '[';
                // Escape a hyphen in the middle of a class, since Python reads `\w-x` as a range.
                let is_at_edge = is_first || self.rest.starts_with(']');
                self.write_char(c, c == '[' || (c == '-' && !is_at_edge));
                Item::Char(c)
            }
        };
        // Without the `u` flag, JavaScript reads a character above U+FFFF as two surrogates.
        if matches!(item, Item::Char(c) if c.len_utf16() > 1) {
            self.portable = None;
        }
        Ok(item)
    }

    /// Parses an escape that matches one character, such as `\n` or `\d`.
    fn escaped(&mut self, in_class: bool) -> Parsed<Item> {
        let letter = self.next().ok_or("it ends with a backslash")?;
        let set = |set: Set| Item::Set(set.negated_if(letter.is_ascii_uppercase()));
        let item = match letter {
            'd' | 'D' => set(Set::Digit),
            'w' | 'W' => set(Set::Word),
            's' | 'S' => set(Set::Space),
            'n' => Item::Char('\n'),
            'r' => Item::Char('\r'),
            't' => Item::Char('\t'),
            'f' => Item::Char('\x0c'),
            'b' => Item::Char('\x08'),
            // In Java and PHP, `\v` matches any vertical whitespace.
            'v' if self.dialect == Dialect::Any && !self.rest.starts_with('-') => {
                let ranges = [('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')];
                Item::Set(Set::Union(ranges.map(|(first, last)| Set::Range(first, last)).into()))
            }
            'v' => Item::Char('\x0b'),
            'p' | 'P' => return self.property().map(set),
            _ if letter.is_ascii_alphanumeric() => return self.coded(letter).map(Item::Char),
            _ => {
                self.write_char(letter, SYNTAX.contains(letter) || (in_class && letter == '-'));
                return Ok(Item::Char(letter));
            }
        };
        self.write_char(letter, true);
        Ok(item)
    }

    fn property(&mut self) -> Parsed<Set> {
        self.portable = None;
        let name = if self.skip("{") { self.until('}')?.into() } else { String::from_iter(self.next()) };
        let bare = name.strip_prefix('^');
        // `IsGreek` is a script in Java and a block in .NET, and `InGreek` is Java's block.
        let is_block =
            |it: &str| it.starts_with("Is") && Set::property(&format!("sc={}", &it[2..])).is_some();
        let set = Set::property(bare.unwrap_or(&name))
            .filter(|_| self.dialect == Dialect::Ecma || !is_block(&name));
        Ok(set.ok_or("it names an unknown Unicode property")?.negated_if(bare.is_some()))
    }

    /// Parses an escape that gives a character by its code, such as `\x41` or `\cJ`.
    fn coded(&mut self, letter: char) -> Parsed<char> {
        let before = self.rest;
        let code = match letter {
            'x' | 'u' if self.skip("{") => self.number(16, 1..=8).filter(|_| self.skip("}")),
            'x' => self.number(16, 2..=2),
            'U' => self.number(16, 8..=8),
            'u' => match self.number(16, 4..=4) {
                Some(high @ 0xd800..0xdc00) if self.skip(r"\u") => {
                    let low = self.number(16, 4..=4).filter(|low| (0xdc00..0xe000).contains(low));
                    low.map(|low| 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))
                }
                code => code,
            },
            'c' => self.next().filter(char::is_ascii_alphabetic).map(|c| u32::from(c) % 32),
            '0' => self.number(8, 1..=2).or(Some(0)),
            'a' => Some(7),
            'e' => Some(0x1b),
            _ => return Err("it has an unknown escape"),
        };
        let c = code.and_then(char::from_u32).ok_or("an escape is not the code of a character")?;
        let digits = &before[..before.len() - self.rest.len()];
        match (letter, digits.len()) {
            _ if c.len_utf16() > 1 => self.portable = None,
            ('x', 2) | ('u', 4) if !digits.starts_with('{') => self.write(&format!("\\{letter}{digits}")),
            _ => self.write(&format!("\\u{:04x}", u32::from(c))),
        }
        Ok(c)
    }

    fn number(&mut self, radix: u32, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
        let count = self.rest.chars().take(*digits.end()).take_while(|c| c.is_digit(radix)).count();
        let (number, rest) = self.rest.split_at(count);
        self.rest = rest;
        u32::from_str_radix(number, radix).ok().filter(|_| digits.contains(&count))
    }
}
