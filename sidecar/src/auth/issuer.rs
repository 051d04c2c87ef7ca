//! Discovers and fetches an OIDC issuer's signing keys.

use std::sync::Arc;

use futures::FutureExt;
use outrigger_crds::Oidc;
use outrigger_spec::{Mounts, Secret, secure_url};
use serde_json::Value;
use url::{Position, Url};

use super::{
    jwt::{Expected, KeySet},
    keys::Keys,
};
use crate::client::{self, Client, SetUpError, proxy::Proxies, tls};

pub struct Issuer {
    pub expected: Expected,
    pub keys: Arc<Keys>,
    /// A setup error from the issuer's CA or proxy settings. A missing Secret is not reported here.
    pub problem: Option<String>,
    made_from: (Oidc, [Option<Secret>; 2]),
}

impl Issuer {
    pub fn reuse_or_new(before: &Option<Arc<Self>>, spec: &Oidc, mounts: &Mounts) -> Arc<Self> {
        let password = spec.proxy.as_ref().and_then(|proxy| proxy.password_ref.as_ref());
        let secrets = [spec.ca_ref.as_ref(), password].map(|at| mounts.secret(at?).ok().cloned());
        let made_from = (spec.clone(), secrets);
        before.clone().filter(|before| before.made_from == made_from).unwrap_or_else(|| {
            let client = client(spec, mounts);
            let problem =
                client.as_ref().err().filter(|error| !error.is_missing()).map(|error| match error {
                    SetUpError::Tls(_) => format!("spec.access.oidc.caRef: {error}"),
                    _ => format!("spec.access.oidc: {error}"),
                });
            let expected = Expected { issuer: spec.issuer.clone(), audience: spec.audience.clone() };
            let spec = spec.clone();
            let keys = Keys::new(move || fetch_or_warn(client.clone(), spec.clone()).boxed());
            Arc::new(Self { expected, keys, problem, made_from })
        })
    }
}

fn client(spec: &Oidc, mounts: &Mounts) -> Result<Client, SetUpError> {
    let proxies = Proxies::new(spec.proxy.as_ref(), mounts)?;
    let tls = tls::client(spec.ca_ref.as_ref(), None, mounts, true)?;
    Ok(Client::with(tls, client::Settings { proxies, ..client::Settings::default() }))
}

async fn fetch_or_warn(client: Result<Client, SetUpError>, spec: Oidc) -> Option<KeySet> {
    let keys = async { fetch(&client.map_err(|error| error.to_string())?, &spec).await };
    let warn =
        |error: &String| tracing::warn!(issuer = spec.issuer, "cannot fetch the issuer's keys: {error}");
    keys.await.inspect_err(warn).ok()
}

async fn fetch(client: &Client, spec: &Oidc) -> Result<KeySet, String> {
    let url = match &spec.jwks_url {
        Some(url) => url.clone(),
        None => discover(client, &spec.issuer).await?,
    };
    let url = secure_url(&url, spec.allow_plaintext, "oidc.allowPlaintext")
        .map_err(|why| format!("jwks_uri {why}"))?;
    let keys = KeySet::read(&client.get_json(url.as_str()).await.map_err(|error| format!("{url}: {error}"))?);
    if keys.is_empty() { Err(format!("{url} has no usable signing key")) } else { Ok(keys) }
}

/// The address of the issuer's keys, by OpenID Connect Discovery or else by RFC 8414.
async fn discover(client: &Client, issuer: &str) -> Result<String, String> {
    let url = Url::parse(issuer).map_err(|error| error.to_string())?;
    let (origin, path) = (&url[..Position::BeforePath], url.path().trim_end_matches('/'));
    let openid = format!("{origin}{path}/.well-known/openid-configuration");
    let metadata: Value = match client.get_json(&openid).await {
        Err(first @ client::Error::Status(_)) => client
            .get_json(&format!("{origin}/.well-known/oauth-authorization-server{path}"))
            .await
            .or(Err(first)),
        answered => answered,
    }
    .map_err(|error| format!("{openid}: {error}"))?;
    let named = &metadata["issuer"];
    if named != issuer {
        return Err(format!("its metadata names the issuer {named}, which oidc.issuer must equal"));
    }
    metadata["jwks_uri"].as_str().map(String::from).ok_or_else(|| "its metadata has no jwks_uri".into())
}
