//! Follows a rule's `at` path to the records in a response.

use outrigger_formats::json::read;
use outrigger_jq::Step;

use super::Withheld;

/// The depth limit of the search for records, which scans the text again at each level.
pub(super) const MAX_DEPTH: usize = 32;

pub(super) const MISPLACED: Withheld =
    Withheld::Unreadable("its records are not where the rule says; see its `at`");

/// The rest of one rule's `at` path, and of the paths of other `keep` (or `only`) rules with the same prefix.
pub(super) struct RecordPath<'a> {
    own: &'a [Step],
    others: Vec<&'a [Step]>,
}

/// The next step of an `at` path from a value.
pub(super) enum Next<'a> {
    /// The path ends, or does not fit the value, which lets one rule cover both a list and a single record.
    Records,
    Items(RecordPath<'a>),
    Member(&'a str, RecordPath<'a>),
}

impl<'a> RecordPath<'a> {
    pub fn new(own: &'a [Step], all: impl Iterator<Item = &'a [Step]>) -> Self {
        Self { own, others: all.filter(|other| *other != own).collect() }
    }

    pub fn next(&self, json: &str) -> Next<'a> {
        let Some((step, own)) = self.own.split_first() else { return Next::Records };
        let others = self.others.iter().filter_map(|other| other.strip_prefix(std::slice::from_ref(step)));
        let rest = Self { own, others: others.collect() };
        match step {
            Step::Any if json.starts_with('[') => Next::Items(rest),
            Step::Field(name)
                if read::members(json).is_some_and(|mut all| all.any(|(key, _)| is_key(key, name))) =>
            {
                Next::Member(name, rest)
            }
            _ => Next::Records,
        }
    }

    /// Whether another rule's path continues through `key`, which is a quoted JSON string.
    pub fn is_on_other_rules_path(&self, key: &str) -> bool {
        self.others.iter().any(|other| matches!(other.first(), Some(Step::Field(name)) if is_key(key, name)))
    }
}

pub(super) fn is_key(quoted: &str, name: &str) -> bool {
    read::text(quoted).is_some_and(|key| key == name)
}

/// Whether compact `json` has a list of objects at any depth.
pub(super) fn holds_a_list_of_objects(json: &str) -> bool {
    let mut rest = json;
    loop {
        let (string, after) = read::next_string(rest).unwrap_or_default();
        // `,{` only occurs in an array, since in an object a key follows each comma.
        let between = &rest[..rest.len() - string.len() - after.len()];
        if between.contains("[{") || between.contains(",{") {
            return true;
        }
        if string.is_empty() {
            return false;
        }
        rest = after;
    }
}

/// A fast check. True means that compact `json` has no nested object, array or embedded document.
pub(super) fn is_flat(json: &str) -> bool {
    let inside = json.as_bytes().get(1..).unwrap_or_default();
    memchr::memchr3(b'{', b'[', b'<', inside).or_else(|| memchr::memchr(b'\\', inside)).is_none()
}

/// The text of a JSON string, if it looks like an embedded JSON or XML document, which may hold records.
pub(super) fn quoted_document(json: &str) -> Option<std::borrow::Cow<'_, str>> {
    let text = json.starts_with('"').then(|| read::text(json))??;
    text.trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[', '<', '"']).then_some(text)
}
