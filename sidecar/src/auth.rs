//! Authenticates the caller from the `Authorization` header alone. No source address is trusted.

mod gateways;
mod issuer;
mod jwt;
mod keys;
mod sign_in;
mod stored;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, hash_map::Entry},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use http::{HeaderMap, header};
use outrigger_crds::{handoff::ClusterIssuer, report::Report};
use outrigger_people::{self as people, People, Session};
use outrigger_policy::{ApiKey, Caller, Policy, delegation};
use outrigger_spec::{Mounts, Secret};
use ring::digest::{SHA256, digest};

use self::{
    gateways::Gateways,
    issuer::Issuer,
    jwt::{Expected, KeySet, Token},
};
pub use self::{issuer::issuer_secrets, sign_in::SignInHttp};
use crate::memory::BUDGETS;

/// A verified token is cached this long, or until it expires if that is sooner.
const REMEMBER_FOR: Duration = Duration::from_secs(60);

/// A cached caller holds its token and claims, which take about this many times the token's length.
const BYTES_PER_TOKEN_BYTE: usize = 6;

type Digest = [u8; 32];

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    NoCredential,
    BadCredential(Cow<'static, str>),
    /// The issuer's keys have never been fetched, so a token can be neither accepted nor refused.
    IssuerUnavailable,
    /// Likewise, the store or the issuer cannot say whether a person is still signed in.
    SignInUnavailable(String),
}

impl Error {
    fn bad(why: impl Into<Cow<'static, str>>) -> Self {
        Self::BadCredential(why.into())
    }

    fn another_issuer() -> Self {
        Self::bad("the token is from another issuer")
    }
}

impl From<people::Error> for Error {
    fn from(error: people::Error) -> Self {
        match error {
            people::Error::SignedOut(why) => Self::bad(why),
            other => Self::SignInUnavailable(other.to_string()),
        }
    }
}

/// The inputs, besides the policy, that credentials are checked against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// `{namespace}/{name}`.
    pub connection_id: &'a str,
    pub cluster_issuer: Option<&'a ClusterIssuer>,
    pub gateway_keys: &'a BTreeMap<String, String>,
    pub mounts: &'a Mounts,
    pub has_sign_in: bool,
    pub people: Option<&'a Arc<People>>,
}

pub struct Authenticator {
    pub policy: Policy,
    pub anonymous: Arc<Caller>,
    /// Keys are looked up by digest, so lookup timing reveals nothing about any key.
    api_keys: HashMap<Digest, Arc<Caller>>,
    cluster: Option<(Expected, KeySet)>,
    issuer: Option<Arc<Issuer>>,
    gateways: Gateways,
    pub has_sign_in: bool,
    /// Present if `signIn` also has all that it needs.
    pub people: Option<Arc<People>>,
    verified: OnceLock<moka::sync::Cache<Digest, Verified>>,
}

#[derive(Clone)]
struct Verified {
    holder: Arc<Caller>,
    until: SystemTime,
    weight: u32,
    /// For a person who signed in here, whose grant can end at any time.
    session: Option<Arc<Session>>,
}

