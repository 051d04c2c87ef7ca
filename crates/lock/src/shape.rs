//! The shape of an answer: which fields it has, and which kind of value is in each.

mod explore;
mod path;
mod sample;
mod schema;

use std::{collections::BTreeMap, fmt, ops::BitOrAssign};

use outrigger_formats::fields::Fields;
use serde::{Deserialize, Serialize};

pub use self::{
    explore::{Part, explore},
    path::Path,
    sample::{Findings, Sample},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shape(BTreeMap<Path, Kinds>);

/// The kinds of value that a field may hold, other than null. With none, nothing is known of it or below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Kinds(u8);

#[derive(Debug, PartialEq)]
pub enum FieldChange {
    New(Path),
    /// A field, and the fields that were inside it.
    Gone(Path, Vec<Path>),
    Retyped(Path, Kinds, Kinds),
}

impl Shape {
    /// How `now` differs. A field inside another that came or went is not a change of its own.
    pub fn changes(&self, now: &Self) -> Vec<FieldChange> {
        let old = self.0.iter().filter_map(|(path, &before)| match now.0.get(path) {
            Some(&kinds) => (kinds != before).then(|| FieldChange::Retyped(path.clone(), before, kinds)),
            None => now.lacks(path).then(|| FieldChange::Gone(path.clone(), self.inside(path))),
        });
        let new = now.0.keys().filter(|path| self.lacks(path));
        old.chain(new.cloned().map(FieldChange::New)).collect()
    }

    pub fn fields(&self) -> Fields {
        let mut fields = Fields::default();
        self.0.keys().for_each(|path| path.add_to(&mut fields));
        fields
    }

    /// Whether this shape describes the parent of `path`, and has nothing at `path`.
    fn lacks(&self, path: &Path) -> bool {
        let parent = path.parent().and_then(|parent| self.0.get(&parent));
        parent.is_some_and(|kinds| kinds.is_known()) && !self.0.contains_key(path)
    }

    fn inside(&self, outer: &Path) -> Vec<Path> {
        let alike = self.0.range(outer..).map(|(path, _)| path).take_while(|path| path.starts_like(outer));
        alike.filter(|path| path.is_inside(outer)).cloned().collect()
    }
}

impl FieldChange {
    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Gone(..))
    }

    /// Every field that can no longer be read as before, and what has become of it.
    pub fn lost(&self) -> Vec<(&Path, String)> {
        match self {
            Self::Gone(path, inside) => {
                [path].into_iter().chain(inside).map(|path| (path, format!("{path} has gone"))).collect()
            }
            Self::Retyped(path, ..) => vec![(path, self.to_string())],
            Self::New(_) => Vec::new(),
        }
    }
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New(path) => write!(f, "{path} is new"),
            Self::Gone(path, _) => write!(f, "{path} has gone"),
            Self::Retyped(path, before, now) => write!(f, "{path} was {before}, and is now {now}"),
        }
    }
}

impl Kinds {
    pub const STRING: Self = Self(1);
    pub const NUMBER: Self = Self(2);
    pub const BOOLEAN: Self = Self(4);
    pub const OBJECT: Self = Self(8);
    pub const ARRAY: Self = Self(16);
    const UNKNOWN: &str = "unknown";
    const NAMES: [(Self, &str); 5] = [
        (Self::STRING, "string"),
        (Self::NUMBER, "number"),
        (Self::BOOLEAN, "boolean"),
        (Self::OBJECT, "object"),
        (Self::ARRAY, "array"),
    ];

    fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, known)| *known == name).map(|(kind, _)| kind)
    }

    fn is_known(self) -> bool {
        self.0 != 0
    }

    fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOrAssign for Kinds {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Self::NAMES.into_iter().filter(|(kind, _)| self.overlaps(*kind)).map(|(_, name)| name);
        if self.is_known() {
            f.write_str(&Vec::from_iter(names).join(" or "))
        } else {
            f.write_str(Self::UNKNOWN)
        }
    }
}

impl From<Kinds> for String {
    fn from(kinds: Kinds) -> Self {
        kinds.to_string()
    }
}

impl TryFrom<String> for Kinds {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut kinds = Self::default();
        for name in text.split(" or ").filter(|name| *name != Self::UNKNOWN) {
            kinds |= Self::named(name).ok_or("a field has a type that JSON does not have")?;
        }
        Ok(kinds)
    }
}
