//! The ways in which an MCP upstream fails.

use std::time::Duration;

use http::StatusCode;
use outrigger_rest::{Cause, Outcome};

use crate::upstream::{self, Attempt};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Upstream(#[from] upstream::Error),
    #[error("it answered {0} to the connection's own credential; see upstream.auth")]
    Denied(StatusCode),
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it answered {}, and asks to wait {} s", .0, .1.as_secs())]
    Busy(StatusCode, Duration),
    #[error("it answered {0} and has lost its session")]
    SessionLost(StatusCode),
    #[error("it refused {0}: {1}")]
    Refused(&'static str, String),
    #[error("its answer is not MCP: {0}")]
    Garbled(&'static str),
    #[error("its answer is too large: {0}")]
    TooLarge(String),
    #[error("the list does not end, so only its start is used: {0}")]
    Endless(String),
    #[error("its stream ended before the answer")]
    Unanswered,
    /// A query takes no more of a member's list, and the call ends with this outcome.
    #[error("the query stopped reading")]
    Stopped(Box<Outcome>),
}

impl Error {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Upstream(error) => error.cause(),
            Self::Denied(_) | Self::Status(_) | Self::Busy(..) | Self::SessionLost(_) => {
                Cause::UpstreamStatus
            }
            Self::Refused(..) => Cause::UpstreamError,
            Self::Garbled(_) => Cause::BadAnswer,
            Self::TooLarge(_) | Self::Endless(_) => Cause::TooLarge,
            Self::Unanswered | Self::Stopped(_) => Cause::Broken,
        }
    }

    /// The outcome of a request that ended with this error.
    pub fn outcome(&self, message: String) -> Outcome {
        let mut outcome = Outcome::error(self.cause(), message);
        if let Self::Upstream(error) = self {
            outcome.summary.step_up = error.step_up();
        }
        outcome
    }

    /// The HTTP status of the response that caused the error, if known.
    pub fn answered(&self) -> Option<StatusCode> {
        match self {
            Self::Upstream(error) => error.answered(),
            Self::Denied(status)
            | Self::Status(status)
            | Self::Busy(status, _)
            | Self::SessionLost(status) => Some(*status),
            Self::Refused(..)
            | Self::Garbled(_)
            | Self::TooLarge(_)
            | Self::Endless(_)
            | Self::Unanswered
            | Self::Stopped(_) => None,
        }
    }

    pub fn may_have_arrived(&self) -> bool {
        match self {
            Self::Upstream(error) => error.may_have_arrived(),
            Self::Status(status) | Self::Busy(status, _) => status.is_server_error(),
            Self::Denied(_) | Self::Refused(..) => false,
            Self::SessionLost(_)
            | Self::Garbled(_)
            | Self::TooLarge(_)
            | Self::Endless(_)
            | Self::Unanswered
            | Self::Stopped(_) => true,
        }
    }
}

impl Attempt for Error {
    fn status(&self) -> Result<StatusCode, &upstream::Error> {
        match self {
            Self::Upstream(error) => Err(error),
            Self::Unanswered => Ok(StatusCode::BAD_GATEWAY),
            other => Ok(other.answered().unwrap_or(StatusCode::OK)),
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        if let Self::Busy(_, wait) = self { Some(*wait) } else { None }
    }
}
