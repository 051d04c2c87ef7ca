//! Signs and caches the tokens that a gateway sends to its members. Each token identifies one caller, and
//! is valid at only one member.

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use moka::sync::Cache;
use outrigger_policy::{Caller, delegation, delegation::Delegation};
use outrigger_spec::Secret;
use serde_json::json;

use crate::{
    client::header::sensitive,
    jwt::{self, Validity},
    memory::BUDGETS,
};

/// A member closes a stream when its token expires, so tokens must last longer than a typical call.
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const REUSE_FOR: Duration = Duration::from_secs(60);

/// Estimates a cache entry's size from its token's length. The entry also holds the caller and their claims.
const BYTES_PER_TOKEN_BYTE: usize = 6;

#[derive(Clone)]
pub struct SigningKey(Arc<jwt::Signer>);

impl SigningKey {
    pub fn read(seed: &Secret) -> Option<Self> {
        let seed = BASE64_URL_SAFE_NO_PAD.decode(seed.expose()).ok()?;
        Some(Self(jwt::Signer::from_seed(&seed)?.into()))
    }

    /// A random key that lasts as long as the process, for a gateway whose members run in that process too.
    pub fn of_process() -> Option<Self> {
        static KEY: LazyLock<Option<SigningKey>> = LazyLock::new(|| {
            let seed = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new()).ok()?;
            Some(SigningKey(jwt::Signer::from_seed(&seed.expose())?.into()))
        });
        KEY.clone()
    }

    /// The Ed25519 public key, in base64url.
    pub fn public(&self) -> String {
        self.0.jwk["x"].as_str().unwrap_or_default().into()
    }
}

/// The ID of the link to a member, the address of the `Arc<Caller>`, and whether the token includes the
/// caller's own token.
type CacheKey = (u64, usize, bool);

pub struct Signer {
    gateway: String,
    /// `None` while the key's Secret is missing.
    key: Option<SigningKey>,
    /// Each entry keeps its `Arc<Caller>` alive, so that no other caller can get the address in its key.
    signed: Cache<CacheKey, (HeaderValue, Arc<Caller>)>,
}

impl Signer {
    pub fn new(gateway: String, key: Option<SigningKey>) -> Self {
        let weight =
            |_: &CacheKey, (token, _): &(HeaderValue, _)| (token.len() * BYTES_PER_TOKEN_BYTE) as u32;
        let signed =
            Cache::builder().max_capacity(BUDGETS.cache as u64).weigher(weight).time_to_live(REUSE_FOR);
        Self { gateway, key, signed: signed.build() }
    }

    pub fn has(&self, key: Option<&SigningKey>) -> bool {
        self.key.as_ref().map(SigningKey::public) == key.map(SigningKey::public)
    }

    /// The `Authorization` header for the gateway's own requests to `member`, such as listing its tools.
    pub fn for_itself(&self, member: &str) -> Option<HeaderValue> {
        self.sign(member, &Delegation::of_gateway(&self.gateway), None)
    }

    pub fn for_caller(
        &self,
        (link, member): (u64, &str),
        caller: &Arc<Caller>,
        with_token: bool,
    ) -> Option<HeaderValue> {
        let sign = || Some((self.for_person(member, caller, with_token)?, caller.clone()));
        Some(self.signed.optionally_get_with((link, Arc::as_ptr(caller).addr(), with_token), sign)?.0)
    }

    /// Like `for_caller`, for a single request.
    pub fn for_person(&self, member: &str, caller: &Caller, with_token: bool) -> Option<HeaderValue> {
        self.sign(member, &Delegation::of(caller, with_token), caller.token().map(|(_, expires)| expires))
    }

    fn sign(
        &self,
        member: &str,
        caller: &Delegation,
        caller_expires: Option<SystemTime>,
    ) -> Option<HeaderValue> {
        let claims = json!({
            "iss": delegation::issuer(&self.gateway),
            "aud": delegation::audience(member),
            "exp": Validity::starting_now(LIFETIME, caller_expires).expires,
            caller.claim(): caller,
        });
        sensitive("Bearer ", &self.key.as_ref()?.0.sign(&claims)?)
    }
}
