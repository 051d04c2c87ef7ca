//! Reads the keywords of a subschema that is being compiled, and reports errors with its path.

use std::fmt::Display;

use serde_json::{Map, Value};

use super::Result;
use crate::references::{Base, Scope};

#[derive(Clone)]
pub struct Subschema<'s> {
    pub schema: &'s Value,
    pub base: Base,
    pub scope: Scope,
    pub path: String,
}

impl<'s> Subschema<'s> {
    pub fn fault(&self, keyword: &str, fault: impl Display) -> String {
        format!("{}/{keyword}: {fault}", self.path)
    }

    /// Most subschemas have so few keywords that a linear search is faster than hashing.
    pub fn keyword(&self, name: &str) -> Option<&'s Value> {
        match self.schema.as_object()? {
            few if few.len() <= 8 => few.iter().find(|(keyword, _)| *keyword == name).map(|(_, value)| value),
            many => many.get(name),
        }
    }

    /// The keyword's value, if present, parsed by `read`. If `read` fails, the error says it must be `what`.
    pub fn get<T>(
        &self,
        keyword: &str,
        what: &str,
        read: impl FnOnce(&'s Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let read = |value| read(value).ok_or_else(|| self.fault(keyword, format_args!("must be {what}")));
        self.keyword(keyword).map(read).transpose()
    }

    pub fn count(&self, keyword: &str) -> Result<Option<usize>> {
        let count = |value: &Value| value.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0);
        Ok(self.get(keyword, "a whole number, 0 or more", count)?.map(|count| count as usize))
    }

    pub fn members(&self, keyword: &str) -> Result<impl Iterator<Item = (&'s String, &'s Value)> + use<'s>> {
        Ok(self.get(keyword, "an object", Value::as_object)?.into_iter().flat_map(Map::iter))
    }
}

/// Checks the annotations' types. They do not affect validation, but a client may reject a malformed tool.
pub fn annotations(at: &Subschema<'_>) -> Result {
    for keyword in ["title", "description", "contentEncoding", "contentMediaType"] {
        at.get(keyword, "a string", Value::as_str)?;
    }
    for keyword in ["readOnly", "writeOnly", "deprecated"] {
        at.get(keyword, "true or false", Value::as_bool)?;
    }
    at.get("examples", "a list", Value::as_array).map(drop)
}
