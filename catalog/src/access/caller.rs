use std::sync::Arc;

use super::grant::{Grant, Kind};

/// Someone whose credential was accepted, or who gave none, with all that they were granted.
#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    id: Option<String>,
    client: Option<String>,
    grants: Vec<Arc<Grant>>,
}

impl Caller {
    pub(super) fn known(id: String, client: Option<String>, grants: Vec<Arc<Grant>>) -> Self {
        Self { id: Some(id), client, grants }
    }

    pub(super) fn anonymous(grants: Vec<Arc<Grant>>) -> Self {
        Self { id: None, client: None, grants }
    }

    /// The person at the command line, who can read the manifest and its Secrets anyway.
    pub fn local() -> Self {
        let all = ["*".to_owned()];
        let (grant, _) = crate::problem::examine("", |at| Grant::compile(&all, &all, &all, at));
        Self::known("local".into(), None, vec![grant])
    }

    pub fn is_anonymous(&self) -> bool {
        self.id.is_none()
    }

    /// Tells callers apart: `key:{client}`, `oidc:{subject}`, `system:serviceaccount:{namespace}:{name}`,
    /// `local` or `anonymous`.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// The first entry of `access.clients` that it matched, or else its id.
    pub fn name(&self) -> &str {
        self.client.as_deref().unwrap_or_else(|| self.id())
    }

    pub fn may(&self, kind: Kind, name: &str) -> bool {
        self.grants.iter().any(|grant| grant.patterns(kind).matches(name))
    }

    pub fn may_use_all(&self, kind: Kind) -> bool {
        self.grants.iter().any(|grant| grant.patterns(kind).everything)
    }

    pub fn may_use_everything(&self) -> bool {
        [Kind::Tool, Kind::Resource, Kind::Prompt].into_iter().all(|kind| self.may_use_all(kind))
    }
}
