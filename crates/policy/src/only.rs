//! The `only` filter: reduces each record to an allowlist of fields.

use outrigger_formats::json::{List, copy, read};

use super::{
    Withheld,
    record_path::{self, MISPLACED, Next, RecordPath},
};

/// The allowed fields, as dotted paths such as `address.city`.
pub(super) struct Only<'a>(pub Vec<&'a str>);

impl Only<'_> {
    pub fn apply(&self, compact: &str, at: &RecordPath<'_>) -> Result<String, Withheld> {
        let mut shown = String::new();
        self.along(compact, at, &mut shown)?;
        Ok(shown)
    }

    /// Filters a value that lies on the `at` path to the records.
    fn along(&self, json: &str, at: &RecordPath<'_>, shown: &mut String) -> Result<bool, Withheld> {
        match at.next(json) {
            Next::Records => {
                let is_one = |json: &str| json.starts_with('{') || json == "null";
                let fits = match read::items(json) {
                    Some(mut items) => items.all(is_one),
                    None => {
                        is_one(json) && (self.is_record(json) || !record_path::holds_a_list_of_objects(json))
                    }
                };
                return if fits { self.select(json, shown) } else { Err(MISPLACED) };
            }
            Next::Items(rest) => {
                let mut array = List::array(shown);
                for item in read::items(json).into_iter().flatten() {
                    array.push(None, |shown| self.along(item, &rest, shown))?;
                }
                array.close();
            }
            Next::Member(name, rest) => {
                let (is_record, mut object) = (self.is_record(json), List::object(shown));
                for (key, value) in read::members(json).into_iter().flatten() {
                    // An envelope keeps its scalar members, such as a count or a link to the next page.
                    let is_plain =
                        !value.starts_with(['{', '[']) && record_path::quoted_document(value).is_none();
                    object.push(Some(key), |shown| match record_path::is_key(key, name) {
                        true => self.along(value, &rest, shown),
                        false if at.is_on_other_rules_path(key) || (is_plain && !is_record) => {
                            copy(value, shown)
                        }
                        false if is_record => self.member(key, value, shown),
                        false => self.select(value, shown),
                    })?;
                }
                object.close();
            }
        }
        Ok(true)
    }

    /// Writes the allowed fields of an object, or of each object in a list. Drops any other value but null.
    fn select(&self, json: &str, shown: &mut String) -> Result<bool, Withheld> {
        if let Some(members) = read::members(json) {
            let mut object = List::object(shown);
            for (key, value) in members {
                object.push(Some(key), |shown| self.member(key, value, shown))?;
            }
            object.close();
        } else if let Some(items) = read::items(json) {
            let mut array = List::array(shown);
            for item in items.filter(|item| !item.starts_with('[')) {
                array.push(None, |shown| self.select(item, shown))?;
            }
            array.close();
        } else {
            return Ok(json == "null" && copy(json, shown)?);
        }
        Ok(true)
    }

    fn member(&self, key: &str, value: &str, shown: &mut String) -> Result<bool, Withheld> {
        let name = read::text(key).unwrap_or_default();
        if self.0.contains(&&*name) {
            return copy(value, shown);
        }
        let inner = Only(self.below(&name).collect());
        Ok(!inner.0.is_empty() && inner.select(value, shown)?)
    }

    fn below(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |field| field.strip_prefix(name)?.strip_prefix('.'))
    }

    fn is_record(&self, json: &str) -> bool {
        let mut names = read::members(json).into_iter().flatten().filter_map(|(key, _)| read::text(key));
        names.any(|name| self.0.contains(&&*name) || self.below(&name).next().is_some())
    }
}
