//! The ways in which a request to an upstream fails.

use std::time::Duration;

use http::StatusCode;
use outrigger_crds::KeyRef;
use outrigger_rest::response::{Cause, Redirect};

use super::{body, client, redirect, tls};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {}", if let SetUpError::Caller(_) = .0 { "nothing was sent" } else { "the connection is not set up" }, .0)]
    SetUp(#[from] SetUpError),
    #[error("no OAuth2 token could be had: {0}")]
    Token(String),
    #[error("it answered 401 and asks for {0}, which auth.digest cannot give")]
    Challenge(String),
    #[error("the login failed: {}", .0.trim_end_matches('.'))]
    Login(String),
    #[error("it answered {0}, which means that the session has ended")]
    SessionEnded(StatusCode),
    #[error(
        "the write was sent twice, with a new login in between, and each time it answered {0} as if the session had ended; check expiredWhen"
    )]
    SentTwice(StatusCode),
    /// The response to a write said that the session had ended, and no new session could be opened.
    #[error("{1}")]
    AfterRefusal(StatusCode, Box<Error>),
    /// The request was refused, and must be built anew for the new session.
    #[error("the session had ended")]
    LoggedInAgain,
    #[error(transparent)]
    Http(#[from] client::Error),
    #[error(transparent)]
    Redirect(#[from] redirect::Error),
    /// A write was redirected, and following the redirect failed.
    #[error("{1}")]
    AfterRedirect(Vec<Redirect>, Box<Error>),
    #[error("the upstream keeps failing, so it is left alone; try again in {} s", .0.as_secs() + 1)]
    CircuitOpen(Duration),
    #[error("it timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("it timed out waiting for its turn, as the upstream has all the calls that it can take")]
    NoSlot,
}

impl Error {
    pub fn cause(&self) -> Cause {
        use client::Error::{Body, Broken, Connect, Invalid, NotJson, Status, TimedOut};
        match self {
            Self::SetUp(_) => Cause::NotSetUp,
            Self::Token(_) | Self::Challenge(_) => Cause::Credential,
            Self::Login(_) | Self::SessionEnded(_) | Self::SentTwice(_) | Self::LoggedInAgain => Cause::Login,
            Self::Http(Connect(_)) => Cause::Connect,
            Self::Http(Broken(_) | Body(body::Error::Broken(_))) => Cause::Broken,
            Self::Http(Body(body::Error::TooLarge(_))) => Cause::TooLarge,
            Self::Http(Body(body::Error::Memory(_))) | Self::NoSlot => Cause::Overloaded,
            Self::Http(Body(body::Error::Encoding(_)) | NotJson) => Cause::BadAnswer,
            Self::Http(Status(_)) => Cause::UpstreamStatus,
            Self::Http(Invalid(_)) => Cause::BadRequest,
            Self::Http(TimedOut) | Self::TimedOut(_) => Cause::Timeout,
            Self::Redirect(_) => Cause::Redirect,
            Self::AfterRedirect(_, error) | Self::AfterRefusal(_, error) => error.cause(),
            Self::CircuitOpen(_) => Cause::CircuitOpen,
        }
    }

    /// The status of the response that caused this error, if there was a response.
    pub fn answered(&self) -> Option<StatusCode> {
        use redirect::Error::{Ambiguous, OtherOrigin};
        match self {
            Self::Challenge(_) => Some(StatusCode::UNAUTHORIZED),
            Self::SessionEnded(status)
            | Self::SentTwice(status)
            | Self::AfterRefusal(status, _)
            | Self::Redirect(OtherOrigin(status, _) | Ambiguous(status, _)) => Some(*status),
            Self::AfterRedirect(redirects, _) => redirects.last().map(|it| it.status),
            _ => None,
        }
    }

    /// Whether a retry of the same request might succeed.
    pub(super) fn is_transient(&self) -> bool {
        use client::Error::{Body, Broken, Connect};
        matches!(self, Self::Http(Connect(_) | Broken(_) | Body(body::Error::Broken(_))))
    }

    /// Whether the upstream may have acted on the request.
    pub fn may_have_arrived(&self) -> bool {
        use client::Error::{Body, Broken};
        match self {
            Self::Http(Broken(_) | Body(_))
            | Self::Redirect(_)
            | Self::AfterRedirect(..)
            | Self::TimedOut(_)
            | Self::SentTwice(_) => true,
            Self::AfterRefusal(status, _) => !status.is_client_error(),
            _ => false,
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SetUpError {
    #[error(transparent)]
    Missing(#[from] outrigger_spec::mounts::Missing),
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
