//! Guesses from a tool's wording which entities it needs an id for, and which entities it finds.
//!
//! An entity, called a thing here, is named by one or two words, such as `order` or `purchase order`.

use super::{
    entry::Entry,
    words::{pieces, words},
};

/// An argument whose name ends in one of these is an id.
const IDS: [&str; 10] = ["id", "uuid", "guid", "uid", "sid", "uri", "urn", "key", "slug", "identifier"];
/// A path argument whose name ends in one of these is also an id.
const LABELS: [&str; 5] = ["name", "number", "index", "pk", "code"];
const NOT_NOUNS: [&str; 8] = ["get", "list", "search", "create", "update", "delete", "all", "api"];
const PREPOSITIONS: [&str; 9] = ["of", "for", "in", "by", "from", "with", "to", "that", "on"];
const MAX_MENTIONS: usize = 16;

/// The confidence that a tool finds an entity, by where the entity is named.
const AS_SUBJECT: f32 = 1.0;
const IN_TITLE: f32 = 0.8;
const MENTIONED: f32 = 0.6;
/// The discount when only the last word matches, as with `purchase order` for `order`.
const BY_LAST_WORD: f32 = 0.7;

/// An argument that is the id of something.
pub(super) struct Id<'e> {
    pub argument: &'e str,
    /// The entities that the id may belong to, the likeliest first.
    pub things: Vec<String>,
    /// The path up to the argument's placeholder, for a path argument.
    pub collection: Option<&'e str>,
}

pub(super) fn needed(entry: &Entry) -> impl Iterator<Item = Id<'_>> {
    entry.required.iter().filter_map(|argument| {
        let before = entry.method_and_path().1.split_once(&format!("{{{argument}}}"));
        let collection = before.map(|(before, _)| before.trim_end_matches('/'));
        let mut own = Vec::from_iter(words(argument));
        let last = own.last()?.as_str();
        let is_id = IDS.contains(&last);
        if !is_id && collection.is_none() {
            return None;
        }
        if is_id || LABELS.contains(&last) {
            own.pop();
        } else if let Some(owner) = last.strip_suffix("name").or(last.strip_suffix("id")) {
            own = vec![owner.into()];
        }
        let context = match collection {
            Some(path) => {
                path.rsplit('/').next().filter(|it| !it.contains('{')).map(nouns).unwrap_or_default()
            }
            // RPC services, such as SOAP ones, post every operation to one path.
            None if own.is_empty() && entry.method_and_path().0 == "POST" => object(&entry.name),
            None if own.is_empty() => subject(entry),
            None => Vec::new(),
        };
        let names = [2, 1].into_iter().flat_map(|count| [ending(&own, count), ending(&context, count)]);
        let as_field = ending(&own, 1).filter(|_| is_id).map(|thing| field(&thing));
        Some(Id { argument, things: names.chain([as_field]).flatten().collect(), collection })
    })
}

/// Whether the tool searches by name or other free text.
pub(super) fn searches(entry: &Entry) -> bool {
    entry.takes_text
        || entry.literal_segments().chain([&*entry.name]).flat_map(words).any(|it| it == "search")
}

/// The entities that a read tool may find, each with a confidence. An entity may appear twice.
pub(super) fn found(entry: &Entry, searches: bool) -> Vec<(String, f32)> {
    let mut found = Vec::new();
    let mut add = |nouns: &[String], fit: f32| {
        found.extend(ending(nouns, 2).map(|thing| (thing, fit)));
        found.extend(ending(nouns, 1).map(|it| (it, if nouns.len() > 1 { fit * BY_LAST_WORD } else { fit })));
    };
    add(&subject(entry), AS_SUBJECT);
    add(&object(&entry.summary), IN_TITLE);
    add(&object(&entry.name), MENTIONED);
    // `/orders/overdue` gives orders, but `/orders/notes` does not.
    let mut segments = entry.literal_segments().rev();
    if let Some((_, parent)) = segments.next().filter(|last| !last.ends_with('s')).zip(segments.next()) {
        add(&nouns(parent), MENTIONED);
    }
    for choice in &entry.choices {
        add(&nouns(choice), if searches { AS_SUBJECT } else { MENTIONED });
    }
    if searches {
        let prose = words(&entry.summary).chain(words(&entry.details));
        prose.filter(|word| is_noun(word)).take(MAX_MENTIONS).for_each(|noun| add(&[noun], MENTIONED));
    }
    for name in entry.outputs.split(' ').filter(|name| ["id", "Id", "ID"].iter().any(|id| name.ends_with(id)))
    {
        if let [.., thing, id] = &Vec::from_iter(words(name))[..]
            && IDS.contains(&id.as_str())
        {
            found.push((field(thing), MENTIONED));
        }
    }
    found
}

/// A separate entity for an id field, used as a fallback: a response with an `order_id` is not about orders.
fn field(thing: &str) -> String {
    format!("{thing} id")
}

/// The entity that a tool acts on: the last noun of its path, or else the object in its name.
fn subject(entry: &Entry) -> Vec<String> {
    let mut segments = entry.literal_segments().rev().map(nouns);
    segments.find(|nouns| !nouns.is_empty()).unwrap_or_else(|| object(&entry.name))
}

/// The nouns before the first preposition: `order`, for `list_orders_of_customer`.
fn object(text: &str) -> Vec<String> {
    let is_preposition = |piece: &str| PREPOSITIONS.iter().any(|it| it.eq_ignore_ascii_case(piece));
    pieces(text).take_while(|piece| !is_preposition(piece)).flat_map(nouns).collect()
}

/// The nouns in `text`. By convention `/me` means the current user.
fn nouns(text: &str) -> Vec<String> {
    words(text)
        .filter(|word| is_noun(word))
        .map(|word| if word == "me" { "user".into() } else { word })
        .collect()
}

fn is_noun(word: &str) -> bool {
    let is_version = word.trim_start_matches('v').bytes().all(|byte| byte.is_ascii_digit());
    !is_version && word != "id" && !NOT_NOUNS.contains(&word)
}

fn ending(words: &[String], count: usize) -> Option<String> {
    Some(words[words.len().checked_sub(count)?..].join(" "))
}
