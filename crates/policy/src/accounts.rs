//! Detects callers who have their own `upstreamAuth`, but only for another route (direct, or via a gateway).
//! They are refused, since the upstream would otherwise see them as the shared account.

use std::collections::HashSet;

use super::{Client, Policy, claims::Claims};

impl Policy {
    /// The name of the client entry that has the caller's `upstreamAuth`, if that entry does not match this
    /// route. `identity` is the caller's identity at `gateway`.
    pub(super) fn missed_account(
        &self,
        gateway: Option<&str>,
        identity: Option<&str>,
        claims: &Claims,
    ) -> Option<String> {
        let has_account = |client: &&Client| client.has_upstream_auth;
        let this_way = match gateway {
            Some(gateway) => &self.gateways.get(gateway)?.by_claims,
            None => &self.by_claims,
        };
        if this_way.matching(claims).any(|client| client.has_upstream_auth) {
            return None;
        }
        let identity = identity.unwrap_or_default();
        let of_key = self.api_keys.iter().map(|(_, client)| client);
        let of_key = of_key.filter(|client| identity.strip_prefix("key:") == Some(&client.name));
        let indexes = self.gateways.values().map(|it| &it.by_claims).chain([&self.by_claims]);
        let by_claims = indexes.flat_map(|index| index.matching(claims));
        let all = by_claims.chain(self.service_accounts.matching(identity)).chain(of_key);
        all.filter(has_account).map(|client| client.name.clone()).min()
    }

    /// For each gateway, warns of the first `claims` client that would be refused through it for this reason.
    pub(super) fn account_warnings(&self) -> Vec<String> {
        let direct = || self.by_claims.rules().filter(|(_, client)| client.has_upstream_auth);
        let mut warnings = Vec::new();
        for (gateway, clients) in &self.gateways {
            let there = clients.by_claims.rules().filter(|(_, client)| client.has_upstream_auth);
            let there: HashSet<_> = there.map(|(claims, _)| claims).collect();
            warnings.extend(direct().find(|(claims, _)| !there.contains(claims)).map(|(_, client)| {
                format!(
                    "spec.access.clients: {} has an upstreamAuth, and is refused through the gateway {gateway}; \
                     add an entry with that gateway and the same claims and upstreamAuth",
                    client.name
                )
            }));
        }
        warnings.sort();
        warnings
    }
}
