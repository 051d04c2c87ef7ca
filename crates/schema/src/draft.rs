//! The versions of JSON Schema.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    V4,
    /// Draft 6 or 7.
    V7,
    V2019,
    V2020,
}

impl Draft {
    pub fn of(schema: &Value) -> Self {
        let uri = schema["$schema"].as_str().unwrap_or_default();
        let known = [
            ("draft-04", Self::V4),
            ("draft-06", Self::V7),
            ("draft-07", Self::V7),
            ("2019-09", Self::V2019),
        ];
        known.into_iter().find(|(name, _)| uri.contains(name)).map_or(Self::V2020, |(_, draft)| draft)
    }
}
