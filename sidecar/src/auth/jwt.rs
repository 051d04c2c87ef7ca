//! Checks signed JSON Web Tokens (RFC 7519) against public keys. No symmetric algorithm is accepted,
//! and nothing in a token's header can supply a key.

use std::time::{Duration, SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_formats::json;
use ring::signature::{
    self, ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, ED25519, RsaPublicKeyComponents,
    UnparsedPublicKey, VerificationAlgorithm,
};
use serde_json::{Map, Value};

use super::Error;

/// A gateway's token for an approved call has the claims of two people.
const MAX_TOKEN_BYTES: usize = 28 << 10;
const MAX_KEYS: usize = 64;

/// How far an issuer's clock may run ahead of ours.
const SKEW: Duration = Duration::from_secs(30);

/// A token that has been parsed but not verified.
pub struct Token<'a> {
    header: Value,
    pub claims: Map<String, Value>,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Token<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_TOKEN_BYTES)?;
        let (signed, signature) = text.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let header: Value = json::parse(&decode(header)?).ok()?;
        let claims = json::parse(&decode(claims)?).ok()?;
        // RFC 7515 requires rejecting unknown critical extensions, and none is supported here.
        header.get("crit").is_none().then_some(Self { header, claims, signed, signature: decode(signature)? })
    }

    pub fn is_from(&self, issuer: &str) -> bool {
        self.claims.get("iss").is_some_and(|own| *own == issuer)
    }

    pub fn subject(&self) -> &str {
        self.claims.get("sub").and_then(Value::as_str).unwrap_or_default()
    }

    fn time(&self, claim: &str) -> Option<SystemTime> {
        let seconds = self.claims.get(claim)?.as_f64()?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
    }
}

pub struct Expected {
    pub issuer: String,
    pub audience: String,
}

impl Expected {
    /// Checks everything except the signature, and returns the token's expiry time.
    pub fn check(&self, token: &Token<'_>, now: SystemTime) -> Result<SystemTime, Error> {
        if token.is_from(&self.issuer) { self.check_terms(token, now) } else { Err(Error::another_issuer()) }
    }

    /// Checks the audience and the times, and returns the token's expiry time.
    pub fn check_terms(&self, token: &Token<'_>, now: SystemTime) -> Result<SystemTime, Error> {
        let is_ours =
            |audience: &Value| audience.as_str().map(without_root) == Some(without_root(&self.audience));
        // Cognito's access tokens have no `aud`, and name the application in `client_id`.
        let audience =
            token.claims.get("aud").or_else(|| token.claims.get("client_id")).unwrap_or(&Value::Null);
        let has_begun =
            !token.claims.contains_key("nbf") || token.time("nbf").is_some_and(|at| at <= now + SKEW);
        match token.time("exp") {
            _ if !is_ours(audience) && !audience.as_array().is_some_and(|all| all.iter().any(is_ours)) => {
                let wanted = &self.audience;
                Err(Error::bad(format!("the token is for another audience; it must be for {wanted}")))
            }
            _ if !has_begun => Err(Error::bad("the token is not valid yet")),
            None => Err(Error::bad("the token has no expiry")),
            Some(expires) if expires <= now => Err(Error::bad("the token has expired")),
            Some(expires) => Ok(expires),
        }
    }
}

/// `uri` without its path, if that is only `/`. Both name the same resource (RFC 3986, section 6.2.3).
fn without_root(uri: &str) -> &str {
    let is_origin =
        |rest: &&str| rest.split_once("://").is_some_and(|(_, host)| !host.contains(['/', '?', '#']));
    uri.strip_suffix('/').filter(is_origin).unwrap_or(uri)
}

#[derive(Default)]
pub struct KeySet(Vec<Key>);

struct Key {
    id: Option<String>,
    algorithm: Option<String>,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    /// An elliptic curve public key, with the `alg` names and the algorithm that go with its curve.
    Point(&'static [&'static str], &'static dyn VerificationAlgorithm, Vec<u8>),
}

impl KeySet {
    /// Reads a JSON Web Key Set, skipping keys that are not for signatures or are of an unknown type.
    pub fn read(set: &Value) -> Self {
        Self(set["keys"].as_array().into_iter().flatten().filter_map(Key::read).take(MAX_KEYS).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn verify(&self, token: &Token<'_>) -> Result<(), Error> {
        let (id, algorithm) =
            (token.header["kid"].as_str(), token.header["alg"].as_str().unwrap_or_default());
        let is_verified = self.0.iter().any(|key| {
            id.zip(key.id.as_deref()).is_none_or(|(wanted, own)| wanted == own)
                && key.algorithm.as_deref().is_none_or(|own| own == algorithm)
                && key.material.verifies(algorithm, token.signed.as_bytes(), &token.signature)
        });
        is_verified.then_some(()).ok_or(Error::bad("the token's signature is not the issuer's"))
    }
}

impl Key {
    fn read(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk[name].as_str();
        let bytes = |name| decode(text(name)?);
        // Some issuers keep the sign byte of a big integer.
        let number = |name| Some(bytes(name)?.into_iter().skip_while(|byte| *byte == 0).collect());
        let point = || Some([vec![4], bytes("x")?, bytes("y")?].concat());
        let material = match (text("kty")?, text("crv")) {
            _ if text("use").is_some_and(|purpose| purpose != "sig") => return None,
            ("RSA", _) => Material::Rsa(RsaPublicKeyComponents { n: number("n")?, e: number("e")? }),
            ("EC", Some("P-256")) => Material::Point(&["ES256"], &ECDSA_P256_SHA256_FIXED, point()?),
            ("EC", Some("P-384")) => Material::Point(&["ES384"], &ECDSA_P384_SHA384_FIXED, point()?),
            ("OKP", Some("Ed25519")) => Material::Point(&["EdDSA", "Ed25519"], &ED25519, bytes("x")?),
            _ => return None,
        };
        Some(Self { id: text("kid").map(Into::into), algorithm: text("alg").map(Into::into), material })
    }
}

impl Material {
    fn verifies(&self, algorithm: &str, message: &[u8], signed: &[u8]) -> bool {
        match self {
            Self::Point(names, scheme, point) => {
                names.contains(&algorithm)
                    && UnparsedPublicKey::new(*scheme, point).verify(message, signed).is_ok()
            }
            Self::Rsa(key) => {
                let scheme = match algorithm {
                    "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
                    "RS384" => &signature::RSA_PKCS1_2048_8192_SHA384,
                    "RS512" => &signature::RSA_PKCS1_2048_8192_SHA512,
                    "PS256" => &signature::RSA_PSS_2048_8192_SHA256,
                    "PS384" => &signature::RSA_PSS_2048_8192_SHA384,
                    "PS512" => &signature::RSA_PSS_2048_8192_SHA512,
                    _ => return false,
                };
                key.verify(scheme, message, signed).is_ok()
            }
        }
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}
