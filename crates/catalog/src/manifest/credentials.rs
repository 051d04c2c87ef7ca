//! Compiles `access.clients[].upstreamAuth`. As part of `access`, it always comes from the newest edit.

use std::sync::Arc;

use outrigger_crds::{self as crds, KeyRef};
use outrigger_rest::{LoginPlan, UpstreamSettings};
use outrigger_spec::{Field, Problem, examine, references};

use super::{ACCESS, Connection};

pub struct ClientCredential {
    pub client: String,
    pub spec: crds::Auth,
    pub secrets: Vec<KeyRef>,
    /// The upstream settings with this client's credential, or `None` if the credential is invalid for them.
    pub settings: Option<UpstreamSettings>,
    pub login: Option<Arc<LoginPlan>>,
}

impl Connection {
    /// `upstream` is the upstream being served, which after an invalid edit is still the last valid version.
    pub fn client_credentials(&self, upstream: &UpstreamSettings) -> (Vec<ClientCredential>, Vec<Problem>) {
        examine(ACCESS, |at| compile(&self.spec.access, upstream, at))
    }
}

pub(super) fn compile(
    access: &crds::Access,
    upstream: &UpstreamSettings,
    at: &Field<'_>,
) -> Vec<ClientCredential> {
    let of_client = |(at, client): (Field<'_>, &crds::Client)| {
        let (spec, at) = (client.upstream_auth.clone()?, at.field("upstreamAuth"));
        let settings = upstream.with_auth(&spec, &at);
        let login = spec.login.as_ref().zip(settings.as_ref());
        let login =
            login.and_then(|(login, settings)| LoginPlan::compile(login, settings, &at.field("login")));
        Some(ClientCredential {
            client: client.name.clone(),
            secrets: references::of_auth(&spec).map(|(_, key)| key.clone()).collect(),
            settings: settings.filter(|_| login.is_some() == spec.login.is_some()),
            login: login.map(Arc::new),
            spec,
        })
    };
    at.items("clients", &access.clients).filter_map(of_client).collect()
}
