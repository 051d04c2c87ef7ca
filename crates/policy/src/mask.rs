//! The `mask` filter: hides the values of named fields in compact JSON, and anything that may be one.

use outrigger_formats::json::{self, Splice, read};
use serde_json::{Map, Value};

use super::{FieldNames, Withheld};

pub const MASKED: &str = "[masked]";
const QUOTED_MASKED: &str = r#""[masked]""#;

/// How deeply JSON may be nested inside JSON strings. Each level is scanned again.
const MAX_QUOTING: usize = 4;

/// The keys under which an object such as `{"name": "ssn", "value": …}` says which field it holds.
const LABELS: [&str; 3] = ["name", "key", "field"];

const UNLABELLED: Withheld = Withheld::Unreadable("it names a masked field apart from its values");

impl FieldNames {
    /// Returns the masked JSON, or `None` if there is nothing to hide.
    pub(super) fn mask(&self, compact: &str) -> Result<Option<String>, Withheld> {
        self.mask_within(compact, 0)
    }

    /// Masks the fields in a parsed value, or replaces the whole value if that fails.
    pub fn mask_value(&self, value: &mut Value) {
        if self.is_all() {
            *value = MASKED.into();
        } else if !self.is_empty()
            && let Some(masked) = self.mask(&value.to_string()).transpose()
        {
            *value = masked.ok().and_then(|it| json::parse(&it).ok()).unwrap_or_else(|| MASKED.into());
        }
    }

    fn mask_within(&self, compact: &str, quoting: usize) -> Result<Option<String>, Withheld> {
        let (mut masked, mut rest, mut has_loose_values) = (Splice::new(compact), compact, false);
        let mut has_header_line = false;
        while let Some((string, after)) = read::next_string(rest) {
            rest = after;
            if self.is_absent_from(string) && !is_unnamed(&string[1..]) {
                continue;
            }
            let text = read::text(string).ok_or(Withheld::Unreadable("it is not JSON"))?;
            if let Some(after) = after.strip_prefix(':') {
                has_loose_values |= is_unnamed(&text) || is_split(&text);
                if is_unnamed(&text) || self.names_key(&text) {
                    let value;
                    (value, rest) = read::split_part(after);
                    masked.replace(value, QUOTED_MASKED);
                }
            } else if self.has(&text) {
                has_loose_values = true;
            } else {
                has_header_line |= self.is_header_line(&text);
                if let Some(hidden) = self.mask_text(&text, quoting) {
                    masked.replace(string, &hidden);
                }
            }
        }
        if has_header_line && self.has_unsplit_table(&json::parse(compact).map_err(|_| UNLABELLED)?) {
            return Err(UNLABELLED);
        }
        let masked = masked.finish();
        if !has_loose_values {
            return Ok(masked);
        }
        // Only this rare case parses a tree, because it needs to know which object each value is in.
        let mut tree = json::parse(masked.as_deref().unwrap_or(compact)).map_err(|_| UNLABELLED)?;
        let mut found = Loose::default();
        self.mask_loose_values(&mut tree, &mut found);
        match found {
            Loose { has_heading: true, has_rows: true, .. } => Err(UNLABELLED),
            Loose { has_changed: true, .. } => Ok(Some(tree.to_string())),
            Loose { .. } => Ok(masked),
        }
    }

    /// Masks JSON that is embedded in a string. Other text that uses a name as a label is hidden entirely.
    fn mask_text(&self, text: &str, quoting: usize) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let inner = Some(text.trim_start_matches('\u{feff}').trim()).filter(|it| it.starts_with(['{', '[']));
        match inner.map(json::compact) {
            Some(Ok(inner)) if quoting < MAX_QUOTING => match self.mask_within(&inner, quoting + 1) {
                Ok(masked) => masked.map(|it| json::string(&it)),
                Err(_) => Some(QUOTED_MASKED.into()),
            },
            Some(Ok(_) | Err(json::Error::TooDeep)) => Some(QUOTED_MASKED.into()),
            Some(Err(json::Error::Syntax(_))) | None => {
                self.labels_a_value_in(text).then(|| QUOTED_MASKED.into())
            }
        }
    }

    /// Whether an array holds unsplit table rows, as when a CSV was parsed with the wrong delimiter.
    fn has_unsplit_table(&self, value: &Value) -> bool {
        let is_header = |item: &Value| {
            let line = item.as_object().and_then(|row| row.values().next()).unwrap_or(item);
            line.as_str().is_some_and(|line| self.is_header_line(line))
        };
        match value {
            Value::Array(items) => {
                items.iter().rev().skip(1).any(is_header) || items.iter().any(|it| self.has_unsplit_table(it))
            }
            Value::Object(members) => members.values().any(|it| self.has_unsplit_table(it)),
            _ => false,
        }
    }

    fn mask_loose_values(&self, value: &mut Value, found: &mut Loose) {
        let is_name = |value: &Value| value.as_str().is_some_and(|text| self.has(text));
        match value {
            Value::Array(items) => {
                // A one-column CSV with a title line becomes `[{"Staff": "ssn"}, {"Staff": "078…"}]`.
                let is_heading = |row: &Map<String, Value>| {
                    row.len() == 1 && row.iter().all(|(key, value)| !is_label(key) && is_name(value))
                };
                found.has_rows |=
                    items.iter().any(|it| it.is_array() || it.as_object().is_some_and(is_heading));
                items.iter_mut().for_each(|item| self.mask_loose_values(item, found));
            }
            Value::Object(members) => {
                let is_pair = members.iter().any(|(key, value)| is_label(key) && is_name(value));
                // Any value of a CSV row that does not fit its header may be in the wrong column.
                let is_shifted = members.keys().next_back().is_some_and(|key| is_unnamed(key))
                    || members.keys().any(|key| is_split(key));
                found.has_rows |= members.keys().any(|key| is_unnamed(key));
                for value in members.values_mut() {
                    if (is_pair || is_shifted) && !is_name(value) {
                        (*value, found.has_changed) = (MASKED.into(), true);
                    }
                    self.mask_loose_values(value, found);
                }
            }
            value => found.has_heading |= is_name(value),
        }
    }
}

/// Findings about values that are identified by position or by a label, and not by their own key.
#[derive(Default)]
struct Loose {
    /// A masked field's name is itself a value, as in the header of a table.
    has_heading: bool,
    /// Some values are known only by their position.
    has_rows: bool,
    has_changed: bool,
}

fn is_label(key: &str) -> bool {
    LABELS.iter().any(|label| key.trim_start_matches('@').eq_ignore_ascii_case(label))
}

/// The key of a CSV value that the header does not name.
fn is_unnamed(key: &str) -> bool {
    key.strip_prefix("column_").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The first half of a quoted CSV heading that was split at a comma inside it.
fn is_split(key: &str) -> bool {
    key.starts_with('"') && !key.ends_with('"')
}
