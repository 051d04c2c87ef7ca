//! The client for one member. It always uses the stateless 2026-07-28 revision, so any replica can answer.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, header};
use outrigger_crds::handoff;
use outrigger_spec::Mounts;

use super::Shared;
use crate::{
    backend::{
        Context,
        mcp::{Endpoint, Error},
    },
    client::SetUpError,
    upstream::{self, Upstream},
};

/// The size limit of a member's message: its largest possible body, base64-encoded.
const MAX_MESSAGE_BYTES: usize = 48 << 20;

pub struct Link {
    /// `namespace/name`.
    pub member: String,
    pub prefix: String,
    pub shared: Arc<Shared>,
    upstream: Arc<Upstream>,
}

impl Link {
    pub fn new(spec: &handoff::Member, shared: Arc<Shared>, mounts: &Mounts) -> Self {
        let upstream = shared.upstream.at(spec.endpoint.as_deref().unwrap_or_default(), mounts).into();
        Self { member: spec.id(), prefix: spec.prefix.clone(), shared, upstream }
    }

    pub fn for_itself(&self) -> Result<Endpoint, Error> {
        self.endpoint(self.shared.signer.for_itself(&self.member))
    }

    pub fn for_caller(&self, context: Context<'_>, with_token: bool) -> Result<Endpoint, Error> {
        let member = (self.upstream.variant, self.member.as_str());
        let mut endpoint =
            self.endpoint(self.shared.signer.for_caller(member, context.caller, with_token))?;
        if let Some(Ok(address)) = context.address.map(|address| address.to_string().try_into()) {
            endpoint.headers.insert("x-forwarded-for", address);
        }
        Ok(endpoint)
    }

    fn endpoint(&self, authorization: Option<HeaderValue>) -> Result<Endpoint, Error> {
        let no_key =
            || upstream::Error::SetUp(SetUpError::Unreachable("the gateway has no signing key".into()));
        let headers = HeaderMap::from_iter([(header::AUTHORIZATION, authorization.ok_or_else(no_key)?)]);
        Ok(Endpoint { upstream: self.upstream.clone(), headers, max_bytes: MAX_MESSAGE_BYTES })
    }
}

/// Describes `error` in words that fit a gateway member.
pub fn describe(error: &Error) -> String {
    match error {
        Error::Denied(status) => {
            format!("it answered {status}; see what its access.clients grants this gateway")
        }
        other => other.to_string(),
    }
}
