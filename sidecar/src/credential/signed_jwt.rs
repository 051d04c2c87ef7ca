//! `auth.signedJwt`: sends the upstream a short-lived JWT that identifies the caller.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::FutureExt;
use outrigger_crds::SignedJwtAuth;
use outrigger_policy::Caller;
use outrigger_spec::Mounts;
use serde_json::{Value, json};

use super::{
    Credential, PerCaller,
    oauth2::{OAuth2, Token},
};
use crate::{
    client::{SetUpError, header::sensitive},
    jwt::{Signer, Validity},
    outbound::TokenError,
};

const LIFETIME: Duration = Duration::from_secs(60);

pub struct SignedJwt {
    spec: SignedJwtAuth,
    signer: Arc<Signer>,
}

impl SignedJwt {
    pub fn new(spec: &SignedJwtAuth, mounts: &Mounts) -> Result<Self, SetUpError> {
        let signer = Signer::from_pem(mounts.secret(&spec.key_ref)?)
            .ok_or_else(|| SetUpError::NotAKey(spec.key_ref.clone()))?;
        Ok(Self { spec: spec.clone(), signer: signer.into() })
    }
}

impl PerCaller for SignedJwt {
    fn credential(&self, caller: &Caller) -> Result<Box<dyn Credential>, String> {
        let (who, SignedJwtAuth { issuer, audience, claims, .. }) = (caller.value(), &self.spec);
        let subject = who["subject"].as_str().ok_or("signedJwt needs a caller who has a subject")?;
        let copied = claims.iter().filter_map(|name| Some((name, who["claims"].get(name)?.clone())));
        let mut claims: Value = copied.collect();
        for (name, value) in [("iss", json!(issuer)), ("aud", json!(audience)), ("sub", json!(subject))] {
            claims[name] = value;
        }
        (claims["client"], claims["roles"]) = (who["client"].clone(), who["roles"].clone());
        let (signer, caller_expires) = (self.signer.clone(), caller.token().map(|(_, expires)| expires));
        let fetch = move || {
            let token = mint(&signer, claims.clone(), caller_expires);
            std::future::ready(token.ok_or_else(|| TokenError::unavailable("it cannot be signed"))).boxed()
        };
        // The token is cached and renewed in the same way as an OAuth2 token.
        Ok(Box::new(OAuth2::of(fetch)))
    }

    fn public_key(&self) -> Option<Value> {
        Some(self.signer.jwk.clone())
    }
}

fn mint(signer: &Signer, mut claims: Value, caller_expires: Option<SystemTime>) -> Option<Token> {
    let Validity { issued, expires } = Validity::starting_now(LIFETIME, caller_expires);
    (claims["iat"], claims["exp"]) = (issued.into(), expires.into());
    claims["jti"] = format!("{:032x}", fastrand::u128(..)).into();
    let secret = signer.sign(&claims)?;
    // `issued` is rounded down, so up to a second of the lifetime has already passed.
    let lifetime = Some(Duration::from_secs(expires.saturating_sub(issued + 1)));
    Some(Token { header: sensitive("Bearer ", &secret)?, secret, lifetime })
}
