//! Protects the console from other web pages and other local users, with a token and Host and Origin checks.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{HeaderMap, header, uri::Authority};
use outrigger_sidecar::Failure;
use outrigger_spec::is_loopback;
use ring::{
    digest::{SHA256, digest},
    rand::{self, SystemRandom},
};

pub struct Guard {
    pub token: String,
}

impl Guard {
    pub fn new() -> Result<Self, Failure> {
        let bytes = rand::generate::<[u8; 24]>(&SystemRandom::new())
            .map_err(|_| Failure::new("the system gives no random numbers"))?;
        Ok(Self { token: BASE64_URL_SAFE_NO_PAD.encode(bytes.expose()) })
    }

    /// Checks the bearer token. It compares digests, so that timing reveals nothing about the token.
    pub fn has_token(&self, headers: &HeaderMap) -> bool {
        let given =
            headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| {
            digest(&SHA256, given).as_ref() == digest(&SHA256, self.token.as_bytes()).as_ref()
        })
    }
}

/// Requires a loopback `Host`, against DNS rebinding, and a matching `Origin` if one is sent. Any port is
/// allowed, for SSH tunnels.
pub fn is_same_origin_loopback(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok()) else {
        return false;
    };
    is_loopback(host.host())
        && !host.as_str().contains('@')
        && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}
