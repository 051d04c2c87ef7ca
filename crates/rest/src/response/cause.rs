//! Why a call failed, as a fixed label for audit lines, spans and metrics.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    InvalidArguments,
    /// The request could not be built.
    BadRequest,
    /// A Secret is missing or unusable, or the caller cannot be identified to the upstream.
    NotSetUp,
    Credential,
    /// The caller has yet to connect an account of their own.
    NoAccount,
    /// The service no longer accepts the caller's own account.
    AccountRefused,
    Login,
    CircuitOpen,
    Overloaded,
    MemberDown,
    Connect,
    Broken,
    Timeout,
    Redirect,
    TooLarge,
    UpstreamStatus,
    /// An error inside an answer, such as a SOAP fault.
    UpstreamError,
    /// The answer could not be read or shaped.
    BadAnswer,
    /// An access rule blocked the call or its response.
    Withheld,
    NotConfirmed,
    /// The call waits for a person's decision, or did not get their approval.
    NeedsApproval,
    /// The tool, its rule or the previewed record has changed since the call was stored.
    Stale,
    /// An equal write has an unknown outcome, so this one was not sent.
    Repeated,
    /// A query's program failed, or one of its calls did.
    Query,
}

impl Cause {
    /// Whether the text of such a failure may quote an upstream's answer.
    pub fn may_quote_data(self) -> bool {
        match self {
            Self::InvalidArguments
            | Self::NotSetUp
            | Self::Credential
            | Self::NoAccount
            | Self::AccountRefused
            | Self::CircuitOpen
            | Self::Overloaded
            | Self::MemberDown
            | Self::Connect
            | Self::Broken
            | Self::Withheld
            | Self::NeedsApproval
            | Self::Stale
            | Self::Repeated
            | Self::NotConfirmed => false,
            Self::BadRequest
            | Self::Login
            | Self::Timeout
            | Self::Redirect
            | Self::TooLarge
            | Self::UpstreamStatus
            | Self::UpstreamError
            | Self::BadAnswer
            | Self::Query => true,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidArguments => "invalid_arguments",
            Self::BadRequest => "bad_request",
            Self::NotSetUp => "not_set_up",
            Self::Credential => "credential",
            Self::NoAccount => "no_account",
            Self::AccountRefused => "account_refused",
            Self::Login => "login",
            Self::CircuitOpen => "circuit_open",
            Self::Overloaded => "overloaded",
            Self::MemberDown => "member_down",
            Self::Connect => "connect",
            Self::Broken => "broken",
            Self::Timeout => "timeout",
            Self::Redirect => "redirect",
            Self::TooLarge => "too_large",
            Self::UpstreamStatus => "upstream_status",
            Self::UpstreamError => "upstream_error",
            Self::BadAnswer => "bad_answer",
            Self::Withheld => "withheld",
            Self::NotConfirmed => "not_confirmed",
            Self::NeedsApproval => "needs_approval",
            Self::Stale => "stale",
            Self::Repeated => "repeated",
            Self::Query => "query",
        }
    }
}
