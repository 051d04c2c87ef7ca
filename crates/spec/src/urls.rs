//! Checks the URLs and hosts in a spec, above all that credentials never travel in plain text by accident.

use std::net::IpAddr;

use outrigger_crds as crds;
use url::{Host, Url};

use crate::problem::Field;

/// Parses an http or https URL. The error never repeats it, since it may hold a password.
pub fn http_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("must be a valid URL that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user or password; keep credentials in a Secret".into());
    }
    if url.fragment().is_some() {
        return Err("must not have a #fragment".into());
    }
    Ok(url)
}

/// Parses a URL that will receive credentials. `flag` names the field that allows plain HTTP.
pub fn secure_url(text: &str, allow_plaintext: bool, flag: &str) -> Result<Url, String> {
    let url = http_url(text)?;
    if url.scheme() == "http" && !url.host_str().is_some_and(is_loopback) && !allow_plaintext {
        return Err(format!("must be https, since its host is not loopback; or set {flag}"));
    }
    Ok(url)
}

/// Whether `host` is this machine, by name or by an address of either family, with or without brackets.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}

pub fn is_host(name: &str) -> bool {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    name.parse::<IpAddr>().is_ok() || (is_plain && Host::parse(name).is_ok())
}

pub fn check_proxy(proxy: &crds::Proxy, at: &Field<'_>) {
    if let Some(url) = at.field("url").check(http_url(&proxy.url)) {
        let is_address = url.scheme() == "http" && url.path() == "/" && url.query().is_none();
        at.field("url").require(is_address, "must be http:// and a host; https is tunnelled through it");
    }
    at.require(proxy.username.is_some() == proxy.password_ref.is_some(), "set both username and passwordRef");
    at.field("username")
        .require(proxy.username.as_ref().is_none_or(|it| !it.contains(':')), "must not contain ':'");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_loopback_in_every_spelling() {
        for host in ["localhost", "LOCALHOST", "127.0.0.9", "::1", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["localhost.example", "127.0.0.1.example", "0.0.0.0", "[::ffff:10.0.0.1]", ""] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
