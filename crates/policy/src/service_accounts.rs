//! Finds the clients that a ServiceAccount token's subject matches.

use std::collections::HashMap;

use wildmatch::WildMatch;

const PREFIX: &str = "system:serviceaccount:";

#[derive(Clone, Debug)]
pub struct ServiceAccounts<T> {
    by_subject: HashMap<String, Vec<T>>,
    globs: Vec<(WildMatch, WildMatch, T)>,
}

impl<T> Default for ServiceAccounts<T> {
    fn default() -> Self {
        Self { by_subject: HashMap::new(), globs: Vec::new() }
    }
}

impl<T> ServiceAccounts<T> {
    pub fn insert(&mut self, namespace: &str, name: &str, item: T) {
        if [namespace, name].iter().any(|text| text.contains(['*', '?'])) {
            self.globs.push((WildMatch::new(namespace), WildMatch::new(name), item));
        } else {
            self.by_subject.entry(format!("{PREFIX}{namespace}:{name}")).or_default().push(item);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_subject.is_empty() && self.globs.is_empty()
    }

    /// Exact names come first, so that a call is audited under the most specific client.
    pub fn matching<'a>(&'a self, subject: &'a str) -> impl Iterator<Item = &'a T> {
        let account = subject.strip_prefix(PREFIX).and_then(|rest| rest.split_once(':'));
        let by_glob = self.globs.iter().filter(move |(namespaces, names, _)| {
            account.is_some_and(|(namespace, name)| namespaces.matches(namespace) && names.matches(name))
        });
        self.by_subject.get(subject).into_iter().flatten().chain(by_glob.map(|(.., item)| item))
    }
}
