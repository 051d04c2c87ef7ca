//! Finds the records in a result, which is compact JSON. An error continues "the answer of a tool …".

use outrigger_formats::{
    fields::{self, Fields},
    json::{self, read},
};
use outrigger_jq::Step;

const MAX_DEPTH: usize = 8;
const MAX_LISTS: usize = 16;
const SKETCH_BYTES: usize = 600;

/// The lists that JSON:API, HAL, Atom, SCIM and GraphQL put beside the records.
const BESIDE: [&str; 8] = ["links", "link", "_links", "included", "schemas", "errors", "warnings", "meta"];
/// The members in which common APIs count a whole list.
const TOTALS: &str =
    "total totalcount totalresults totalelements totalitems totalrecords totalsize count odatacount";

pub(crate) struct Found {
    pub keys: Vec<String>,
    /// Whether the list cannot be a field of a single record, as it can if XML has one record with repeated parts.
    pub is_certain: bool,
    holds_objects: bool,
}

/// The one list of records in `json`, or `None` if it holds nothing at all.
pub(crate) fn find(json: &str) -> Result<Option<Found>, String> {
    let mut lists = all(json);
    if lists.iter().any(|list| list.holds_objects) {
        lists.retain(|list| list.holds_objects);
    }
    match &lists[..] {
        [] if is_empty(json) => Ok(None),
        [] => Err(format!("has no list: use call, or give the records' path. It is {}", sketch(json))),
        [_] => Ok(lists.pop()),
        several => {
            let paths = Vec::from_iter(several.iter().map(|list| fields::path(&list.keys)));
            Err(format!(
                "has several lists: use call if it is one record, or give {} as the third argument",
                paths.join(" or ")
            ))
        }
    }
}

/// Each list that is inside no other, and so could be the records.
pub(crate) fn all(json: &str) -> Vec<Found> {
    let mut lists = Vec::new();
    search(json, &mut Vec::new(), &mut lists);
    lists
}

fn search(json: &str, keys: &mut Vec<String>, lists: &mut Vec<Found>) {
    let is_named_as_item = matches!(&keys[..], [.., list, item] if is_plural_of(list, item));
    if json.starts_with('[') || (is_named_as_item && json.starts_with('{')) {
        let holds_objects = json == "[]" || json.trim_start_matches('[').starts_with('{');
        lists.push(Found {
            keys: keys.clone(),
            is_certain: is_named_as_item || keys.len() < 3,
            holds_objects,
        });
        return;
    }
    for (key, value) in read::members(json).into_iter().flatten() {
        let key = read::text(key).unwrap_or_default();
        if keys.len() < MAX_DEPTH && lists.len() < MAX_LISTS && !BESIDE.contains(&&*key) {
            keys.push(key.into());
            search(value, keys, lists);
            keys.pop();
        }
    }
}

/// XML has no array for a list of one, and only its names show it: `orders`, `OrderList` or `ArrayOfOrder`.
fn is_plural_of(list: &str, item: &str) -> bool {
    let (list, item) = (list.to_ascii_lowercase(), item.to_ascii_lowercase());
    let ending = list.strip_prefix(item.trim_end_matches('y'));
    matches!(ending, Some("s" | "es" | "ys" | "ies" | "list" | "ylist"))
        || list.strip_prefix("arrayof") == Some(&item)
}

/// Whether `json` has no data, as an XML element with only attributes has none.
fn is_empty(json: &str) -> bool {
    let is_blank = |(key, value): (&str, &str)| key.starts_with("\"@") || value == "null";
    json == "null"
        || read::members(json).is_some_and(|mut all| all.all(|it| is_blank(it) || has_no_children(it.1)))
}

fn has_no_children(json: &str) -> bool {
    read::members(json).is_some_and(|mut all| all.all(|(key, _)| key.starts_with("\"@")))
}

/// The records at `path`. A value that is no array is one record, and null is none.
pub(crate) fn at<'j>(json: &'j str, path: &[Step]) -> Result<Vec<&'j str>, String> {
    let (mut values, mut is_in_list) = (vec![json], false);
    for step in path {
        let Step::Field(name) = step else {
            (values, is_in_list) = (values.into_iter().flat_map(items).collect(), true);
            continue;
        };
        let key = json::string(name);
        let found = Vec::from_iter(values.iter().filter_map(|value| read::member(value, &key)));
        // Within a list, some records may lack the field.
        if found.is_empty() && !is_in_list && !values.iter().all(|it| *it == "null" || has_no_children(it)) {
            return Err(format!("has no {} on the records' path. It is {}", fields::key(name), sketch(json)));
        }
        values = found;
    }
    Ok(if path.last() == Some(&Step::Any) { values } else { values.into_iter().flat_map(items).collect() })
}

fn items(json: &str) -> impl Iterator<Item = &str> {
    let single = (!json.starts_with('[') && json != "null").then_some(json);
    read::items(json).into_iter().flatten().chain(single)
}

/// Whether the records at `path` are the items of the list at `keys`, or lie within them.
pub(crate) fn leads_through(path: &[Step], keys: &[String]) -> bool {
    let is_key = |(step, key): (&Step, &String)| matches!(step, Step::Field(name) if name == key);
    path.len() >= keys.len() && path.iter().zip(keys).all(is_key)
}

/// The name and the value of a count of the whole list, among the members around the records.
pub(crate) fn total(mut json: &str, path: &[Step]) -> Option<(String, usize)> {
    let mut totals = Vec::new();
    for step in path {
        let Step::Field(name) = step else { return None };
        let members = Vec::from_iter(read::members(json).into_iter().flatten());
        let named =
            |name: &str| members.iter().rfind(|(key, _)| read::text(key).is_some_and(|key| key == name));
        let around = ["meta", "page", "paging", "pagination"].into_iter().filter_map(named);
        for (key, value) in
            around.flat_map(|(_, it)| read::members(it)).flatten().chain(members.iter().copied())
        {
            let letters = key.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
            let count =
                value.trim_matches('"').parse().ok().filter(|_| TOTALS.split(' ').any(|it| it == letters));
            totals.extend(count.map(|count| (key.trim_matches('"').to_owned(), count)));
        }
        json = named(name).map_or("", |(_, value)| value);
    }
    totals.into_iter().max_by_key(|(_, count)| *count)
}

fn sketch(json: &str) -> String {
    let mut fields = Fields::default();
    fields.add(json, 5);
    match fields.sketch(SKETCH_BYTES) {
        none if none.is_empty() && json.starts_with('"') => "text".into(),
        none if none.is_empty() => json.into(),
        sketch => sketch,
    }
}
