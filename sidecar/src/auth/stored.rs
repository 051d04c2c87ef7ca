//! Stores how a caller authenticated, so that a call can be made in their name later, under the policy of that time.

use std::time::SystemTime;

use http::{HeaderMap, header};
use outrigger_people::{self as people, Claims, GrantId};
use outrigger_policy::Caller;
use outrigger_spec::Secret;
use serde::{Deserialize, Serialize};

use super::{Authenticator, Digest, Error, bearer, sha256};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StoredCredential {
    /// It ends when the key is removed or changed.
    ApiKey(Digest),
    /// It ends with the sign-in, and has that sign-in's newest claims.
    SignIn(GrantId),
    ServiceAccount(Claims),
    /// Its claims outlast the token, as a request must. It ends when the issuer changes.
    Token {
        issuer: String,
        claims: Claims,
        token: String,
        expires: SystemTime,
    },
}

impl Authenticator {
    /// The credential in `headers`, by which `caller` was authenticated, and the name of their client.
    pub async fn to_store(
        &self,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> Result<(StoredCredential, String), Error> {
        let credential = headers.get(header::AUTHORIZATION).and_then(|it| bearer(it.as_bytes()));
        let (credential, claims) = (credential.ok_or(Error::NoCredential)?, caller.claims());
        let stored = match (&self.policy.oidc, caller.token()) {
            _ if self.api_keys.contains_key(&sha256(credential)) => {
                StoredCredential::ApiKey(sha256(credential))
            }
            _ if people::is_access_token(credential) => {
                let (grant, client) = self.people()?.grant_of(credential).await?;
                return Ok((StoredCredential::SignIn(grant), client));
            }
            (Some(oidc), Some((token, expires))) if caller.id().starts_with("oidc:") => {
                let token = String::from_utf8_lossy(token.expose()).into();
                StoredCredential::Token { issuer: oidc.issuer.clone(), claims, token, expires }
            }
            _ => StoredCredential::ServiceAccount(claims),
        };
        Ok((stored, caller.name().into()))
    }

    pub async fn authenticate_stored(&self, stored: StoredCredential) -> Result<Caller, Error> {
        Ok(match stored {
            StoredCredential::ApiKey(digest) => {
                Caller::clone(self.api_keys.get(&digest).ok_or(Error::bad("the key is no longer known"))?)
            }
            StoredCredential::SignIn(grant) => {
                let identity = self.people()?.identity_of(&grant).await?;
                self.policy.signed_in(identity.claims, identity.token)
            }
            StoredCredential::ServiceAccount(claims) => {
                let subject = claims.get("sub").and_then(|it| it.as_str()).unwrap_or_default();
                self.policy.service_account(subject).with_claims(claims)
            }
            StoredCredential::Token { issuer, claims, token, expires } => {
                self.policy
                    .oidc
                    .as_ref()
                    .filter(|it| it.issuer == issuer)
                    .ok_or_else(Error::another_issuer)?;
                let caller = self.policy.token_holder(&claims).with_claims(claims);
                if SystemTime::now() < expires {
                    caller.with_token(Secret::new(token), expires)
                } else {
                    caller
                }
            }
        })
    }
}
