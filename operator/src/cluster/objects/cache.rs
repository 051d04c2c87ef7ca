//! The object cache's entries and invalidation. An API response can race with a watch event, so every event
//! increments the entry's stamp, and a response is cached only if no newer change can have been missed.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::Kind;
use crate::connection::Id;

/// The wildcard name, under which the list of all objects of a kind is cached.
pub const ALL: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// True for the whole object, false for only its `Head`.
    pub whole: bool,
}

#[derive(Clone, PartialEq)]
pub enum Change {
    Version(String),
    Deleted,
}

#[derive(Default)]
struct Entry {
    readers: HashSet<Id>,
    /// The watch event that matches the cached state, and the object's JSON (`null` if it does not exist).
    content: Option<(Change, Arc<str>)>,
    last_event: Option<Change>,
    stamp: u64,
}

#[derive(Default)]
pub struct Cache {
    entries: HashMap<Key, Entry>,
    subscriptions: HashMap<Id, HashSet<Key>>,
}

impl Cache {
    pub fn subscribe(&mut self, key: &Key, reader: &Id) {
        self.entries.entry(key.clone()).or_default().readers.insert(reader.clone());
    }

    /// Unsubscribes the reader from everything but `keys`, and evicts the entries that have no reader left.
    pub fn retain_for(&mut self, reader: &Id, keys: HashSet<Key>) {
        for key in self.subscriptions.remove(reader).unwrap_or_default().difference(&keys) {
            let Some(entry) = self.entries.get_mut(key) else { continue };
            entry.readers.remove(reader);
            if entry.readers.is_empty() {
                self.entries.remove(key);
            }
        }
        if !keys.is_empty() {
            self.subscriptions.insert(reader.clone(), keys);
        }
    }

    /// Returns the cached JSON or, on a miss, the stamp to pass to `fill`.
    pub fn get(&self, key: &Key) -> Result<Arc<str>, u64> {
        let entry = self.entries.get(key).ok_or(0u64)?;
        entry.content.as_ref().map(|(_, text)| text.clone()).ok_or(entry.stamp)
    }

    /// Invalidates the entry before a write, which may fail because the cached copy is stale.
    pub fn discard(&mut self, key: &Key) -> u64 {
        let Some(entry) = self.entries.get_mut(key) else { return 0 };
        entry.content = None;
        entry.stamp
    }

    pub fn fill(&mut self, key: &Key, stamp: u64, version: Option<String>, text: Arc<str>) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let state = version.map_or(Change::Deleted, Change::Version);
        if entry.stamp == stamp || entry.last_event.as_ref() == Some(&state) {
            entry.content = Some((state, text));
        }
    }

    /// Records a watch event, and returns the readers to requeue. Skips entries that already reflect it.
    pub fn changed(&mut self, kind: Kind, namespace: &str, name: &str, change: &Change) -> Vec<Id> {
        let mut woken = Vec::new();
        for (name, whole) in [(name, true), (name, false), (ALL, true)] {
            let key = Key { kind, namespace: namespace.into(), name: name.into(), whole };
            let Some(entry) = self.entries.get_mut(&key) else { continue };
            entry.stamp += 1;
            entry.last_event = Some(change.clone());
            if entry.content.as_ref().is_none_or(|(state, _)| state != change) {
                entry.content = None;
                woken.extend(entry.readers.iter().cloned());
            }
        }
        woken
    }

    /// Invalidates every entry of `kind` after its watch restarted, since events may have been missed.
    pub fn relisted(&mut self, kind: Kind) -> Vec<Id> {
        let mut woken = Vec::new();
        for (_, entry) in self.entries.iter_mut().filter(|(key, _)| key.kind == kind) {
            (entry.content, entry.last_event, entry.stamp) = (None, None, entry.stamp + 1);
            woken.extend(entry.readers.iter().cloned());
        }
        woken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subscribed() -> (Cache, Key, Id) {
        let key = Key { kind: Kind::Secret, namespace: "retail".into(), name: "keys".into(), whole: false };
        let reader = Id::of_connection("retail", "shop");
        let mut cache = Cache::default();
        cache.subscribe(&key, &reader);
        cache.retain_for(&reader, HashSet::from([key.clone()]));
        (cache, key, reader)
    }

    fn event(cache: &mut Cache, name: &str, version: &str) -> Vec<Id> {
        cache.changed(Kind::Secret, "retail", name, &Change::Version(version.into()))
    }

    #[test]
    fn keeps_a_reply_unless_a_different_event_passed_it() {
        for (passing, kept) in [(None, true), (Some("1"), true), (Some("2"), false)] {
            let (mut cache, key, _) = subscribed();
            let stamp = cache.get(&key).unwrap_err();
            passing.map(|version| event(&mut cache, "keys", version));
            cache.fill(&key, stamp, Some("1".into()), "{}".into());
            assert_eq!(cache.get(&key).is_ok(), kept, "{passing:?}");
        }
    }

    #[test]
    fn wakes_a_reader_only_for_news() {
        let (mut cache, key, reader) = subscribed();
        cache.fill(&key, 0, Some("1".into()), "{}".into());
        assert_eq!(event(&mut cache, "keys", "1"), []);
        assert_eq!(event(&mut cache, "keys", "2"), [reader]);
        assert!(cache.get(&key).is_err());
    }

    #[test]
    fn holds_nothing_that_no_connection_reads() {
        let (mut cache, _, reader) = subscribed();
        assert_eq!(event(&mut cache, "unrelated", "1"), []);
        cache.retain_for(&reader, HashSet::new());
        assert!(cache.entries.is_empty() && cache.subscriptions.is_empty());
    }
}
