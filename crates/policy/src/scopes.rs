//! Works out which OAuth scopes a caller should request to gain a missing grant.

use std::sync::Arc;

use super::{
    Policy,
    claims::{self, Claims},
    grant::{Grant, Kind},
};

/// The grants that a token gets if it has both `scopes` and `other_claims`.
#[derive(Debug, PartialEq)]
pub struct ScopeRule {
    pub scopes: Vec<String>,
    pub other_claims: Vec<(String, String)>,
    pub grants: Vec<Arc<Grant>>,
}

#[derive(Debug, PartialEq)]
pub struct Scopes {
    /// The token's scopes that this connection advertises or can match.
    held: Vec<String>,
    within_reach: Vec<Arc<ScopeRule>>,
    /// The full names of the scopes that the token lists short.
    pub in_full: Vec<String>,
}

impl Scopes {
    /// The smallest set of scopes that grants one of `names` and includes the scopes already held.
    pub fn to_ask_for(&self, kind: Kind, names: &[&str]) -> Option<Vec<&str>> {
        let allows = |grant: &Arc<Grant>| names.iter().any(|name| grant.patterns(kind).matches(name));
        let rules = self.within_reach.iter().filter(|rule| rule.grants.iter().any(allows));
        let options = rules.map(|rule| {
            let missing = rule.scopes.iter().filter(|scope| !self.held.contains(scope));
            self.held.iter().chain(missing).map(String::as_str).collect::<Vec<_>>()
        });
        options.min_by_key(Vec::len)
    }
}

impl Policy {
    pub(super) fn scope_rules(&self) -> Vec<Arc<ScopeRule>> {
        let clients = self.by_claims.rules().map(|(required, client)| {
            let (scopes, other_claims): (Vec<_>, _) =
                required.iter().cloned().partition(|(name, _)| claims::is_scope(name));
            let scopes = scopes
                .into_iter()
                .map(|(claim, scope)| self.scope_names.to_ask_for(&claim, &scope))
                .collect();
            ScopeRule { scopes, other_claims, grants: client.grants.clone() }
        });
        let roles_claim = self.roles_claim().unwrap_or_default();
        let mut roles = Vec::from_iter(self.roles.iter().filter(|_| claims::is_scope(roles_claim)));
        roles.sort_by_key(|(name, _)| *name);
        let roles = roles.into_iter().map(|(name, grant)| ScopeRule {
            scopes: vec![self.scope_names.to_ask_for(roles_claim, name)],
            other_claims: Vec::new(),
            grants: vec![grant.clone()],
        });
        clients.chain(roles).filter(|rule| !rule.scopes.is_empty()).map(Arc::new).collect()
    }

    pub(super) fn scopes_of(&self, token: &Claims, in_full: Vec<String>) -> Scopes {
        let within_reach = self.scope_rules.iter().filter(|rule| claims::has_all(token, &rule.other_claims));
        let within_reach: Vec<_> = within_reach.cloned().collect();
        let advertised = self.oidc.iter().flat_map(|oidc| &oidc.scopes);
        let known = advertised.chain(within_reach.iter().flat_map(|rule| &rule.scopes));
        let given: Vec<_> = claims::SCOPES.iter().flat_map(|name| claims::values(token, name)).collect();
        let mut held = Vec::new();
        for scope in known.filter(|scope| given.iter().any(|it| it == *scope)) {
            if !held.contains(scope) {
                held.push(scope.clone());
            }
        }
        Scopes { held, within_reach, in_full }
    }
}
