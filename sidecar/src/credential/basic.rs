//! HTTP Basic authentication (RFC 7617).

use http::header::AUTHORIZATION;
use outrigger_crds::BasicAuth;
use outrigger_spec::Mounts;

use super::header::Header;
use crate::client::{
    SetUpError,
    header::{basic_pair, sensitive},
};

pub fn header(spec: &BasicAuth, mounts: &Mounts) -> Result<Header, SetUpError> {
    let password = mounts.secret(&spec.password_ref)?;
    let pair = basic_pair(spec.username.as_bytes(), password.expose());
    let value =
        sensitive("Basic ", &pair).ok_or_else(|| SetUpError::NotAHeader(spec.password_ref.clone()))?;
    Ok(Header { name: AUTHORIZATION, value, secrets: vec![password.clone(), pair] })
}
