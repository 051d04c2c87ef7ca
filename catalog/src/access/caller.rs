use std::{sync::Arc, time::SystemTime};

use serde_json::{Map, Value, json};

use super::{
    FieldNames, Uri,
    grant::{Grant, Kind},
    rule::{Rule, Rules},
    scopes::Scopes,
};
use crate::{
    expression::{CALLER, Expression, Reads},
    mounts::Secret,
};

/// Someone whose credential was accepted, or who gave none, with all that they were granted.
#[derive(Clone, Debug)]
pub struct Caller {
    id: Option<String>,
    membership: Membership,
    rules: Rules,
    /// `$caller`.
    value: Value,
    /// Only the holder of an OIDC token has any.
    scopes: Option<Arc<Scopes>>,
    /// The token that it came with, and when that expires.
    token: Option<(Secret, SystemTime)>,
    /// What rates and the audit log know it by, where that is not its id.
    identity: Option<String>,
    /// The gateway that it came through, and the fields that the gateway's rules mask.
    gateway: Option<(String, FieldNames)>,
}

/// What a caller is in the terms of `access`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Membership {
    /// The entries of `access.clients` that it matched, in order.
    pub clients: Vec<String>,
    pub roles: Vec<String>,
    pub grants: Vec<Arc<Grant>>,
    /// The entry that gives this person an upstream account, but only if they come another way.
    pub missed_account: Option<String>,
}

/// Equal callers have the same lists, whatever their tokens say besides.
impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, &self.membership, &self.scopes) == (&other.id, &other.membership, &other.scopes)
    }
}

impl Caller {
    /// Only an anonymous caller has no `id`.
    pub(super) fn new(id: Option<String>, membership: Membership, rules: Rules) -> Self {
        let client = membership.clients.first();
        let value = json!({"client": client, "subject": client, "roles": membership.roles, "claims": {}});
        Self { id, membership, rules, value, scopes: None, token: None, identity: None, gateway: None }
    }

    pub(super) fn with_scopes(self, scopes: Scopes) -> Self {
        Self { scopes: Some(Arc::new(scopes)), ..self }
    }

    /// Adds what a verified token says of its holder.
    pub fn with_claims(mut self, claims: Map<String, Value>) -> Self {
        if let Some(subject) = super::claims::subject(&claims) {
            self.value["subject"] = subject.into();
        }
        self.value["claims"] = claims.into();
        self
    }

    /// For the holder of a token, who is never named after the entry that they matched.
    pub(super) fn known_as(mut self, identity: Option<String>, subject: Option<String>) -> Self {
        self.value["subject"] = subject.into();
        Self { identity, ..self }
    }

    pub(super) fn through(self, gateway: &str, masked: FieldNames) -> Self {
        Self { gateway: Some((gateway.into(), masked)), ..self }
    }

    pub fn with_token(self, token: Secret, expires: SystemTime) -> Self {
        Self { token: Some((token, expires)), ..self }
    }

    pub(super) fn scopes(&self) -> Option<&Scopes> {
        self.scopes.as_deref()
    }

    /// `{client, subject, roles, claims}`.
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn clients(&self) -> &[String] {
        &self.membership.clients
    }

    /// The entry whose `upstreamAuth` is this person's, if it does not match the way that they came.
    pub fn missed_account(&self) -> Option<&str> {
        self.membership.missed_account.as_deref()
    }

    pub fn token(&self) -> Option<(&Secret, SystemTime)> {
        self.token.as_ref().map(|(token, expires)| (token, *expires))
    }

    /// The rules that none of its roles exempts it from.
    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.binding(&self.membership.roles)
    }

    /// The fields that any rule here masks, whoever it binds.
    pub fn masked(&self) -> &FieldNames {
        self.rules.masked()
    }

    /// The fields to hide in its audit lines: those that are masked here, and at its gateway.
    pub fn audit_mask(&self) -> impl Iterator<Item = &FieldNames> {
        [self.masked()].into_iter().chain(self.gateway.as_ref().map(|(_, masked)| masked))
    }

    pub fn has_rules(&self) -> bool {
        self.rules().next().is_some()
    }

    /// Whether `expression` may read a subject that this caller does not have.
    pub fn is_nobody_to(&self, expression: &Expression) -> bool {
        self.lacks_subject_for(expression.reads())
    }

    /// A caller with no subject must not pass for the owner of whatever has no owner.
    pub(super) fn lacks_subject_for(&self, reads: &Reads) -> bool {
        reads.has_member(CALLER, "subject") && self.value["subject"].is_null()
    }

    pub fn is_anonymous(&self) -> bool {
        self.id.is_none()
    }

    /// Tells callers apart. It is the identity, with the gateway if there is one.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// `key:{client}`, `oidc:{subject}`, `system:serviceaccount:{namespace}:{name}`, `local` or `anonymous`.
    pub fn identity(&self) -> &str {
        self.identity.as_deref().unwrap_or_else(|| self.id())
    }

    /// The `namespace/name` of the gateway that it came through.
    pub fn gateway(&self) -> Option<&str> {
        self.gateway.as_ref().map(|(gateway, _)| gateway.as_str())
    }

    /// The first entry of `access.clients` that it matched, or else its id.
    pub fn name(&self) -> &str {
        self.clients().first().map_or_else(|| self.id(), String::as_str)
    }

    pub fn may(&self, kind: Kind, name: &str) -> bool {
        self.membership.grants.iter().any(|grant| grant.patterns(kind).matches(name))
    }

    /// Whether it may read `uri`. A grant may name the URI, or the name or template under which the
    /// resource is `listed`.
    pub fn may_read<'a>(&self, uri: &str, listed: impl IntoIterator<Item = &'a str>) -> bool {
        let listed = Vec::from_iter(listed);
        self.may(Kind::Resource, uri)
            || (listed.iter().any(|name| self.may(Kind::Resource, name))
                && (listed.contains(&uri) || !Uri::new(uri).is_ambiguous()))
    }

    pub fn may_use_all(&self, kind: Kind) -> bool {
        self.membership.grants.iter().any(|grant| grant.patterns(kind).everything)
    }

    /// Only such a caller may use what is unknown here, since no grant or rule could be held against it.
    pub fn may_use_everything(&self) -> bool {
        !self.has_rules()
            && self.gateway.is_none()
            && [Kind::Tool, Kind::Resource, Kind::Prompt].into_iter().all(|kind| self.may_use_all(kind))
    }
}
