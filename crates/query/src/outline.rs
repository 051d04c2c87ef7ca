//! The outline that stands in for a large result: the count, the fields, the first records, and a query to go on.

use outrigger_formats::{
    excerpt,
    fields::{self, Fields},
    json::{self, read},
};
use outrigger_jq::Step;
use serde_json::{Map, Value};

use crate::{TOOL, list};

/// An outline is read in place of the result, so it stays small however high the limit is.
const MAX_BYTES: usize = 4000;
const FIRST_RECORDS: usize = 3;
const SAMPLE_RECORDS: usize = 200;
const MAX_ARGUMENTS_BYTES: usize = 300;
const ABRIDGED_CHARS: usize = 60;

/// What gave the result, which decides how a model can get at the rest.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Read {
        tool: &'a str,
        arguments: &'a Map<String, Value>,
    },
    /// Calling it again might change something again.
    Write,
    Query,
}

/// The outline of compact `json` in at most `limit` bytes, and the notice that says what it is.
pub fn outline(json: &str, limit: usize, origin: Origin<'_>) -> (String, String) {
    let longest = list::all(json).into_iter().filter_map(|found| {
        let path = Vec::from_iter(found.keys.iter().cloned().map(Step::Field));
        Some((list::at(json, &path).ok()?, found.keys))
    });
    let size = |records: &[&str]| records.iter().map(|record| record.len() + 1).sum::<usize>();
    let list = longest.max_by_key(|(records, _)| size(records)).filter(|(it, _)| size(it) > json.len() / 4);
    let mut outline = Outline { members: Vec::new(), room: limit.min(MAX_BYTES) - "{}".len() };
    let keys = list.as_ref().map(|(_, keys)| &keys[..]);
    if let Some((records, keys)) = &list {
        outline.add("count", &records.len().to_string());
        if !keys.is_empty() {
            outline.add("at", &json::string(&fields::path(keys)));
        }
    }
    outline.add("bytes", &json.len().to_string());
    if let Origin::Read { tool, arguments } = origin {
        outline.add("query", &json::string(&query(tool, arguments, keys, json)));
    }
    outline.add_fields(json);
    match &list {
        Some((records, _)) => outline.add_first(records),
        None => outline.add_start(json),
    }
    let advice = match origin {
        Origin::Read { .. } => {
            format!("Call {TOOL} to pick, count or sum over all pages, starting from the outline's query.")
        }
        Origin::Write => "The tool may change data, so use a read tool to see the rest.".into(),
        Origin::Query => "Pick fewer fields, or take a slice such as .[:50].".into(),
    };
    let notice = format!("This is only an outline, since the result is over {limit} bytes. {advice}");
    (format!("{{{}}}", outline.members.join(",")), notice)
}

/// A program that runs as it is, and gives the start of the result.
fn query(tool: &str, arguments: &Map<String, Value>, keys: Option<&[String]>, json: &str) -> String {
    let arguments = serde_json::to_string(arguments).ok().filter(|text| text.len() <= MAX_ARGUMENTS_BYTES);
    let call = format!("{}; {}", json::string(tool), arguments.as_deref().unwrap_or("THE SAME ARGUMENTS"));
    match keys {
        Some([]) => format!("[limit(5; records({call}))]"),
        Some(keys) => format!("[limit(5; records({call}; {}))]", fields::path(keys)),
        None if json.starts_with('"') => format!("call({call})[:5000]"),
        None => format!("call({call}) | keys[:100]"),
    }
}

struct Outline {
    members: Vec<String>,
    room: usize,
}

impl Outline {
    /// Returns whether the member fitted.
    fn add(&mut self, name: &str, json: &str) -> bool {
        let member = format!("\"{name}\":{json}");
        let Some(room) = self.room.checked_sub(member.len() + 1) else { return false };
        self.members.push(member);
        self.room = room;
        true
    }

    fn add_fields(&mut self, json: &str) {
        let mut fields = Fields::default();
        fields.add(json, SAMPLE_RECORDS);
        if !fields.is_empty() {
            self.add("fields", &json::string(&fields.sketch(self.room / 2)));
        }
    }

    /// As many of the first records as fit: whole if they can be, and otherwise abridged.
    fn add_first(&mut self, records: &[&str]) {
        let first = &records[..records.len().min(FIRST_RECORDS)];
        let short = Vec::from_iter(first.iter().map(|record| abridged(record)));
        _ = self.add("first", &format!("[{}]", first.join(",")))
            || (1..=short.len())
                .rev()
                .any(|count| self.add("first", &format!("[{}]", short[..count].join(","))));
    }

    fn add_start(&mut self, json: &str) {
        let text = read::text(json).unwrap_or(json.into());
        let is_added = json.starts_with('{') && self.add("start", &abridged(json));
        let mut lengths = [self.room / 2, self.room / 8].into_iter();
        _ = is_added || lengths.any(|length| self.add("start", &json::string(&excerpt(&text, length))));
    }
}

/// A record with its long values cut, and marked with `…`.
fn abridged(record: &str) -> String {
    let value = |json: &str| match read::text(json) {
        _ if json.len() <= ABRIDGED_CHARS => json.to_owned(),
        Some(text) => json::string(&excerpt(&text, ABRIDGED_CHARS)),
        None => json::string("…"),
    };
    let Some(members) = read::members(record) else { return value(record) };
    format!("{{{}}}", Vec::from_iter(members.map(|(key, json)| format!("{key}:{}", value(json)))).join(","))
}
