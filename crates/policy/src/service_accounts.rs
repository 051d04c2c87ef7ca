//! Finds the clients that a ServiceAccount token's subject matches.

use std::collections::HashMap;

use wildmatch::WildMatch;

use super::Client;

const PREFIX: &str = "system:serviceaccount:";

#[derive(Clone, Debug, Default)]
pub(super) struct ServiceAccounts {
    by_subject: HashMap<String, Vec<Client>>,
    globs: Vec<(WildMatch, WildMatch, Client)>,
}

impl ServiceAccounts {
    pub fn insert(&mut self, namespace: &str, name: &str, client: Client) {
        if [namespace, name].iter().any(|text| text.contains(['*', '?'])) {
            self.globs.push((WildMatch::new(namespace), WildMatch::new(name), client));
        } else {
            self.by_subject.entry(format!("{PREFIX}{namespace}:{name}")).or_default().push(client);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_subject.is_empty() && self.globs.is_empty()
    }

    /// Exact names come first, so that a call is audited under the most specific client.
    pub fn matching<'a>(&'a self, subject: &'a str) -> impl Iterator<Item = &'a Client> {
        let account = subject.strip_prefix(PREFIX).and_then(|rest| rest.split_once(':'));
        let by_glob = self.globs.iter().filter(move |(namespaces, names, _)| {
            account.is_some_and(|(namespace, name)| namespaces.matches(namespace) && names.matches(name))
        });
        self.by_subject.get(subject).into_iter().flatten().chain(by_glob.map(|(.., client)| client))
    }
}
