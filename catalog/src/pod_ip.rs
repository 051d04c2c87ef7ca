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

pub(crate) fn check(spec: &McpConnectionSpec, at: &Field<'_>) {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::Connection;

    fn resolved(url: &str, has_target: bool, variable: Option<&str>) -> Result<String, String> {
        let mut spec = json!({"upstream": {"url": url}});
        if has_target {
            spec["targetRef"] = json!({"kind": "Deployment", "name": "shop"});
        }
        let connection = Connection::read(&json!({"metadata": {"name": "shop"}, "spec": spec}));
        let mut url = connection.catalog().map_err(|problems| format!("{problems:?}"))?.upstream.url;
        resolve(&connection.spec, &mut url, variable).map_err(|problem| problem.to_string())?;
        Ok(url.into())
    }

    #[test]
    fn puts_in_an_address_of_either_family() {
        for (url, address, expected) in [
            ("http://$(POD_IP):8080/api", "10.1.2.3", "http://10.1.2.3:8080/api"),
            ("http://$(POD_IP):8080/api", "fd00::7", "http://[fd00::7]:8080/api"),
            ("https://[$(POD_IP)]", "10.1.2.3", "https://10.1.2.3/"),
            ("http://127.0.0.1:8080/", "10.1.2.3", "http://127.0.0.1:8080/"),
        ] {
            assert_eq!(resolved(url, true, Some(address)).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn says_why_it_cannot() {
        for (url, has_target, variable, expected) in [
            ("http://$(POD_IP):8080", true, None, "POD_IP=127.0.0.1"),
            ("http://$(POD_IP):8080", true, Some("example.com"), "needs an IP address"),
            ("http://$(POD_IP):8080", false, Some("10.1.2.3"), "needs spec.targetRef"),
            ("https://$(POD_IP).example.com", true, Some("10.1.2.3"), "the whole host"),
            ("https://example.com/$(POD_IP)", true, Some("10.1.2.3"), "the whole host"),
            ("https://$(HOST_IP):8080", true, Some("10.1.2.3"), "the only variable"),
            ("http://$(POD_IP):x@example.com", true, Some("10.1.2.3"), "user or password"),
        ] {
            let error = resolved(url, has_target, variable).unwrap_err();
            assert!(error.contains(expected), "{url}: {error}");
        }
    }
}
