//! Reads and sets query parameters, leaving the others exactly as they were written.

use std::{borrow::Cow, collections::HashSet};

use url::Url;

pub(super) fn get(url: &Url, name: &str) -> Option<String> {
    values(url, name).next().map(Cow::into_owned)
}

pub(super) fn with(url: &Url, name: &str, value: &str) -> Url {
    let others = Vec::from_iter(written(url, |key| key != name));
    let mut url = url.clone();
    url.set_query(Some(&others.join("&")));
    url.query_pairs_mut().append_pair(name, value);
    url
}

/// `url` with the values that `earlier` has for the parameters of `base`, in place of its own.
pub(super) fn keeping(mut url: Url, earlier: &Url, base: &Url) -> Url {
    let names = base.query_pairs().map(|(name, _)| name);
    let differing = Vec::from_iter(names.filter(|name| !values(&url, name).eq(values(earlier, name))));
    if !differing.is_empty() {
        let differs = |key: &str| differing.iter().any(|name| name == key);
        let query =
            Vec::from_iter(written(&url, |key| !differs(key)).chain(written(earlier, differs))).join("&");
        url.set_query(Some(&query));
    }
    url
}

/// The parameters that `next` has and `first` does not.
pub(super) fn changes<'a>(first: &'a Url, next: &'a Url) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    let before: HashSet<_> = first.query_pairs().collect();
    next.query_pairs().filter(|pair| !before.contains(pair)).collect()
}

/// Whether both have the same parameters, in any order and spelling.
pub(super) fn is_same(one: &Url, other: &Url) -> bool {
    one.query_pairs().collect::<HashSet<_>>() == other.query_pairs().collect()
}

fn values<'a>(url: &'a Url, name: &str) -> impl Iterator<Item = Cow<'a, str>> {
    url.query_pairs().filter(move |(key, _)| key == name).map(|(_, value)| value)
}

/// Each `name=value` whose name is `wanted`, as it was written.
fn written(url: &Url, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
    let pairs = url.query().unwrap_or_default().split('&');
    pairs.filter(move |pair| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| wanted(&key)))
}
