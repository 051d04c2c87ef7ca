//! Signs JSON Web Tokens, for `signedJwt` and for gateways. `auth` verifies them.

use std::time::{Duration, SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_spec::Secret;
use ring::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    rsa::PublicKeyComponents,
    signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};

pub struct Signer {
    key: Key,
    /// The encoded header, which is the same in every token.
    header: String,
    /// The public key, as a JSON Web Key.
    pub jwk: Value,
}

enum Key {
    Rsa(RsaKeyPair),
    P256(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

/// The `iat` and `exp` claims of a token, in seconds since the Unix epoch.
pub struct Validity {
    pub issued: u64,
    pub expires: u64,
}

impl Signer {
    /// Reads an RSA, P-256 or Ed25519 private key. Its tokens have the key's thumbprint as their `kid`.
    pub fn from_pem(pem: &Secret) -> Option<Self> {
        let key = Key::from_pem(pem)?;
        let (mut jwk, algorithm) = key.public();
        jwk["kid"] = encode(digest(&SHA256, jwk.to_string().as_bytes())).into();
        (jwk["alg"], jwk["use"]) = (algorithm.into(), "sig".into());
        let header = encode(json!({"alg": algorithm, "typ": "JWT", "kid": jwk["kid"]}).to_string());
        Some(Self { key, header, jwk })
    }

    /// Derives an Ed25519 key from 32 bytes. Its tokens have only `alg` in their header, which must not
    /// change: members that run an older release verify these tokens too.
    pub fn from_seed(seed: &[u8]) -> Option<Self> {
        let key = Key::Ed25519(Ed25519KeyPair::from_seed_unchecked(seed).ok()?);
        let (jwk, algorithm) = key.public();
        Some(Self { key, header: encode(json!({"alg": algorithm}).to_string()), jwk })
    }

    pub fn sign(&self, claims: &Value) -> Option<Secret> {
        let message = format!("{}.{}", self.header, encode(claims.to_string()));
        let signature = self.key.sign(message.as_bytes())?;
        Some(Secret::new(format!("{message}.{signature}")))
    }
}

impl Validity {
    /// Ends after `lifetime`, or when the caller's own token expires if that is sooner. A token that stands
    /// for a caller must not extend their access.
    pub fn starting_now(lifetime: Duration, caller_expires: Option<SystemTime>) -> Self {
        let seconds =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let now = SystemTime::now();
        let expires = caller_expires.into_iter().fold(now + lifetime, SystemTime::min);
        Self { issued: seconds(now), expires: seconds(expires) }
    }
}

impl Key {
    fn from_pem(pem: &Secret) -> Option<Self> {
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

    /// The public key as a JSON Web Key, and the name of its algorithm. The members are sorted by name, as a
    /// thumbprint (RFC 7638) requires.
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
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key and the header are those of RFC 8037, appendix A.
    #[test]
    fn a_seed_gives_the_header_and_public_key_that_members_expect() {
        let seed = BASE64_URL_SAFE_NO_PAD.decode("nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A").unwrap();
        let signer = Signer::from_seed(&seed).unwrap();
        assert_eq!(signer.jwk["x"], "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
        assert!(signer.sign(&json!({})).unwrap().expose().starts_with(b"eyJhbGciOiJFZERTQSJ9.e30."));
    }

    #[test]
    fn a_token_never_outlives_the_callers() {
        let (minute, now) = (Duration::from_secs(60), SystemTime::now());
        for caller_expires in [None, Some(now + 2 * minute)] {
            let Validity { issued, expires } = Validity::starting_now(minute, caller_expires);
            assert_eq!(expires - issued, 60);
        }
        assert_eq!(Validity::starting_now(minute, Some(SystemTime::UNIX_EPOCH + minute)).expires, 60);
    }
}
