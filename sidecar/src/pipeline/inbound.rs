//! The state of a request before its body is read.

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Instant,
};

use http::{HeaderMap, HeaderName, HeaderValue};
use outrigger_account::Form;
use outrigger_catalog::mcp::Era;
use outrigger_policy::Caller;
use outrigger_rest::Audience;

use super::{Pipeline, Service, own_tools};
use crate::{
    backend::{Context, ListVersions, Peer, SessionState, digest},
    telemetry::{Origin, REQUEST_ID},
    upstream::Upstream,
};

/// How a request arrived. Except over HTTP, the caller is whoever started the process.
#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http(IpAddr),
    Stdio,
    /// A CLI command that calls a tool. The user typed it, so no confirmation is needed.
    Command,
    /// A command that only inspects and calls no tool, so it also works on a disabled connection.
    DryRun,
}

impl Transport {
    /// Whether a person typed the request as a command, and no agent sent it.
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Command | Self::DryRun)
    }
}

pub struct Inbound {
    pub pipeline: Arc<Pipeline>,
    pub transport: Transport,
    pub headers: HeaderMap,
    pub request_id: HeaderValue,
    pub began: Instant,
    /// Set once the request is authenticated.
    pub caller: OnceLock<Arc<Caller>>,
}

/// An authenticated request to an enabled connection.
#[derive(Clone)]
pub struct Admitted {
    pub inbound: Arc<Inbound>,
    pub service: Arc<Service>,
    pub caller: Arc<Caller>,
    /// The upstream client, with the credential that applies to this caller.
    pub upstream: Arc<Upstream>,
}

impl Inbound {
    pub fn new(pipeline: Arc<Pipeline>, transport: Transport, headers: HeaderMap) -> Arc<Self> {
        let (request_id, began) = (request_id(&headers), Instant::now());
        Arc::new(Self { pipeline, transport, headers, request_id, began, caller: OnceLock::new() })
    }

    /// A new request by the same caller, with some headers replaced.
    pub(super) fn again(&self, replaced: &[(HeaderName, HeaderValue)]) -> Arc<Self> {
        let mut headers = self.headers.clone();
        headers.extend(replaced.iter().cloned());
        let inbound = Self::new(self.pipeline.clone(), self.transport, headers);
        self.caller.get().map(|caller| inbound.caller.set(caller.clone()));
        inbound
    }

    /// The caller's IP address. A gateway is trusted to report it, as it is trusted to name the caller.
    pub fn address(&self) -> Option<IpAddr> {
        let Transport::Http(peer) = self.transport else { return None };
        let gateway = self.caller.get().and_then(|caller| caller.gateway());
        let told = gateway.and_then(|_| self.headers.get("x-forwarded-for"));
        Some(told.and_then(|address| address.to_str().ok()?.parse().ok()).unwrap_or(peer))
    }

    pub(super) fn origin(&self) -> Origin<'_> {
        Origin {
            connection: &self.pipeline.id,
            caller: self.caller.get().map(|caller| &**caller),
            request_id: &self.request_id,
            address: self.address(),
            began: self.began,
        }
    }
}

impl Admitted {
    /// Who the caller is, for limits. Anonymous callers are told apart by their address.
    pub(super) fn limit_key(&self) -> (&str, Option<IpAddr>) {
        (self.caller.identity(), self.inbound.address().filter(|_| self.caller.is_anonymous()))
    }

    pub async fn list_versions(&self) -> ListVersions {
        let versions = self.service.backend.list_versions(&self.caller).await;
        // A gateway refetches the masked fields and the form with the lists, so they are part of the tools' version.
        let discovered =
            self.caller.gateway().map(|_| (self.caller.masked(), self.account_form(), self.asks_people()));
        let own = Vec::from_iter(own_tools::listed(self).map(|(name, _)| name));
        ListVersions { tools: digest([(versions.tools, discovered, own)]), ..versions }
    }

    pub(super) fn account_form(&self) -> Option<Form> {
        self.service.upstreams.accounts.as_ref()?.form()
    }

    /// Whether some of this connection's calls may wait for a person at a gateway.
    pub(super) fn asks_people(&self) -> bool {
        self.service.has_confirm || self.inbound.pipeline.authenticator.policy.rules.has_approval()
    }

    pub fn context<'a>(
        &'a self,
        era: Era,
        session: Option<&'a SessionState>,
        peer: &'a dyn Peer,
    ) -> Context<'a> {
        let (headers, is_dry_run) = (&self.inbound.headers, self.inbound.transport == Transport::DryRun);
        Context {
            caller: &self.caller,
            address: self.inbound.address(),
            upstream: &self.upstream,
            screen: None,
            headers,
            era,
            audience: Audience::Model,
            session,
            peer,
            correlation: &[],
            span: None,
            attempts: None,
            write: None,
            lookup_for: None,
            is_dry_run,
        }
    }
}

/// The request's `X-Request-Id` (from an Ingress, for example) if it is well formed, or else a new id.
fn request_id(headers: &HeaderMap) -> HeaderValue {
    let is_id = |id: &&HeaderValue| {
        (1..=128).contains(&id.len())
            && id.as_bytes().iter().all(|b| b.is_ascii_alphanumeric() || b"-_.:".contains(b))
    };
    let fresh =
        || HeaderValue::try_from(format!("{:032x}", fastrand::u128(..))).expect("hex digits make a header");
    headers.get(REQUEST_ID).filter(is_id).cloned().unwrap_or_else(fresh)
}
