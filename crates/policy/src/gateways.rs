//! The entries of `access.clients` that name one gateway.

use super::{Client, claims};

#[derive(Clone, Debug, Default)]
pub(super) struct GatewayClients {
    /// The entries that also have `claims`, and so match only some of the gateway's callers.
    pub by_claims: claims::Index,
    pub for_all: Vec<Client>,
}

impl GatewayClients {
    /// Entries with `claims` come first, so that a person's own upstream account wins over the gateway's.
    pub fn matching<'a>(&'a self, claims: &'a claims::Claims) -> impl Iterator<Item = &'a Client> {
        self.by_claims.matching(claims).chain(&self.for_all)
    }
}
