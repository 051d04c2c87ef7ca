//! Why a sign-in, a token or an account cannot be used.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the gateway's store cannot be used: {0}")]
    Store(String),
    #[error("the issuer cannot confirm who you are: {0}")]
    Issuer(String),
    #[error("the account's token cannot be renewed now: {0}")]
    Renewal(String),
    /// Only a new sign-in helps.
    #[error("{0}")]
    SignedOut(&'static str),
    /// The request itself is at fault.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) const ENDED: Self = Self::SignedOut("this sign-in has ended");

    pub(crate) const NOT_AN_APPROVER: Self =
        Self::SignedOut("you are not among those who may decide this request");

    pub(crate) fn contended() -> Self {
        Self::Store("too many requests are changing one record".into())
    }

    pub(crate) fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid(why.into())
    }
}
