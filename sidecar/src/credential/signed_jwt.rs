//! A short-lived token that names the caller, for a service that can check one.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::FutureExt;
use outrigger_crds::SignedJwtAuth;
use outrigger_policy::Caller;
use outrigger_spec::mounts::{Mounts, Secret};
use ring::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    rsa::PublicKeyComponents,
    signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

use super::{
    Credential, PerCaller,
    oauth2::{OAuth2, Token},
};
use crate::client::{SetUpError, header::sensitive};

const LIFETIME: Duration = Duration::from_secs(60);

pub struct SignedJwt {
    spec: SignedJwtAuth,
    key: Arc<Key>,
    public: Value,
}

enum Key {
    Rsa(RsaKeyPair),
    P256(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl SignedJwt {
    pub fn new(spec: &SignedJwtAuth, mounts: &Mounts) -> Result<Self, SetUpError> {
        let key = Key::read(mounts.secret(&spec.key_ref)?)
            .ok_or_else(|| SetUpError::NotAKey(spec.key_ref.clone()))?;
        let (mut public, algorithm) = key.public();
        // RFC 7638. The members are in the order that it asks for.
        public["kid"] = encode(digest(&SHA256, public.to_string().as_bytes())).into();
        (public["alg"], public["use"]) = (algorithm.into(), "sig".into());
        Ok(Self { spec: spec.clone(), key: key.into(), public })
    }
}

impl PerCaller for SignedJwt {
    fn credential(&self, caller: &Caller) -> Result<Box<dyn Credential>, String> {
        let (who, SignedJwtAuth { issuer, audience, .. }) = (caller.value(), &self.spec);
        let subject = who["subject"].as_str().ok_or("signedJwt needs a caller who has a subject")?;
        let mut claims: Value = self
            .spec
            .claims
            .iter()
            .filter_map(|name| Some((name, who["claims"].get(name)?.clone())))
            .collect();
        for (name, value) in [("iss", json!(issuer)), ("aud", json!(audience)), ("sub", json!(subject))] {
            claims[name] = value;
        }
        (claims["client"], claims["roles"]) = (who["client"].clone(), who["roles"].clone());
        let header =
            encode(json!({"alg": self.public["alg"], "typ": "JWT", "kid": self.public["kid"]}).to_string());
        let (key, not_after) = (self.key.clone(), caller.token().map(|(_, expires)| expires));
        let mint = move || std::future::ready(key.mint(&header, claims.clone(), not_after)).boxed();
        Ok(Box::new(OAuth2::of(mint)))
    }

    fn public_key(&self) -> Option<Value> {
        Some(self.public.clone())
    }
}

impl Key {
    fn read(pem: &Secret) -> Option<Self> {
        match PrivateKeyDer::from_pem_slice(pem.expose()).ok()? {
            PrivateKeyDer::Pkcs1(der) => RsaKeyPair::from_der(der.secret_pkcs1_der()).map(Self::Rsa).ok(),
            PrivateKeyDer::Pkcs8(der) => {
                let (der, p256) = (der.secret_pkcs8_der(), &signature::ECDSA_P256_SHA256_FIXED_SIGNING);
                let key = RsaKeyPair::from_pkcs8(der).map(Self::Rsa);
                let key = key
                    .or_else(|_| EcdsaKeyPair::from_pkcs8(p256, der, &SystemRandom::new()).map(Self::P256));
                key.or_else(|_| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).map(Self::Ed25519)).ok()
            }
            _ => None,
        }
    }

    /// Its JSON Web Key, and its algorithm.
    fn public(&self) -> (Value, &'static str) {
        match self {
            Self::Rsa(key) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = key.public().into();
                (json!({"e": encode(e), "kty": "RSA", "n": encode(n)}), "RS256")
            }
            Self::P256(key) => {
                let (x, y) = key.public_key().as_ref()[1..].split_at(32);
                (json!({"crv": "P-256", "kty": "EC", "x": encode(x), "y": encode(y)}), "ES256")
            }
            Self::Ed25519(key) => {
                (json!({"crv": "Ed25519", "kty": "OKP", "x": encode(key.public_key())}), "EdDSA")
            }
        }
    }

    fn sign(&self, message: &[u8]) -> Option<String> {
        match self {
            Self::Rsa(key) => {
                let mut signed = vec![0; key.public().modulus_len()];
                key.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), message, &mut signed).ok()?;
                Some(encode(signed))
            }
            Self::P256(key) => key.sign(&SystemRandom::new(), message).ok().map(encode),
            Self::Ed25519(key) => Some(encode(key.sign(message))),
        }
    }

    /// It never outlives the caller's own token.
    fn mint(&self, header: &str, mut claims: Value, not_after: Option<SystemTime>) -> Result<Token, String> {
        let seconds =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let now = SystemTime::now();
        let (issued, expires) =
            (seconds(now), seconds(not_after.into_iter().fold(now + LIFETIME, SystemTime::min)));
        (claims["iat"], claims["exp"]) = (issued.into(), expires.into());
        claims["jti"] = format!("{:032x}", fastrand::u128(..)).into();
        let message = format!("{header}.{}", encode(claims.to_string()));
        let secret =
            self.sign(message.as_bytes()).map(|signature| Secret::new(format!("{message}.{signature}")));
        let lifetime = Some(Duration::from_secs(expires.saturating_sub(issued + 1)));
        let token = secret
            .and_then(|secret| Some(Token { header: sensitive("Bearer ", &secret)?, secret, lifetime }));
        token.ok_or_else(|| "it cannot be signed".into())
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
