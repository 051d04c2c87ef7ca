//! The facts about a connection that a gateway needs to select its members.
//!
//! They are read from the raw spec, valid or not, since consent is part of `access`, which always applies.

use std::collections::{BTreeMap, BTreeSet};

use outrigger_crds::{GatewayRef, LabelOperator, LabelRequirement, LabelSelector};
use serde::{Deserialize, de::IgnoredAny};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Candidate {
    pub namespace: String,
    pub name: String,
    pub labels: BTreeMap<String, String>,
    /// The creation time. The older of two candidates gets the last free slot in a gateway.
    pub created: i64,
    /// The gateways that the connection consents to in `access.clients`, as `namespace/name`.
    pub gateways: BTreeSet<String>,
    pub is_disabled: bool,
    pub exchanges_tokens: bool,
    pub has_tls: bool,
}

#[derive(Default, Deserialize)]
struct Spec {
    enabled: Option<bool>,
    upstream: Option<Upstream>,
    sidecar: Option<Sidecar>,
}

#[derive(Deserialize)]
struct Upstream {
    auth: Option<Auth>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Auth {
    token_exchange: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Sidecar {
    tls: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Consent {
    access: Access,
}

#[derive(Deserialize)]
struct Access {
    clients: Vec<Client>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Client {
    gateway: Option<GatewayRef>,
    upstream_auth: Option<Auth>,
}

impl Candidate {
    /// `spec` is JSON.
    pub fn read(namespace: &str, name: &str, spec: &str) -> Self {
        let Spec { enabled, upstream, sidecar } = serde_json::from_str(spec).unwrap_or_default();
        let mut clients = serde_json::from_str(spec).map(|it: Consent| it.access.clients).unwrap_or_default();
        clients.retain(|client| client.gateway.is_some());
        let shared = upstream.and_then(|upstream| upstream.auth);
        let mut credentials =
            clients.iter().filter_map(|client| client.upstream_auth.as_ref().or(shared.as_ref()));
        let id = |it: &GatewayRef| format!("{}/{}", it.namespace.as_deref().unwrap_or(namespace), it.name);
        Self {
            namespace: namespace.into(),
            name: name.into(),
            gateways: clients.iter().flat_map(|client| &client.gateway).map(id).collect(),
            is_disabled: enabled == Some(false),
            exchanges_tokens: credentials.any(|auth| auth.token_exchange.is_some()),
            has_tls: sidecar.is_some_and(|sidecar| sidecar.tls.is_some()),
            ..Self::default()
        }
    }

    pub(super) fn matches(&self, selector: &LabelSelector) -> bool {
        let meets = |LabelRequirement { key, operator, values }: &LabelRequirement| {
            let value = self.labels.get(key);
            let is_among = value.is_some_and(|value| values.contains(value));
            match operator {
                LabelOperator::In => is_among,
                LabelOperator::NotIn => !is_among,
                LabelOperator::Exists => value.is_some(),
                LabelOperator::DoesNotExist => value.is_none(),
            }
        };
        selector.match_labels.iter().all(|(key, value)| self.labels.get(key) == Some(value))
            && selector.match_expressions.iter().all(meets)
    }
}
