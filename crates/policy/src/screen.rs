//! Filters a decoded response by the `keep`, `mask` and `only` rules, working on its JSON text.

use std::borrow::Cow;

use outrigger_formats::json::{self, MAX_ANSWER_VALUES, Outline};
use outrigger_jq::Evaluate;
use serde_json::{Map, Value};

use super::{Caller, FieldNames, RecordCounts, Rule, only::Only, record_path::RecordPath};

pub struct Screen<'a> {
    caller: &'a Caller,
    rules: Vec<&'a Rule>,
    masked: Cow<'a, FieldNames>,
}

/// A response after filtering.
pub struct Screened {
    pub shown: String,
    /// The kept records before `mask` and `only` were applied. `None` if that is the same as `shown`.
    pub intact: Option<String>,
    pub records: RecordCounts,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Withheld {
    /// The response is a single record, and `keep` rejected it.
    #[error("it holds no record that this caller may see")]
    NotKept,
    #[error("an access rule cannot read it: {0}")]
    Unreadable(&'static str),
}

impl<'a> Screen<'a> {
    /// Returns `None` if none of `rules` filters responses.
    pub(super) fn of(caller: &'a Caller, rules: &[&'a Rule]) -> Option<Self> {
        let rules = Vec::from_iter(rules.iter().copied().filter(|rule| rule.screens()));
        let masked = match &rules[..] {
            [] => return None,
            [only] => Cow::Borrowed(&only.mask),
            several => Cow::Owned(several.iter().flat_map(|rule| rule.mask.iter()).collect()),
        };
        Some(Self { caller, rules, masked })
    }

    pub fn drops_records(&self) -> bool {
        self.rules.iter().any(|rule| rule.keep.is_some())
    }

    /// Whether `keep` or `only` applies. They show only data known to be allowed, so never errors or prose.
    pub fn is_allowlist(&self) -> bool {
        self.drops_records() || self.selects_fields()
    }

    /// Whether a response can be filtered in slices, each with a part of the list at `path`. A test of the list
    /// itself, such as that no item is secret, could pass on a part and fail on the whole.
    pub fn allows_slices(&self, path: &[String]) -> bool {
        !self.rules.iter().filter_map(|rule| rule.keep.as_ref()).any(|keep| keep.reads_list(path))
    }

    fn selects_fields(&self) -> bool {
        self.rules.iter().any(|rule| !rule.only.is_empty())
    }

    pub async fn apply(
        &self,
        json: &str,
        args: &Map<String, Value>,
        evaluator: &impl Evaluate,
    ) -> Result<Screened, Withheld> {
        let (mut kept, mut fared) = (data(json)?, None::<RecordCounts>);
        let keeps = self.rules.iter().filter_map(|rule| Some((rule.keep.as_ref()?, &rule.at[..])));
        let keeps = Vec::from_iter(keeps);
        for (keep, at) in &keeps {
            let at = RecordPath::new(at, keeps.iter().map(|(_, at)| *at));
            let (rest, found) = keep.filter(&kept, &at, (self.caller, args), evaluator).await?;
            kept = rest;
            // A record is kept only if every rule keeps it.
            let with_found =
                |before: RecordCounts| RecordCounts { kept: before.kept.min(found.kept), ..before + found };
            fared = Some(fared.map_or(found, with_found));
        }
        let records = fared.unwrap_or_default();
        Ok(match self.hide_fields(&kept)? {
            Some(shown) => Screened { shown, intact: Some(kept), records },
            None => Screened { shown: kept, intact: None, records },
        })
    }

    /// Applies `mask` and `only`. Returns `None` if there is nothing to hide.
    fn hide_fields(&self, compact: &str) -> Result<Option<String>, Withheld> {
        // `only` needs the masking pass too: CSV values may have shifted into an allowed column.
        let hides = !self.masked.is_empty() || self.selects_fields();
        let mut shown = if hides { self.masked.mask(compact)? } else { None };
        let selecting = self.rules.iter().filter(|rule| !rule.only.is_empty());
        for rule in selecting.clone() {
            let at = RecordPath::new(&rule.at, selecting.clone().map(|rule| &rule.at[..]));
            let only = Only(rule.only.iter().map(String::as_str).collect());
            shown = Some(only.apply(shown.as_deref().unwrap_or(compact), &at)?);
        }
        Ok(shown)
    }

    /// Masks an error's body. Returns `None` under `keep` or `only`, which cannot locate records in an error.
    pub fn apply_to_error(&self, json: &str) -> Option<String> {
        let data = data(json).ok().filter(|_| !self.is_allowlist())?;
        Some(self.masked.mask(&data).ok()?.unwrap_or(data))
    }

    pub fn mask(&self, value: &mut Value) {
        self.masked.mask_value(value);
    }
}

/// Checks `json` and compacts it, so that each key has only one spelling.
fn data(json: &str) -> Result<String, Withheld> {
    if Outline::of(json.as_bytes()).values > MAX_ANSWER_VALUES {
        return Err(Withheld::Unreadable("it has too many values; narrow the call"));
    }
    match json::compact(json) {
        // Free text can reveal a masked value just as a field can.
        Ok(text) if text.starts_with('"') => Err(Withheld::Unreadable("it is text, and not data")),
        Ok(data) => Ok(data),
        Err(_) => Err(Withheld::Unreadable("it is not JSON")),
    }
}
