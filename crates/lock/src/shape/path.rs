//! The place of a field in an answer, such as `$.items[].total`.

use std::{borrow::Cow, fmt};

use outrigger_formats::fields::Fields;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

const ITEMS: &str = "[]";
const ANY_FIELD: &str = "*";

/// Its text has `.name` for a field, `.*` for any field of a map, and `[]` for the items of an array. Those
/// characters are percent-encoded within a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(String);

impl Path {
    pub(super) fn root() -> Self {
        Self("$".into())
    }

    pub(super) fn field(&self, name: &str) -> Self {
        let mut path = format!("{}.", self.0);
        for c in name.chars() {
            match c {
                '.' | '[' | '*' | '%' => path += &format!("%{:02X}", u32::from(c)),
                _ => path.push(c),
            }
        }
        Self(path)
    }

    pub(super) fn any_field(&self) -> Self {
        Self(format!("{}.{ANY_FIELD}", self.0))
    }

    pub(super) fn items(&self) -> Self {
        Self(format!("{}{ITEMS}", self.0))
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_items(&self) -> bool {
        self.0.ends_with(ITEMS)
    }

    pub(super) fn parent(&self) -> Option<Self> {
        Some(Self(self.0[..self.0.rfind(['.', '['])?].into()))
    }

    /// The name of the field at the end of the path, if it ends at a named field.
    pub fn name(&self) -> Option<Cow<'_, str>> {
        let (_, name) = self.0.rsplit_once('.').filter(|(_, name)| *name != ANY_FIELD && !self.is_items())?;
        Some(percent_decode_str(name).decode_utf8_lossy())
    }

    pub(super) fn add_to(&self, mut fields: &mut Fields) {
        for (depth, step) in self.0.split('.').enumerate() {
            let name = step.trim_end_matches(ITEMS);
            if depth > 0 {
                fields = fields.member(&percent_decode_str(name).decode_utf8_lossy());
            }
            fields = step.matches(ITEMS).fold(fields, |fields, _| fields.items());
        }
    }

    pub(super) fn starts_like(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    pub(super) fn is_inside(&self, outer: &Self) -> bool {
        self.0.strip_prefix(&outer.0).is_some_and(|rest| rest.starts_with(['.', '[']))
    }
}

/// Shows the path as jq writes it.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.0.trim_start_matches('$');
        let dot = if steps.starts_with('.') { "" } else { "." };
        write!(f, "{dot}{}", percent_decode_str(steps).decode_utf8_lossy())
    }
}
