//! The limits and errors of a request to an upstream, which `upstream`, `login` and `credential` share.

mod error;
mod options;

pub use self::{
    error::{Error, MAX_REDIRECTS, RedirectError},
    options::{CallOptions, Repeat},
};