impl Verified {
    fn new(holder: Arc<Caller>, until: SystemTime, token_bytes: usize) -> Self {
        Self { holder, until, weight: (token_bytes * BYTES_PER_TOKEN_BYTE) as u32, session: None }
    }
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
            gateways: Gateways::default(),
            has_sign_in: false,
            people: None,
            verified: OnceLock::new(),
        }
    }

    /// Without a `policy`, every caller is refused.
    pub fn new(policy: Option<Policy>, context: Context<'_>, before: &Self, report: &mut Report) -> Self {
        let mut this = Self::admitting(policy.unwrap_or_default());
        report.warnings.extend(this.policy.warnings());
        for (key, holder) in this.policy.key_holders() {
            let digest = match key {
                ApiKey::Sha256(digest) => *digest,
                ApiKey::Mounted(at) => match context.mounts.secret(at) {
                    Ok(key) => sha256(key.expose().trim_ascii()),
                    Err(_) => continue,
                },
            };
            match this.api_keys.entry(digest) {
                Entry::Vacant(entry) => drop(entry.insert(Arc::new(holder))),
                Entry::Occupied(first) => report.warnings.push(format!(
                    "spec.access.clients: {} has the same key as {}, and is taken for it",
                    holder.name(),
                    first.get().name()
                )),
            }
        }
        let cluster = context.cluster_issuer.filter(|_| this.policy.admits_service_accounts());
        this.cluster = cluster.map(|cluster| {
            let audience = delegation::audience(context.connection_id);
            (Expected { issuer: cluster.issuer.clone(), audience }, KeySet::read(&cluster.jwks))
        });
        let issuer =
            this.policy.oidc.as_ref().map(|oidc| Issuer::reuse_or_new(&before.issuer, oidc, context.mounts));
        report.problems.extend(issuer.as_ref().and_then(|issuer| issuer.problem.clone()));
        let gateways = Gateways::new(context.gateway_keys, &this.policy, context.connection_id);
        Self { issuer, gateways, has_sign_in: context.has_sign_in, people: context.people.cloned(), ..this }
    }

    /// An invalid credential is refused, even where anonymous access is allowed.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Error> {
        let mut values = headers.get_all(header::AUTHORIZATION).iter();
        let credential = match (values.next(), values.next()) {
            (None, _) if self.policy.admits_anonymous() => return Ok(self.anonymous.clone()),
            (None, _) => return Err(Error::NoCredential),
            (Some(value), None) => bearer(value.as_bytes()),
            (Some(_), Some(_)) => None,
        };
        let credential = credential.ok_or(Error::bad("send one header, Authorization: Bearer"))?;
        let digest = sha256(credential);
        if let Some(holder) = self.api_keys.get(&digest) {
            return Ok(holder.clone());
        }
        let now = SystemTime::now();
        let known = self.verified.get().and_then(|verified| verified.get(&digest));
        if let Some(known) = known.filter(|it| now < it.until)
            && self.still_holds(&known).await
        {
            return Ok(known.holder);
        }
        let found = match self.has_sign_in && people::is_access_token(credential) {
            true => Box::pin(self.signed_in(self.people()?, credential, now)).await?,
            false => {
                let (holder, expires) = Box::pin(self.verify(credential, now)).await?;
                Verified::new(holder, expires.min(now + REMEMBER_FOR), credential.len())
            }
        };
        let verified = self.verified.get_or_init(|| {
            let cache = moka::sync::Cache::builder().max_capacity(BUDGETS.cache as u64);
            cache.weigher(|_, it: &Verified| it.weight).build()
        });
        let holder = found.holder.clone();
        verified.insert(digest, found);
        Ok(holder)
    }

    /// A `signIn` that lacks a Secret is an outage. A 401 would make clients throw their tokens away.
    pub fn people(&self) -> Result<&Arc<People>, Error> {
        self.people
            .as_ref()
            .ok_or_else(|| Error::SignInUnavailable("signIn is not set up; see the gateway's status".into()))
    }

    async fn still_holds(&self, known: &Verified) -> bool {
        match self.people.as_ref().zip(known.session.as_ref()) {
            Some((people, session)) => people.still_holds(session).await,
            None => true,
        }
    }

    async fn signed_in(
        &self,
        people: &Arc<People>,
        token: &[u8],
        now: SystemTime,
    ) -> Result<Verified, Error> {
        let (identity, session) = people.authenticate(token).await?;
        let holder = self.policy.signed_in(identity.claims, identity.token);
        let bytes = holder.value().to_string().len() + holder.token().map_or(0, |(it, _)| it.expose().len());
        let verified = Verified::new(holder.into(), now + REMEMBER_FOR, token.len() + bytes);
        Ok(Verified { session: Some(session.into()), ..verified })
    }

    async fn verify(&self, credential: &[u8], now: SystemTime) -> Result<(Arc<Caller>, SystemTime), Error> {
        let token = Token::parse(credential).ok_or(Error::bad("the key or token is not known"))?;
        if let Some(gateway) = self.gateways.named_by(&token) {
            let (caller, expires) = gateway.caller(&token, &self.policy, now)?;
            let is_admitted = !(caller.is_anonymous() && self.policy.requires_login);
            return is_admitted.then(|| (caller.into(), expires)).ok_or(Error::NoCredential);
        }
        let cluster =
            self.cluster.as_ref().map(|(expected, keys)| (expected.check(&token, now), expected, keys));
        let (holder, expires) = match (cluster, &self.issuer) {
            (Some((Ok(expires), _, keys)), _) => {
                keys.verify(&token)?;
                (self.policy.service_account(token.subject()), expires)
            }
            (Some((Err(error), cluster, _)), issuer)
                if issuer.as_ref().is_none_or(|it| {
                    token.is_from(&cluster.issuer) && it.expected.issuer != cluster.issuer
                }) =>
            {
                return Err(error);
            }
            (_, Some(issuer)) => {
                let expires = issuer.verify(&token, now).await?;
                (self.policy.token_holder(&token.claims), expires)
            }
            (_, None) => return Err(Error::bad("this connection accepts no tokens")),
        };
        Ok((holder.with_claims(token.claims).with_token(Secret::new(credential), expires).into(), expires))
    }
}

fn bearer(value: &[u8]) -> Option<&[u8]> {
    let (scheme, credential) = value.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| credential.trim_ascii())
}

fn sha256(bytes: &[u8]) -> Digest {
    digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

#[cfg(test)]
mod tests;
