//! Supports `$(POD_IP)` as the host of `upstream.url`, for a service that listens only on its pod's address.
//!
//! Such a request never leaves the pod, so the URL is validated as a loopback URL. The sidecar then
//! substitutes the real address.

use std::{borrow::Cow, net::IpAddr};

use outrigger_crds::McpConnectionSpec;
use url::Url;

use crate::problem::{Field, Problem};

/// The environment variable that holds the address.
pub const VARIABLE: &str = "POD_IP";
const PLACEHOLDER: &str = "$(POD_IP)";

/// The scheme, and what follows the host, of a URL whose host is the placeholder.
fn split(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let rest = rest.strip_prefix(PLACEHOLDER).or_else(|| rest.strip_prefix("[$(POD_IP)]"))?;
    (rest.is_empty() || rest.starts_with([':', '/', '?'])).then_some((scheme, rest))
}

pub fn is_host_of(url: &str) -> bool {
    split(url).is_some()
}

/// The URL with loopback in place of the placeholder.
pub fn on_loopback(url: &str) -> Cow<'_, str> {
    split(url).map_or(url.into(), |(scheme, rest)| format!("{scheme}://127.0.0.1{rest}").into())
}

pub fn check(spec: &McpConnectionSpec, at: &Field<'_>) {
    let (url, at) = (&spec.upstream.url, at.field("upstream").field("url"));
    at.require(
        !is_host_of(url) || spec.target_ref.is_some(),
        "$(POD_IP) needs spec.targetRef, since without it the proxy has a pod of its own; use the \
         application's Service",
    );
    let rest = on_loopback(url);
    let authority = rest.split('/').nth(2).unwrap_or_default();
    at.require(
        !rest.contains(PLACEHOLDER) && !authority.contains("$("),
        "the only variable is $(POD_IP), and it must be the whole host",
    );
}

/// Sets the host of `url`, compiled from `spec`, to the value of [`VARIABLE`] if the spec uses `$(POD_IP)`.
pub fn resolve(spec: &McpConnectionSpec, url: &mut Url, variable: Option<&str>) -> Result<(), Problem> {
    if !is_host_of(&spec.upstream.url) {
        return Ok(());
    }
    let address = variable.and_then(|text| text.parse::<IpAddr>().ok());
    address.and_then(|address| url.set_ip_host(address).ok()).ok_or_else(|| Problem {
        path: "spec.upstream.url".into(),
        message: "$(POD_IP) needs an IP address in the environment variable POD_IP, which the operator sets \
                  in a pod; elsewhere, set it yourself, such as POD_IP=127.0.0.1"
            .into(),
    })
}
