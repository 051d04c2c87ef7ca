//! The caller of a request: their identity, their grants and the rules that apply to them.

use std::{sync::Arc, time::SystemTime};

use outrigger_jq::{CALLER, Expression, Reads};
use outrigger_spec::Secret;
use serde_json::{Map, Value, json};

use super::{
    FieldNames, Uri,
    approval::Decision,
    claims::Claims,
    grant::{Grant, Kind},
    rule::{Rule, Rules},
    scopes::Scopes,
};

/// An authenticated or anonymous caller, with everything that they were granted.
#[derive(Clone, Debug)]
pub struct Caller {
    id: Option<String>,
    membership: Membership,
    rules: Rules,
    /// The value of `$caller` in expressions.
    value: Value,
    /// Set only for the holder of an OIDC token.
    scopes: Option<Arc<Scopes>>,
    /// The token that the caller presented, and its expiry time.
    token: Option<(Secret, SystemTime)>,
    /// The caller's name in rate limits and the audit log, if it differs from `id`.
    identity: Option<String>,
    /// The gateway that the caller came through, and the fields that the gateway's rules mask.
    gateway: Option<(String, FieldNames)>,
    /// Whether they signed in at this gateway. Their token is then the issuer's, which may be opaque.
    pub(super) is_signed_in: bool,
    /// Present if a gateway makes a stored call in this caller's name, for an approver.
    decision: Option<Arc<Decision<Self>>>,
}

/// The clients, roles and grants of `spec.access` that a caller matched.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Membership {
    /// The names of the matched `access.clients` entries, in order.
    pub clients: Vec<String>,
    pub roles: Vec<String>,
    pub grants: Vec<Arc<Grant>>,
    /// The client entry that gives this caller an `upstreamAuth`, but only on another route.
    pub missed_account: Option<String>,
}

