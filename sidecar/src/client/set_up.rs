//! The reasons why a client or its credentials cannot be set up.

use outrigger_crds::KeyRef;

use super::tls;

#[derive(Clone, Debug, thiserror::Error)]
pub enum SetUpError {
    #[error(transparent)]
    Missing(#[from] outrigger_spec::Missing),
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error("the key {} of Secret {} has a line break or control character in it", .0.key, .0.name)]
    NotAHeader(KeyRef),
    #[error("the URL cannot be used in a request")]
    Url,
    #[error("tls.serverName is not a name that a certificate can have")]
    ServerName,
    #[error("the system gives no random numbers")]
    NoRandomness,
    #[error("{0}")]
    Unreachable(String),
    #[error("the key {} of Secret {} is not an RSA, P-256 or Ed25519 private key in PEM; use PKCS #8", .0.key, .0.name)]
    NotAKey(KeyRef),
    #[error("it does not fit the upstream")]
    Incompatible,
    #[error("{0}")]
    Caller(String),
}

impl SetUpError {
    /// Whether a Secret is missing. Reports list missing Secrets separately from problems.
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::Tls(tls::Error::Missing(_)))
    }
}
