//! What this crate needs from the server that runs it: a store, HTTP, and the gateway's members.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use outrigger_account::{self as account, Answer, Form};
use serde_json::{Map, Value};
use url::Url;

pub type Claims = Map<String, Value>;

/// A map that all replicas share. Each error is a cause, in words.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, String>;

    /// Replaces `old` with `new` in one step, or returns false if the key holds anything else. `None` is no
    /// value. The new value expires after `lifetime`, if there is one.
    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        lifetime: Option<Duration>,
        durability: Durability,
    ) -> Result<bool, String>;

    async fn incarnation(&self) -> Result<Incarnation, String>;

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, String>;

    /// Each way in which the store may lose data.
    async fn warnings(&self) -> Result<Vec<String>, String>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Usual,
    /// The change is on the disk when `swap` returns. Only a durable store is asked for it.
    OnDisk,
}

/// One run of a store's server.
pub struct Incarnation {
    /// It changes with each restart or failover.
    pub id: String,
    /// Whether a change made `OnDisk` will still be there after the id has changed.
    pub is_durable: bool,
}

/// Sends one request within limits on time and size, and follows no redirect.
#[async_trait]
pub trait Http: Send + Sync {
    async fn to_issuer(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String>;

    /// Anyone can choose `url`, so it is fetched only if its host has none but public addresses.
    async fn get_public(&self, url: &Url) -> Result<Response<Bytes>, String>;
}

/// A person, as the issuer last described them.
#[derive(Clone)]
pub struct Identity {
    pub claims: Claims,
    /// The issuer's access token and its expiry, for members that exchange it.
    pub token: Option<(String, SystemTime)>,
}

/// A member on which each person has their own account.
#[derive(Clone)]
pub struct Member {
    /// `namespace/name`.
    pub id: String,
    pub prefix: String,
    pub form: Form,
    /// Whether a password may cross to it.
    pub is_secure: bool,
}

#[async_trait]
pub trait Members: Send + Sync {
    fn with_accounts(&self) -> Vec<Member>;

    /// Whether the gateway grants the person anything that `member` offers.
    fn is_granted(&self, member: &Member, person: &Identity) -> bool;

    /// Sends `request` to the member with this prefix, in the person's name.
    async fn ask(&self, prefix: &str, person: &Identity, request: &account::Request) -> Answer;
}

impl Identity {
    /// For requests that need to name a person, and no more.
    pub(crate) fn of_subject(subject: &str) -> Self {
        Self { claims: Claims::from_iter([("sub".into(), subject.into())]), token: None }
    }

    pub(crate) fn claim(&self, name: &str) -> Option<&str> {
        self.claims.get(name)?.as_str()
    }

    pub(crate) fn name(&self) -> &str {
        self.names().next().unwrap_or_default()
    }

    pub(crate) fn subject(&self) -> &str {
        self.claim("sub").unwrap_or_default()
    }

    /// The names by which an administrator knows the person, the most familiar first.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        ["email", "preferred_username", "sub"].into_iter().filter_map(|name| self.claim(name))
    }
}
