//! Signs the tokens that a gateway presents. Each names one caller, and is good at one member.

use std::{
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use moka::sync::Cache;
use outrigger_policy::{Caller, delegation, delegation::Delegation};
use outrigger_spec::mounts::Secret;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::json;

use crate::memory::BUDGETS;

/// A member ends a stream whose token has expired, so a token must outlast a usual call.
const LIFETIME: Duration = Duration::from_secs(15 * 60);
const REUSE_FOR: Duration = Duration::from_secs(60);

/// An entry keeps its caller alive, whose claims take about this many times the token's length.
const BYTES_PER_TOKEN_BYTE: usize = 6;

#[derive(Clone)]
pub struct SigningKey(Arc<Ed25519KeyPair>);

impl SigningKey {
    pub fn read(seed: &Secret) -> Option<Self> {
        let seed = BASE64_URL_SAFE_NO_PAD.decode(seed.expose()).ok()?;
        Some(Self(Ed25519KeyPair::from_seed_unchecked(&seed).ok()?.into()))
    }

    /// For a gateway whose members are in the same process.
    pub fn of_process() -> Option<Self> {
        static KEY: LazyLock<Option<SigningKey>> = LazyLock::new(|| {
            let seed = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new()).ok()?;
            SigningKey::read(&Secret::new(BASE64_URL_SAFE_NO_PAD.encode(seed.expose())))
        });
        KEY.clone()
    }

    pub fn public(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0.public_key())
    }
}

/// A member's link, a caller's address in memory, and whether the caller's own token goes along.
type Key = (u64, usize, bool);

pub struct Signer {
    gateway: String,
    /// Absent while its Secret is missing.
    key: Option<SigningKey>,
    /// Each entry holds its caller, so no other can have that address.
    signed: Cache<Key, (HeaderValue, Arc<Caller>)>,
}

impl Signer {
    pub fn new(gateway: String, key: Option<SigningKey>) -> Self {
        let weight = |_: &Key, (token, _): &(HeaderValue, _)| (token.len() * BYTES_PER_TOKEN_BYTE) as u32;
        let signed =
            Cache::builder().max_capacity(BUDGETS.cache as u64).weigher(weight).time_to_live(REUSE_FOR);
        Self { gateway, key, signed: signed.build() }
    }

    pub fn has(&self, key: Option<&SigningKey>) -> bool {
        self.key.as_ref().map(SigningKey::public) == key.map(SigningKey::public)
    }

    /// The `Authorization` with which the gateway asks `member` for its lists.
    pub fn for_itself(&self, member: &str) -> Option<HeaderValue> {
        self.sign(member, &Delegation::of_gateway(&self.gateway), None)
    }

    pub fn for_caller(
        &self,
        (link, member): (u64, &str),
        caller: &Arc<Caller>,
        with_token: bool,
    ) -> Option<HeaderValue> {
        let sign = || {
            let not_after = caller.token().map(|(_, expires)| expires);
            Some((self.sign(member, &Delegation::of(caller, with_token), not_after)?, caller.clone()))
        };
        Some(self.signed.optionally_get_with((link, Arc::as_ptr(caller).addr(), with_token), sign)?.0)
    }

    fn sign(&self, member: &str, caller: &Delegation, not_after: Option<SystemTime>) -> Option<HeaderValue> {
        let expires = not_after.into_iter().fold(SystemTime::now() + LIFETIME, SystemTime::min);
        let claims = json!({
            "iss": delegation::issuer(&self.gateway),
            "aud": delegation::audience(member),
            "exp": expires.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs(),
            delegation::CLAIM: caller,
        });
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let message = format!("{}.{}", encode(br#"{"alg":"EdDSA"}"#), encode(claims.to_string().as_bytes()));
        let signature = self.key.as_ref()?.0.sign(message.as_bytes());
        let mut value =
            HeaderValue::try_from(format!("Bearer {message}.{}", encode(signature.as_ref()))).ok()?;
        value.set_sensitive(true);
        Some(value)
    }
}
