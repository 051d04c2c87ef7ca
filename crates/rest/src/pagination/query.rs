//! Reads and sets one query parameter, leaving the others exactly as they were written.

use std::collections::HashSet;

use url::Url;

pub(super) fn get(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(super) fn with(url: &Url, name: &str, value: &str) -> Url {
    let is_other = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key != name);
    let others: Vec<_> = url.query().unwrap_or_default().split('&').filter(is_other).collect();
    let mut url = url.clone();
    url.set_query(Some(&others.join("&")));
    url.query_pairs_mut().append_pair(name, value);
    url
}

/// The parameters that `next` has and `first` does not, as a model would pass them.
pub(super) fn changes(first: &Url, next: &Url) -> String {
    let before: HashSet<_> = first.query_pairs().collect();
    let changed = next.query_pairs().filter(|pair| !before.contains(pair));
    changed.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" and ")
}
