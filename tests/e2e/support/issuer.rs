//! A local OIDC issuer.

use std::{sync::Arc, time::SystemTime};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use ring::{
    rand::SystemRandom,
    signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair, RsaPublicKeyComponents},
};
use serde_json::{Value, json};

use super::{Upstream, json, reply};

pub fn base64url(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

type Sign = Box<dyn Fn(&[u8]) -> Vec<u8>>;

pub struct SigningKey {
    pub jwk: Value,
    algorithm: &'static str,
    sign: Sign,
}

impl SigningKey {
    pub fn es256(id: &str) -> Self {
        let (scheme, random) = (&signature::ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let pkcs8 = EcdsaKeyPair::generate_pkcs8(scheme, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(scheme, pkcs8.as_ref(), &random).unwrap();
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let jwk = json!({"kid": id, "kty": "EC", "crv": "P-256", "x": base64url(x), "y": base64url(y)});
        let sign = Box::new(move |text: &[u8]| pair.sign(&random, text).unwrap().as_ref().into());
        Self { jwk, algorithm: "ES256", sign }
    }

    pub fn ed25519(id: &str) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
        let jwk = json!({"kid": id, "kty": "OKP", "crv": "Ed25519", "x": base64url(pair.public_key())});
        Self { jwk, algorithm: "EdDSA", sign: Box::new(move |text| pair.sign(text).as_ref().into()) }
    }

    /// ring cannot make RSA keys, so `openssl` does.
    pub fn rs256(id: &str) -> Self {
        use rustls::pki_types::{PrivateKeyDer, pem::PemObject};

        let pem =
            std::process::Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output().unwrap();
        let pair =
            RsaKeyPair::from_pkcs8(PrivateKeyDer::from_pem_slice(&pem.stdout).unwrap().secret_der()).unwrap();
        let public = RsaPublicKeyComponents::<Vec<u8>>::from(pair.public());
        let jwk = json!({"kid": id, "kty": "RSA", "n": base64url(public.n), "e": base64url(public.e)});
        let sign = Box::new(move |text: &[u8]| {
            let mut signed = vec![0; pair.public().modulus_len()];
            pair.sign(&signature::RSA_PKCS1_SHA256, &SystemRandom::new(), text, &mut signed).unwrap();
            signed
        });
        Self { jwk, algorithm: "RS256", sign }
    }

    pub fn token(&self, claims: &Value) -> String {
        let header = json!({"alg": self.algorithm, "kid": self.jwk["kid"]});
        let text = format!("{}.{}", base64url(header.to_string()), base64url(claims.to_string()));
        format!("{text}.{}", base64url((self.sign)(text.as_bytes())))
    }
}

pub struct Issuer {
    pub server: Upstream,
    keys: Arc<Mutex<Vec<Value>>>,
}

impl Issuer {
    pub async fn publishing(keys: &[&SigningKey]) -> Self {
        let published = Arc::<Mutex<Vec<Value>>>::default();
        let served = published.clone();
        let server = Upstream::new(move |seen| {
            let url = format!("http://{}", seen.header("host").unwrap());
            match seen.target.as_str() {
                "/.well-known/openid-configuration" => {
                    json(json!({"issuer": url, "jwks_uri": format!("{url}/keys")}))
                }
                "/keys" => json(json!({"keys": *served.lock()})),
                _ => reply(404, &[], ""),
            }
        });
        let issuer = Self { server: server.await, keys: published };
        issuer.publish(keys);
        issuer
    }

    pub fn publish(&self, keys: &[&SigningKey]) {
        *self.keys.lock() = keys.iter().map(|key| key.jwk.clone()).collect();
    }

    /// The claims of a good token for the audience `shop`, changed by `changes`; null removes one.
    pub fn claims(&self, changes: Value) -> Value {
        let mut claims = json!({"iss": self.server.url, "aud": "shop", "sub": "user-1", "exp": now() + 600});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    pub fn key_fetches(&self) -> usize {
        self.server.seen().iter().filter(|seen| seen.target == "/keys").count()
    }
}
