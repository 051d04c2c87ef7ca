//! Chooses the egress proxy for a host. Loopback is never proxied.

use std::net::IpAddr;

use http::{HeaderValue, Uri};
use outrigger_crds as crds;
use outrigger_spec::{Mounts, Secret, is_loopback, pod_ip};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    SetUpError,
    header::{basic_pair, sensitive},
};

#[derive(Clone)]
pub struct Proxy {
    /// The proxy's address, without any user name or password.
    pub url: Uri,
    pub authorization: Option<HeaderValue>,
    /// The secrets in `authorization`, which must be redacted.
    secrets: Vec<Secret>,
}

/// A proxy that is set but unusable fails the calls that need it, since going direct may be forbidden.
type Setting = Option<Result<Proxy, String>>;

#[derive(Default)]
pub struct Proxies {
    http: Setting,
    https: Setting,
    /// The hosts that bypass the proxy, in the format of `NO_PROXY`.
    exceptions: String,
}

impl Proxies {
    /// The proxy of the manifest, or else those of the environment.
    pub fn new(spec: Option<&crds::Proxy>, mounts: &Mounts) -> Result<Self, SetUpError> {
        let Some(spec) = spec else { return Ok(Self::from_environment()) };
        let password = spec.password_ref.as_ref().map(|at| mounts.secret(at)).transpose()?;
        let user = spec.username.as_deref().unwrap_or_default().as_bytes();
        let url = Url::parse(&spec.url).ok();
        let proxy = url.and_then(|url| Proxy::new(&url, user, password.map_or(&[], Secret::expose)));
        let proxy = Some(Ok(proxy.ok_or(SetUpError::Url)?));
        Ok(Self { http: proxy.clone(), https: proxy, exceptions: String::new() })
    }

    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let text = |name: &str| {
            let mut values = [variable(&name.to_lowercase()), variable(name)].into_iter().flatten();
            values.find(|text| !text.trim().is_empty())
        };
        let proxy = |name: &str| {
            let invalid = || format!("{name} must be a URL such as http://proxy.example.com:3128");
            text(name).map(|text| Proxy::parse(text.trim()).ok_or_else(invalid))
        };
        let exceptions = text("NO_PROXY").unwrap_or_default();
        Self { http: proxy("HTTP_PROXY"), https: proxy("HTTPS_PROXY"), exceptions }
    }

    pub fn to(&self, is_https: bool, host: &str, port: u16) -> Result<Option<Proxy>, String> {
        let mut exceptions = self.exceptions.split([',', ' ']).filter(|entry| !entry.is_empty());
        let is_own = is_loopback(host)
            || std::env::var(pod_ip::VARIABLE).is_ok_and(|own| own == host)
            || host.parse().is_ok_and(|address: IpAddr| address.is_unspecified());
        if is_own || exceptions.any(|entry| covers(entry, host, port)) {
            return Ok(None);
        }
        if is_https { &self.https } else { &self.http }.clone().transpose()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.http.iter().chain(&self.https).flatten().flat_map(|proxy| &proxy.secrets)
    }
}

impl Proxy {
    fn new(url: &Url, user: &[u8], password: &[u8]) -> Option<Self> {
        let address = format!("http://{}:{}", url.host_str()?, url.port_or_known_default()?);
        let pair = (!user.is_empty()).then(|| basic_pair(user, password));
        Some(Self {
            url: address.parse().ok().filter(|_| url.scheme() == "http")?,
            authorization: pair.as_ref().and_then(|pair| sensitive("Basic ", pair)),
            secrets: pair.into_iter().chain([Secret::new(password)]).collect(),
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(&format!("{}{text}", if text.contains("://") { "" } else { "http://" })).ok()?;
        let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
        Self::new(&url, &decode(url.username()), &decode(url.password().unwrap_or_default()))
    }
}

/// Whether an entry of `NO_PROXY` names this host: by domain, address or range, with or without a port.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let with_port = entry.strip_suffix(&format!(":{port}")).filter(|_| entry.parse::<IpAddr>().is_err());
    let entry = with_port.unwrap_or(entry).trim_matches(['[', ']']);
    if entry == "*" {
        return true;
    }
    if let Ok(address) = host.parse() {
        return is_in_range(address, entry).unwrap_or(false);
    }
    let [domain, host] =
        [entry, host].map(|name| name.trim_start_matches('*').trim_matches('.').to_lowercase());
    host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn is_in_range(address: IpAddr, range: &str) -> Option<bool> {
    let (first, length) = range.split_once('/').unwrap_or((range, "128"));
    let shared_bits = match (address, first.parse().ok()?) {
        _ if first.parse() == Ok(address) => return Some(true),
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(shared_bits >= length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxies(variables: &[(&str, &str)]) -> Proxies {
        Proxies::from_variables(|name| variables.iter().find(|it| it.0 == name).map(|it| it.1.into()))
    }

    #[test]
    fn loopback_and_the_exceptions_go_direct() {
        let exceptions = ".svc, Corp.example,10.0.0.0/8,192.0.2.7,[fd00::1],api.test:8443";
        let proxies = proxies(&[("https_proxy", "proxy.test:3128"), ("NO_PROXY", exceptions)]);
        let is_proxied = |host| proxies.to(true, host, 443).unwrap().is_some();
        for host in
            ["localhost", "127.0.0.9", "::1", "a.b.svc", "corp.example", "10.9.8.7", "192.0.2.7", "fd00::1"]
        {
            assert!(!is_proxied(host), "{host}");
        }
        for host in ["notcorp.example", "svc.example", "192.0.2.8", "fd00::2", "api.test"] {
            assert!(is_proxied(host), "{host}");
        }
        assert!(proxies.to(true, "api.test", 8443).unwrap().is_none());
        assert!(proxies.to(false, "api.test", 80).unwrap().is_none());
    }

    #[test]
    fn a_password_stays_out_of_the_address_and_of_errors() {
        let proxies =
            proxies(&[("HTTP_PROXY", "http://u:p%40ss@proxy.test"), ("HTTPS_PROXY", "socks5://u:pw@a")]);
        let proxy = proxies.to(false, "api.test", 80).unwrap().unwrap();
        assert_eq!(proxy.url, "http://proxy.test:80");
        assert_eq!(proxy.authorization.unwrap(), "Basic dTpwQHNz");
        let error = proxies.to(true, "api.test", 443).err().unwrap();
        assert_eq!(error, "HTTPS_PROXY must be a URL such as http://proxy.example.com:3128");
    }
}
