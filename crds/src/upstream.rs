use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Account, AwsSigV4Auth, DigestAuth, KeyRef, LoginAuth, SignedJwtAuth, TlsSecretRef, TokenExchangeAuth,
    keyword::keyword, schema,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Upstream {
    /// The base URL, such as `http://127.0.0.1:8080/api`. It must be https, except on loopback or
    /// with `tls.allowPlaintext`. The host `$(POD_IP)` is the pod's own address, and counts as loopback.
    pub url: String,
    /// REST, or MCP for a service that already speaks it. Default: REST.
    #[serde(default)]
    pub protocol: Protocol,
    /// How long a call may take, retries included. A tool may set its own. Default: 5m.
    pub timeout: Option<String>,
    /// A path on the upstream's origin that answers 2xx when it is well. Default: a TCP connect.
    pub health_path: Option<String>,
    /// Headers added to every request. No argument or caller can replace them.
    #[serde(default)]
    #[schemars(length(max = 64), transform = schema::unique_names)]
    pub headers: Vec<Header>,
    /// The caller's headers that are passed on. No others are.
    #[serde(default)]
    pub forward_headers: Vec<String>,
    /// The credential that the upstream expects.
    pub auth: Option<Auth>,
    /// Has each person connect their own account, on the page of a gateway with `signIn`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
    /// Secret keys that the expressions which build a request see as `$secrets.NAME`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secrets: BTreeMap<String, KeyRef>,
    /// How the connection to the upstream is secured.
    #[serde(default)]
    pub tls: UpstreamTls,
    /// How many more times a read is tried after a failed connection, 429, 502, 503 or 504. A write
    /// is not retried. Default: 2; at most 10.
    pub retries: Option<u8>,
    /// How many requests the upstream gets at once from one replica. Others wait their turn, within
    /// their timeout. Default: no limit.
    pub max_concurrent: Option<u16>,
    /// Stops calling an upstream that keeps failing, until it has had a rest. Default: off.
    pub circuit_breaker: Option<CircuitBreaker>,
    /// Whether a connection may carry more than one request. Default: true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_alive: Option<bool>,
    /// The egress proxy for the upstream and its token endpoint. Loopback never goes through it.
    /// Default: as `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Proxy {
    /// Its address, such as `http://proxy.example.com:3128`.
    pub url: String,
    /// The user's name, for a proxy that wants Basic authentication.
    pub username: Option<String>,
    /// The Secret key that holds that user's password.
    pub password_ref: Option<KeyRef>,
}

keyword! {
    #[derive(Default)]
    Protocol {
        #[default]
        Rest = "REST",
        Mcp = "MCP",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = schema::exactly_one_of(&["value", "secretRef", "expression"])))]
pub struct Header {
    /// The header's name.
    pub name: String,
    /// Its value, when that is no secret.
    pub value: Option<String>,
    /// The Secret key that holds its value.
    pub secret_ref: Option<KeyRef>,
    /// A jq expression over `$caller` and `$account` that gives its value. A caller for whom it gives none is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend(
    "x-kubernetes-validations" = schema::exactly_one_of(&[
        "bearer", "basic", "apiKey", "oauth2", "login", "digest", "awsSigV4", "tokenExchange", "signedJwt",
    ])
))]
pub struct Auth {
    /// Sends `Authorization: Bearer`.
    pub bearer: Option<BearerAuth>,
    /// Sends `Authorization: Basic`.
    pub basic: Option<BasicAuth>,
    /// Sends a key in a header or query parameter.
    pub api_key: Option<ApiKeyAuth>,
    /// Gets a bearer token with the OAuth2 client credentials grant.
    pub oauth2: Option<OAuth2Auth>,
    /// Logs in with requests of its own, and keeps the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<LoginAuth>,
    /// Answers the upstream's HTTP Digest challenges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<DigestAuth>,
    /// Signs each request with AWS Signature Version 4, as S3 expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aws_sig_v4: Option<AwsSigV4Auth>,
    /// Trades each caller's own token for one that the upstream accepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_exchange: Option<TokenExchangeAuth>,
    /// Sends a short-lived token that names the caller, signed with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_jwt: Option<SignedJwtAuth>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BearerAuth {
    /// The Secret key that holds the token.
    pub secret_ref: KeyRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BasicAuth {
    /// The user's name. With neither this nor `passwordRef`, both come from `upstream.account`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The Secret key that holds the password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_ref: Option<KeyRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ApiKeyAuth {
    /// Where the key goes: header or query. Default: header.
    #[serde(default, rename = "in")]
    pub location: ApiKeyLocation,
    /// The name of the header or query parameter.
    pub name: String,
    /// The Secret key that holds the API key.
    pub secret_ref: KeyRef,
}

keyword! {
    #[derive(Default)]
    ApiKeyLocation {
        #[default]
        Header = "header",
        Query = "query",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OAuth2Auth {
    /// The token endpoint. `upstream.tls` applies to it too.
    pub token_url: String,
    /// The client's id.
    pub client_id: String,
    /// The Secret key that holds the client's secret.
    pub client_secret_ref: KeyRef,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The `audience` parameter, for issuers that need one.
    pub audience: Option<String>,
    /// The `resource` parameter (RFC 8707), for issuers that need one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// How the client's secret is sent: basic (in the Authorization header) or post (in the form).
    /// Default: basic.
    #[serde(default)]
    pub client_auth: ClientAuth,
}

keyword! {
    #[derive(Default)]
    ClientAuth {
        #[default]
        Basic = "basic",
        Post = "post",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct UpstreamTls {
    /// The Secret key that holds the CA certificates to trust, as PEM, in place of the public ones.
    /// It may be the server's own certificate.
    pub ca_ref: Option<KeyRef>,
    /// The client certificate to present.
    pub client_cert_ref: Option<TlsSecretRef>,
    /// The name that the upstream's certificate must have, and that is sent as SNI. Default: the URL's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_name: Option<String>,
    /// Allows http to a host other than loopback. Default: false.
    pub allow_plaintext: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CircuitBreaker {
    /// How many failures in a row (no answer, or 5xx) open the circuit. Default: 5.
    pub failures: Option<u16>,
    /// How long calls are refused before one is let through as a trial. Default: 10s.
    pub cooldown: Option<String>,
}
