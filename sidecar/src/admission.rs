//! The steps before any work: authenticate, enabled?, authorize, limit. Each can end in a [`Refusal`].

mod refusal;

use std::{net::IpAddr, sync::Arc, time::Instant};

use http::{HeaderMap, HeaderValue};
use outrigger_catalog::{
    access::{Caller, Kind},
    excerpt,
    resource::Resource,
    tool::Tool,
};
use serde_json::{Map, Value};

pub use self::refusal::Refusal;
use crate::{limiter::Limiter, offer::Offer, state::State};

/// How much of a name that a caller made up is repeated.
pub const MAX_NAME_CHARS: usize = 200;

/// What is known of a request from its first byte on.
#[derive(Clone)]
pub struct Visit {
    pub state: Arc<State>,
    pub request_id: HeaderValue,
    pub address: Option<IpAddr>,
    pub began: Instant,
    /// Absent until it is authenticated.
    pub caller: Option<Arc<Caller>>,
}

/// A request from a known caller to a connection that is switched on.
#[derive(Clone)]
pub struct Admitted {
    pub visit: Visit,
    pub offer: Arc<Offer>,
    pub caller: Arc<Caller>,
}

impl Visit {
    pub fn new(state: Arc<State>, headers: &HeaderMap, address: Option<IpAddr>) -> Self {
        Self { state, request_id: request_id(headers), address, began: Instant::now(), caller: None }
    }

    pub async fn admit(&mut self, headers: &HeaderMap) -> Result<Admitted, Refusal> {
        self.state.offer.as_ref().ok_or(Refusal::NotConfigured)?;
        let caller = self.state.authenticator.authenticate(headers).await?;
        self.admit_as(caller)
    }

    pub fn admit_as(&mut self, caller: Arc<Caller>) -> Result<Admitted, Refusal> {
        self.caller = Some(caller.clone());
        let offer = self.state.offer.clone().ok_or(Refusal::NotConfigured)?;
        if !self.state.enabled {
            return Err(Refusal::Disabled);
        }
        Ok(Admitted { visit: self.clone(), offer, caller })
    }
}

/// The caller's `X-Request-Id` if it looks like one, as from an Ingress; else a new one.
fn request_id(headers: &HeaderMap) -> HeaderValue {
    let is_id = |id: &&HeaderValue| {
        (1..=128).contains(&id.len())
            && id.as_bytes().iter().all(|b| b.is_ascii_alphanumeric() || b"-_.:".contains(b))
    };
    let fresh =
        || HeaderValue::try_from(format!("{:032x}", fastrand::u128(..))).expect("hex digits make a header");
    headers.get(crate::telemetry::REQUEST_ID).filter(is_id).cloned().unwrap_or_else(fresh)
}

impl Admitted {
    pub fn tool(&self, name: &str) -> Result<&Arc<Tool>, Refusal> {
        match self.offer.catalog.tool(name) {
            Some(tool) if self.offer.catalog.grants(name, &self.caller) => Ok(tool),
            None if self.may_know_of(Kind::Tool, name) => {
                Err(Refusal::UnknownTool(excerpt(name, MAX_NAME_CHARS).into()))
            }
            _ => Err(self.not_granted("tool", name)),
        }
    }

    /// The resource at `uri`, with the values of its variables.
    pub fn resource(&self, uri: &str) -> Result<(&Arc<Resource>, Map<String, Value>), Refusal> {
        match self.offer.catalog.resource(uri) {
            Some(found) if found.0.is_granted(&self.caller, uri) => Ok(found),
            None if self.may_know_of(Kind::Resource, uri) => {
                Err(Refusal::UnknownResource(excerpt(uri, MAX_NAME_CHARS).into()))
            }
            found => Err(self.not_granted("resource", found.map_or(uri, |(resource, _)| &resource.name))),
        }
    }

    /// An anonymous caller does not learn what exists beyond what is public.
    fn may_know_of(&self, kind: Kind, name: &str) -> bool {
        !self.caller.is_anonymous() || self.caller.may(kind, name)
    }

    /// An anonymous caller is asked for a credential, which is how a client knows to log in.
    pub fn not_granted(&self, what: &str, name: &str) -> Refusal {
        match self.caller.is_anonymous() {
            true => Refusal::NoCredential,
            false => Refusal::NotGranted(format!("the {what} {}", excerpt(name, MAX_NAME_CHARS))),
        }
    }

    pub fn limit(&self, limiter: &Limiter) -> Result<(), Refusal> {
        let caller = (self.caller.id(), self.visit.address.filter(|_| self.caller.is_anonymous()));
        limiter.take(&self.offer.catalog.limits, caller, self.visit.began).map_err(Refusal::RateLimited)
    }
}
