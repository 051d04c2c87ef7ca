//! Character classes. A class points to shared Unicode tables instead of copying them, so it stays small.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use regex_syntax::hir::{self, HirKind};

/// The size limit of the table cache, which is needed because each property name has many spellings.
const MAX_TABLES: usize = 512;

/// Selects the meaning of `\w`, `\d`, `\s`, `.` and `$`, which differs between languages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Ecma,
    /// As in Java, Go and PHP.
    Ascii,
    /// As in Python and .NET.
    Unicode,
}

type Table = Arc<[(char, char)]>;

#[derive(Clone, Debug)]
pub enum Set {
    Range(char, char),
    Word,
    Digit,
    Space,
    LineBreak,
    Table(Table),
    /// A class such as `\p{Alpha}`, which matches only ASCII in Java, and all of Unicode in Ruby.
    Posix(Box<Set>),
    Not(Box<Set>),
    AnyCase(Box<Set>),
    Union(Vec<Set>),
}

impl Set {
    pub const ALL: Self = Self::Range('\0', char::MAX);

    pub fn one(c: char) -> Self {
        Self::Range(c, c)
    }

    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated { Self::Not(self.into()) } else { self }
    }

    /// The class of `\p{name}`.
    pub fn property(name: &str) -> Option<Self> {
        let union = |names: &[&str]| {
            names.iter().map(|it| Self::property(it)).collect::<Option<_>>().map(Self::Union)
        };
        let posix = match name {
            "Alnum" => union(&["Alphabetic", "Nd"])?,
            "Alpha" => union(&["Alphabetic"])?,
            "Lower" => union(&["Lowercase"])?,
            "Upper" => union(&["Uppercase"])?,
            "Digit" => union(&["Nd"])?,
            "Punct" => union(&["P", "S"])?,
            "Blank" => Self::Union(vec![Self::one('\t'), Self::property("Zs")?]),
            "Print" => union(&["Cc"])?.negated_if(true),
            "Graph" => union(&["Cc", "Z"])?.negated_if(true),
            "XDigit" => return Self::property("AHex"),
            "Word" => return Some(Self::Word),
            _ => return table(name).map(Self::Table),
        };
        Some(Self::Posix(posix.into()))
    }

    pub fn contains(&self, c: char, flavor: Flavor) -> bool {
        let is_wide = flavor == Flavor::Unicode && !c.is_ascii();
        match self {
            Self::Range(first, last) => (*first..=*last).contains(&c),
            Self::Word if is_wide => regex_syntax::is_word_character(c) || c.is_numeric(),
            Self::Word => c.is_ascii_alphanumeric() || c == '_',
            Self::Digit if is_wide => {
                c.is_numeric() && regex_syntax::is_word_character(c) && !c.is_alphabetic()
            }
            Self::Digit => c.is_ascii_digit(),
            Self::Space => match flavor {
                Flavor::Ecma => c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'),
                Flavor::Ascii => c.is_ascii() && c.is_whitespace(),
                Flavor::Unicode => c.is_whitespace() || ('\x1c'..='\x1f').contains(&c),
            },
            Self::LineBreak => {
                c == '\n' || (flavor == Flavor::Ecma && matches!(c, '\r' | '\u{2028}' | '\u{2029}'))
            }
            Self::Table(ranges) => ranges
                .get(ranges.partition_point(|(_, last)| *last < c))
                .is_some_and(|(first, _)| *first <= c),
            Self::Posix(set) => (c.is_ascii() || flavor != Flavor::Ascii) && set.contains(c, flavor),
            Self::Not(set) => !set.contains(c, flavor),
            Self::AnyCase(set) => cases(c).into_iter().any(|c| set.contains(c, flavor)),
            Self::Union(sets) => sets.iter().any(|set| set.contains(c, flavor)),
        }
    }

    /// The approximate cost of [`contains`](Self::contains), in quarters of a budget step.
    fn cost(&self) -> usize {
        match self {
            Self::Table(_) => 8,
            Self::Word | Self::Digit => 4,
            Self::Posix(set) | Self::Not(set) => 1 + set.cost(),
            Self::AnyCase(set) => 12 + 3 * set.cost(),
            Self::Union(sets) => sets.iter().map(Self::cost).sum(),
            _ => 1,
        }
    }
}

pub fn cases(c: char) -> [char; 3] {
    let only = |mut mapped: &mut dyn ExactSizeIterator<Item = char>| match mapped.len() {
        1 => Iterator::next(&mut mapped).unwrap_or(c),
        _ => c,
    };
    [c, only(&mut c.to_lowercase()), only(&mut c.to_uppercase())]
}

/// A set, and the budget steps that testing one character costs.
#[derive(Debug)]
pub struct Class {
    pub set: Set,
    pub steps: usize,
}

impl Class {
    pub fn new(set: Set) -> Arc<Self> {
        Arc::new(Self { steps: 1 + set.cost() / 4, set })
    }
}

fn table(name: &str) -> Option<Table> {
    static TABLES: LazyLock<Mutex<HashMap<String, Table>>> = LazyLock::new(Mutex::default);
    let name = name.replace([' ', '_', '-'], "").to_ascii_lowercase();
    if name.len() > 64 || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"=:.".contains(&byte)) {
        return None;
    }
    let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(table) = tables.get(&name) {
        return Some(table.clone());
    }
    let table: Table = match regex_syntax::parse(&format!(r"\p{{{name}}}")).ok()?.kind() {
        HirKind::Class(hir::Class::Unicode(class)) => class.iter().map(|it| (it.start(), it.end())).collect(),
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.chars().map(|c| (c, c)).collect(),
        _ => return None,
    };
    if tables.len() >= MAX_TABLES {
        tables.clear();
    }
    tables.insert(name, table.clone());
    Some(table)
}
