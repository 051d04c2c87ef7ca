//! An OIDC issuer's keys: found by discovery, kept, and fetched again when they may have changed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use outrigger_catalog::{
    limits::Rate,
    mounts::{Mounts, Secret},
    upstream::secure_url,
};
use outrigger_crds::Oidc;
use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Position, Url};

use super::jwt::{Expected, KeySet, Token};
use crate::{admission::Refusal, client::Client, tls};

/// Anyone can send a token with an unknown key, so that must not drive the issuer at will.
const FETCHES: Rate = Rate::new(2, Duration::from_secs(5));

/// Keys of this age are fetched again in the background, so that a withdrawn one stops working.
const MAX_AGE: Duration = Duration::from_secs(300);

pub struct Issuer {
    pub expected: Expected,
    made_from: (Oidc, Option<Secret>),
    client: Result<Client, tls::Error>,
    keys: RwLock<Option<(Arc<KeySet>, Instant)>>,
    /// The bucket of [`FETCHES`]. It is locked during a fetch, so that a burst waits for one.
    fetches: Arc<Mutex<Option<Instant>>>,
}

impl Issuer {
    pub fn reuse_or_new(before: &Option<Arc<Self>>, spec: &Oidc, mounts: &Mounts) -> Arc<Self> {
        let made_from = (spec.clone(), spec.ca_ref.as_ref().and_then(|at| mounts.secret(at).ok().cloned()));
        before.clone().filter(|before| before.made_from == made_from).unwrap_or_else(|| {
            Arc::new(Self {
                expected: Expected { issuer: spec.issuer.clone(), audience: spec.audience.clone() },
                client: tls::client(spec.ca_ref.as_ref(), None, mounts, true).map(Client::new),
                keys: RwLock::default(),
                fetches: Arc::default(),
                made_from,
            })
        })
    }

    pub fn problem(&self) -> Option<String> {
        let error = self.client.as_ref().err().filter(|error| !matches!(error, tls::Error::Missing(_)))?;
        Some(format!("spec.access.oidc.caRef: {error}"))
    }

    pub async fn verify(self: &Arc<Self>, token: &Token<'_>) -> Result<(), Refusal> {
        let known = self.keys.read().clone();
        if let Some((_, fetched_at)) = known.as_ref().filter(|(keys, _)| keys.verify(token).is_ok()) {
            if fetched_at.elapsed() > MAX_AGE
                && let Ok(mut fetches) = self.fetches.clone().try_lock_owned()
            {
                let issuer = self.clone();
                tokio::spawn(async move { issuer.refresh(&mut fetches).await });
            }
            return Ok(());
        }
        match self.fetches.try_lock() {
            Ok(mut fetches) => self.refresh(&mut fetches).await,
            Err(_) => drop(self.fetches.lock().await),
        }
        let (keys, _) = self.keys.read().clone().ok_or(Refusal::IssuerUnavailable)?;
        keys.verify(token)
    }

    /// A failure leaves the old keys in place: an issuer's outage is not ours.
    async fn refresh(&self, fetches: &mut Option<Instant>) {
        let Ok(full_at) = FETCHES.take(*fetches, Instant::now()) else { return };
        *fetches = Some(full_at);
        match self.fetch().await {
            Ok(keys) => *self.keys.write() = Some((Arc::new(keys), Instant::now())),
            Err(error) => {
                tracing::warn!(issuer = self.expected.issuer, "cannot fetch the issuer's keys: {error}")
            }
        }
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        let (client, spec) = (self.client.as_ref().map_err(ToString::to_string)?, &self.made_from.0);
        let url = match &spec.jwks_url {
            Some(url) => url.clone(),
            None => discover(client, &spec.issuer).await?,
        };
        let url = secure_url(&url, spec.allow_plaintext, "oidc.allowPlaintext")
            .map_err(|why| format!("jwks_uri {why}"))?;
        let keys =
            KeySet::read(&client.get_json(url.as_str()).await.map_err(|error| format!("{url}: {error}"))?);
        if keys.is_empty() { Err(format!("{url} has no usable signing key")) } else { Ok(keys) }
    }
}

/// The address of the issuer's keys, by OpenID Connect Discovery or else by RFC 8414.
async fn discover(client: &Client, issuer: &str) -> Result<String, String> {
    let url = Url::parse(issuer).map_err(|error| error.to_string())?;
    let (origin, path) = (&url[..Position::BeforePath], url.path().trim_end_matches('/'));
    let openid = format!("{origin}{path}/.well-known/openid-configuration");
    let metadata: Value = match client.get_json(&openid).await {
        Err(first @ crate::client::Error::Status(_)) => client
            .get_json(&format!("{origin}/.well-known/oauth-authorization-server{path}"))
            .await
            .or(Err(first)),
        answered => answered,
    }
    .map_err(|error| format!("{openid}: {error}"))?;
    if metadata["issuer"] != issuer {
        return Err(format!(
            "its metadata names the issuer {}, which oidc.issuer must equal",
            metadata["issuer"]
        ));
    }
    metadata["jwks_uri"].as_str().map(String::from).ok_or_else(|| "its metadata has no jwks_uri".into())
}