/// Equal callers see the same lists of tools, resources and prompts, even if their other claims differ.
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
        let (scopes, token, identity, gateway, decision) = Default::default();
        Self { id, membership, rules, value, scopes, token, identity, gateway, is_signed_in: false, decision }
    }

    pub(super) fn signed_in(self) -> Self {
        Self { is_signed_in: true, ..self }
    }

    pub(super) fn with_scopes(self, scopes: Scopes) -> Self {
        Self { scopes: Some(Arc::new(scopes)), ..self }
    }

    /// Adds a verified token's claims and subject to `$caller`.
    pub fn with_claims(mut self, claims: Map<String, Value>) -> Self {
        if let Some(subject) = super::claims::subject(&claims) {
            self.value["subject"] = subject.into();
        }
        self.value["claims"] = claims.into();
        self
    }

    /// Sets the identity and subject of a token's holder, whose subject never defaults to the client's name.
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

    pub fn with_decision(self, decision: Decision<Self>) -> Self {
        Self { decision: Some(decision.into()), ..self }
    }

    /// The same person with every grant and under no rule, for a [`Lookup`](super::Lookup).
    pub fn unrestricted(&self) -> Self {
        let membership = Membership { grants: vec![Grant::of_everything()], ..self.membership.clone() };
        Self { membership, rules: Rules { all: Arc::default(), ..self.rules.clone() }, ..self.clone() }
    }

    pub fn decision(&self) -> Option<&Decision<Self>> {
        self.decision.as_deref()
    }

    /// Whether this caller's call is only to be shown to an approver.
    pub fn is_under_review(&self) -> bool {
        self.decision().is_some_and(|it| it.approved.is_none())
    }

    pub fn claims(&self) -> Claims {
        self.value["claims"].as_object().cloned().unwrap_or_default()
    }

    pub(super) fn scopes(&self) -> Option<&Scopes> {
        self.scopes.as_deref()
    }

    /// The value of `$caller`: `{client, subject, roles, claims}`.
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn clients(&self) -> &[String] {
        &self.membership.clients
    }

    /// The client entry with this caller's `upstreamAuth`, if that entry only matches another route.
    pub fn missed_account(&self) -> Option<&str> {
        self.membership.missed_account.as_deref()
    }

    pub fn token(&self) -> Option<(&Secret, SystemTime)> {
        self.token.as_ref().map(|(token, expires)| (token, *expires))
    }

    /// The rules that apply to this caller: those that exempt none of the caller's roles.
    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        let roles = &self.membership.roles;
        self.rules.all.iter().filter(|rule| !rule.except_roles.iter().any(|role| roles.contains(role)))
    }

    /// The fields that any rule of this policy masks, even a rule that this caller is exempt from.
    pub fn masked(&self) -> &FieldNames {
        &self.rules.masked
    }

    /// The fields to hide in this caller's audit lines: those masked by this policy or by the gateway.
    pub fn audit_mask(&self) -> impl Iterator<Item = &FieldNames> {
        [self.masked()].into_iter().chain(self.gateway.as_ref().map(|(_, masked)| masked))
    }

    pub fn has_rules(&self) -> bool {
        self.rules().next().is_some()
    }

    /// Whether `expression` may read `$caller.subject` although this caller has no subject.
    pub fn lacks_subject_read_by(&self, expression: &Expression) -> bool {
        self.lacks_subject_for(expression.reads())
    }

    /// A null subject must not compare equal to the missing owner of a record that has none.
    pub(super) fn lacks_subject_for(&self, reads: &Reads) -> bool {
        reads.has_member(CALLER, "subject") && self.value["subject"].is_null()
    }

    pub fn is_anonymous(&self) -> bool {
        self.id.is_none()
    }

    /// A unique key for the caller: the identity, plus the gateway if there is one.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    /// `key:{client}`, `oidc:{subject}`, `system:serviceaccount:{namespace}:{name}`, `local` or `anonymous`.
    pub fn identity(&self) -> &str {
        self.identity.as_deref().unwrap_or_else(|| self.id())
    }

    /// The caller's subject at the OIDC issuer, which only a person who can have accounts has.
    pub fn person(&self) -> Option<&str> {
        self.identity().strip_prefix("oidc:").filter(|subject| self.value["subject"] == *subject)
    }

    /// The `namespace/name` of the gateway that the caller came through.
    pub fn gateway(&self) -> Option<&str> {
        self.gateway.as_ref().map(|(gateway, _)| gateway.as_str())
    }

    /// The name of the first matched `access.clients` entry, or else the caller's id.
    pub fn name(&self) -> &str {
        self.clients().first().map_or_else(|| self.id(), String::as_str)
    }

    pub fn may(&self, kind: Kind, name: &str) -> bool {
        self.membership.grants.iter().any(|grant| grant.patterns(kind).matches(name))
    }

    /// Whether the caller may read `uri`. A grant may match the URI itself, or the name or template under
    /// which the resource is `listed`.
    pub fn may_read<'a>(&self, uri: &str, listed: impl IntoIterator<Item = &'a str>) -> bool {
        let listed = Vec::from_iter(listed);
        self.may(Kind::Resource, uri)
            || (listed.iter().any(|name| self.may(Kind::Resource, name))
                && (listed.contains(&uri) || !Uri::new(uri).is_ambiguous()))
    }

    pub fn may_use_any(&self, kind: Kind) -> bool {
        self.membership.grants.iter().any(|grant| !grant.patterns(kind).is_empty())
    }

    pub fn may_use_all(&self, kind: Kind) -> bool {
        self.membership.grants.iter().any(|grant| grant.patterns(kind).everything)
    }

    /// Only such a caller may use MCP features unknown to the sidecar, which no grant or rule can check.
    pub fn may_use_everything(&self) -> bool {
        !self.has_rules()
            && self.gateway.is_none()
            && [Kind::Tool, Kind::Resource, Kind::Prompt].into_iter().all(|kind| self.may_use_all(kind))
    }
}
