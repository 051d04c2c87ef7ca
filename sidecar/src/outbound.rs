//! The limits and errors of a request to an upstream, which `upstream`, `login` and `credential` share.

mod error;
mod options;

pub use self::{
    error::{Error, MAX_REDIRECTS, RedirectError, TokenError},
    options::{CallOptions, Repeat},
};

/// The outcome of a request, before the response's body is read.
pub type Sent = Result<http::Response<hyper::body::Incoming>, Error>;
