//! Says who is calling, from the `Authorization` header alone. No address earns any trust.

mod issuer;
mod jwt;

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use http::{HeaderMap, header};
use outrigger_catalog::access::{Caller, Policy};
use outrigger_crds::report::Report;
use ring::digest::{SHA256, digest};

use self::{
    issuer::Issuer,
    jwt::{Expected, KeySet, Token},
};
use crate::{admission::Refusal, config::Config};

/// A verified token is trusted this long, or until it expires, before it is checked again.
const REMEMBER_FOR: Duration = Duration::from_secs(60);
const MAX_REMEMBERED: u64 = 4096;

type Digest = [u8; 32];

pub struct Authenticator {
    pub policy: Policy,
    pub anonymous: Arc<Caller>,
    /// Keys are found by digest, so the time that a lookup takes says nothing about any key.
    api_keys: HashMap<Digest, Arc<Caller>>,
    cluster: Option<(Expected, KeySet)>,
    issuer: Option<Arc<Issuer>>,
    verified: OnceLock<moka::sync::Cache<Digest, (Arc<Caller>, SystemTime)>>,
}

impl Default for Authenticator {
    fn default() -> Self {
        Self::admitting(Policy::default())
    }
}

impl Authenticator {
    fn admitting(policy: Policy) -> Self {
        let anonymous = Arc::new(policy.anonymous());
        Self {
            policy,
            anonymous,
            api_keys: HashMap::new(),
            cluster: None,
            issuer: None,
            verified: OnceLock::new(),
        }
    }

    /// With no `policy` it admits nobody.
    pub fn new(policy: Option<Policy>, config: &Config, before: &Self, report: &mut Report) -> Self {
        let mut this = Self::admitting(policy.unwrap_or_default());
        for (at, holder) in this.policy.key_holders() {
            let Ok(key) = config.mounts.secret(at) else { continue };
            match this.api_keys.entry(sha256(key.expose().trim_ascii())) {
                Entry::Vacant(entry) => drop(entry.insert(Arc::new(holder))),
                Entry::Occupied(first) => report.warnings.push(format!(
                    "spec.access.clients: {} has the same key as {}, and is taken for it",
                    holder.name(),
                    first.get().name()
                )),
            }
        }
        let cluster = config.cluster_issuer.as_ref().filter(|_| this.policy.admits_service_accounts());
        this.cluster = cluster.zip(config.connection.as_ref()).map(|(cluster, connection)| {
            let audience = format!("mcp.outrigger.dev/{}", connection.id());
            (Expected { issuer: cluster.issuer.clone(), audience }, KeySet::read(&cluster.jwks))
        });
        let issuer =
            this.policy.oidc.as_ref().map(|oidc| Issuer::reuse_or_new(&before.issuer, oidc, &config.mounts));
        report.problems.extend(issuer.as_ref().and_then(|issuer| issuer.problem()));
        Self { issuer, ..this }
    }

    /// A credential that is wrong is refused, even where none would have done.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Refusal> {
        let mut values = headers.get_all(header::AUTHORIZATION).iter();
        let credential = match (values.next(), values.next()) {
            (None, _) if self.policy.admits_anonymous() => return Ok(self.anonymous.clone()),
            (None, _) => return Err(Refusal::NoCredential),
            (Some(value), None) => bearer(value.as_bytes()),
            (Some(_), Some(_)) => None,
        };
        let credential =
            credential.ok_or(Refusal::BadCredential("send one header, Authorization: Bearer"))?;
        let digest = sha256(credential);
        if let Some(holder) = self.api_keys.get(&digest) {
            return Ok(holder.clone());
        }
        let now = SystemTime::now();
        match self.verified.get().and_then(|verified| verified.get(&digest)) {
            Some((holder, until)) if now < until => Ok(holder),
            _ => {
                let (holder, expires) = Box::pin(self.verify(credential, now)).await?;
                let verified = self.verified.get_or_init(|| moka::sync::Cache::new(MAX_REMEMBERED));
                verified.insert(digest, (holder.clone(), expires.min(now + REMEMBER_FOR)));
                Ok(holder)
            }
        }
    }

    async fn verify(&self, credential: &[u8], now: SystemTime) -> Result<(Arc<Caller>, SystemTime), Refusal> {
        let token =
            Token::parse(credential).ok_or(Refusal::BadCredential("the key or token is not known"))?;
        let cluster = self.cluster.as_ref().map(|(expected, keys)| (expected.check(&token, now), keys));
        let (holder, expires) = match (cluster, &self.issuer) {
            (Some((Ok(expires), keys)), _) => {
                keys.verify(&token)?;
                (self.policy.service_account(token.subject()), expires)
            }
            (Some((Err(refusal), _)), issuer)
                if issuer.as_ref().is_none_or(|it| !it.expected.issued(&token)) =>
            {
                return Err(refusal);
            }
            (_, Some(issuer)) => {
                let expires = issuer.expected.check(&token, now)?;
                issuer.verify(&token).await?;
                (self.policy.token_holder(&token.claims), expires)
            }
            (_, None) => return Err(Refusal::BadCredential("this connection accepts no tokens")),
        };
        Ok((Arc::new(holder), expires))
    }
}

fn bearer(value: &[u8]) -> Option<&[u8]> {
    let (scheme, credential) = value.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| credential.trim_ascii())
}

fn sha256(bytes: &[u8]) -> Digest {
    digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}
