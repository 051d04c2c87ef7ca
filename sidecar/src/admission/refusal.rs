//! Every reason to turn a request away, and how each is answered and counted.

use std::time::Duration;

use http::StatusCode;
use rmcp::model::{ErrorCode, ErrorData};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("a credential is needed: send Authorization: Bearer")]
    NoCredential,
    #[error("the credential was refused: {0}")]
    BadCredential(&'static str),
    #[error("the token cannot be checked, because its issuer's keys cannot be fetched")]
    IssuerUnavailable,
    #[error("this caller is not granted {0}")]
    NotGranted(String),
    #[error("pages from this origin may not call; see access.allowedOrigins")]
    ForeignOrigin,
    #[error("no connection is served at this path")]
    NoSuchPath,
    #[error("no such session; initialize a new one")]
    NoSuchSession,
    #[error("unknown tool: {0}")]
    UnknownTool(String),
    #[error("resource not found: {0}")]
    UnknownResource(String),
    #[error("the connection is disabled")]
    Disabled,
    #[error("the connection has no valid configuration yet")]
    NotConfigured,
    #[error("the rate limit is used up; try again in {} s", whole_seconds(*.0))]
    RateLimited(Duration),
    #[error("too many {0}; try again shortly")]
    Overloaded(&'static str),
    #[error("the request is too large: {0}")]
    TooLarge(String),
    #[error("the request's body did not arrive in time")]
    TooSlow,
    #[error("the body is not JSON: {0}")]
    NotJson(String),
    #[error("the request is invalid: {0}")]
    Invalid(String),
}

impl Refusal {
    /// Its metric label, HTTP status and JSON-RPC code.
    pub fn class(&self) -> (&'static str, StatusCode, ErrorCode) {
        /// JSON-RPC leaves this code to the server. The HTTP status says the rest.
        const REFUSED: ErrorCode = ErrorCode(-32000);
        match self {
            Self::NoCredential | Self::BadCredential(_) => {
                ("unauthenticated", StatusCode::UNAUTHORIZED, REFUSED)
            }
            Self::IssuerUnavailable => ("issuer_unavailable", StatusCode::SERVICE_UNAVAILABLE, REFUSED),
            Self::NotGranted(_) => ("forbidden", StatusCode::FORBIDDEN, REFUSED),
            Self::ForeignOrigin => ("foreign_origin", StatusCode::FORBIDDEN, REFUSED),
            Self::NoSuchPath => ("unknown_path", StatusCode::NOT_FOUND, REFUSED),
            Self::NoSuchSession => ("unknown_session", StatusCode::NOT_FOUND, REFUSED),
            Self::UnknownTool(_) => ("unknown_tool", StatusCode::OK, ErrorCode::INVALID_PARAMS),
            Self::UnknownResource(_) => ("unknown_resource", StatusCode::OK, ErrorCode::RESOURCE_NOT_FOUND),
            Self::Disabled => ("disabled", StatusCode::SERVICE_UNAVAILABLE, REFUSED),
            Self::NotConfigured => ("not_configured", StatusCode::SERVICE_UNAVAILABLE, REFUSED),
            Self::RateLimited(_) => ("rate_limited", StatusCode::TOO_MANY_REQUESTS, REFUSED),
            Self::Overloaded(_) => ("overloaded", StatusCode::SERVICE_UNAVAILABLE, REFUSED),
            Self::TooLarge(_) => ("too_large", StatusCode::PAYLOAD_TOO_LARGE, ErrorCode::INVALID_REQUEST),
            Self::TooSlow => ("too_slow", StatusCode::REQUEST_TIMEOUT, ErrorCode::INVALID_REQUEST),
            Self::NotJson(_) => ("malformed", StatusCode::BAD_REQUEST, ErrorCode::PARSE_ERROR),
            Self::Invalid(_) => ("malformed", StatusCode::BAD_REQUEST, ErrorCode::INVALID_REQUEST),
        }
    }

    pub fn retry_after_seconds(&self) -> Option<u64> {
        match self {
            Self::RateLimited(wait) => Some(whole_seconds(*wait)),
            Self::Overloaded(_) => Some(1),
            _ => None,
        }
    }

    pub fn to_error(&self) -> ErrorData {
        let data = match self {
            Self::UnknownResource(uri) => Some(serde_json::json!({"uri": uri})),
            _ => None,
        };
        ErrorData::new(self.class().2, self.to_string(), data)
    }
}

fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs() + u64::from(wait.subsec_nanos() > 0)
}
