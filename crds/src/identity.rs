//! The settings for upstream credentials that carry the caller's identity: token exchange and signed JWTs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ClientAuth, KeyRef, keyword::keyword};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TokenExchangeAuth {
    /// The token endpoint. `upstream.tls` applies to it too.
    pub token_url: String,
    /// The sidecar's client id there.
    pub client_id: String,
    /// The Secret key that holds the client's secret.
    pub client_secret_ref: KeyRef,
    /// The `audience` parameter: the service that the new token is for.
    pub audience: Option<String>,
    /// The `resource` parameter (RFC 8707), for issuers that need one.
    pub resource: Option<String>,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// exchange (RFC 8693), or onBehalfOf for Microsoft Entra ID. Default: exchange.
    #[serde(default)]
    pub grant: ExchangeGrant,
    /// How the client's secret is sent: basic or post. Default: basic, or post for onBehalfOf.
    pub client_auth: Option<ClientAuth>,
}

keyword! {
    #[derive(Default)]
    ExchangeGrant {
        #[default]
        Exchange = "exchange",
        OnBehalfOf = "onBehalfOf",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SignedJwtAuth {
    /// The Secret key that holds the private key, as PEM: RSA, P-256 or Ed25519.
    pub key_ref: KeyRef,
    /// The token's `iss`.
    pub issuer: String,
    /// The token's `aud`.
    pub audience: String,
    /// The claims that are copied from the caller's own token, such as `email`.
    #[serde(default)]
    pub claims: Vec<String>,
}
