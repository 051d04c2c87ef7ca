//! Trades the caller's own token for one that the upstream accepts (RFC 8693, or Entra's on-behalf-of).

use std::sync::Arc;

use outrigger_crds::{ClientAuth, ExchangeGrant, OAuth2Auth, TokenExchangeAuth};
use outrigger_policy::Caller;
use outrigger_spec::{Mounts, Secret};
use url::Url;

use super::{Credential, PerCaller, oauth2::Endpoint};
use crate::client::{Client, SetUpError};

const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

pub struct TokenExchange {
    endpoint: Arc<Endpoint>,
    grant: ExchangeGrant,
}

impl TokenExchange {
    pub fn new(
        client: &Client,
        url: &Url,
        spec: &TokenExchangeAuth,
        mounts: &Mounts,
    ) -> Result<Self, SetUpError> {
        let TokenExchangeAuth {
            token_url,
            client_id,
            client_secret_ref,
            audience,
            resource,
            scopes,
            grant,
            client_auth,
        } = spec.clone();
        let usual = if grant == ExchangeGrant::OnBehalfOf { ClientAuth::Post } else { ClientAuth::Basic };
        let client_auth = client_auth.unwrap_or(usual);
        let spec =
            OAuth2Auth { token_url, client_id, client_secret_ref, scopes, audience, resource, client_auth };
        Ok(Self { endpoint: Endpoint::new(client, url, &spec, mounts)?.into(), grant })
    }
}

impl PerCaller for TokenExchange {
    fn credential(&self, caller: &Caller) -> Result<Box<dyn Credential>, String> {
        let (secret, expires) = caller.token().ok_or("tokenExchange needs a caller who has a token")?;
        let token = String::from_utf8_lossy(secret.expose());
        let grant: &[(&str, &str)] = match self.grant {
            ExchangeGrant::Exchange => &[
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", &token),
                ("subject_token_type", ACCESS_TOKEN),
                ("requested_token_type", ACCESS_TOKEN),
            ],
            ExchangeGrant::OnBehalfOf => &[
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                ("assertion", &token),
                ("requested_token_use", "on_behalf_of"),
            ],
        };
        Ok(Box::new(self.endpoint.tokens(grant, Some((secret.clone(), expires)))))
    }

    fn secrets(&self) -> Vec<Secret> {
        self.endpoint.secrets.to_vec()
    }
}
