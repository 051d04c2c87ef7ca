//! The checked form of `spec.upstream`. It names credentials but holds none.

use std::time::Duration;

use http::{HeaderName, HeaderValue, header};
use outrigger_crds::{self as crds, ApiKeyLocation, KeyRef};
use url::{Host, Url};

use crate::{header::configurable, problem::Field, request::origin_target};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const PLAINTEXT: &str = "upstream.tls.allowPlaintext";

#[derive(Clone, Debug)]
pub struct Upstream {
    pub url: Url,
    pub protocol: crds::Protocol,
    pub timeout: Duration,
    pub health_path: Option<String>,
    pub headers: Vec<(HeaderName, HeaderSource)>,
    pub forward_headers: Vec<HeaderName>,
    pub auth: Option<Auth>,
    pub tls: crds::UpstreamTls,
    pub retries: u8,
    pub max_concurrent: Option<u16>,
    pub circuit_breaker: Option<CircuitBreaker>,
}

#[derive(Clone, Debug)]
pub enum HeaderSource {
    Fixed(HeaderValue),
    Secret(KeyRef),
}

#[derive(Clone, Debug)]
pub enum Auth {
    Bearer(KeyRef),
    Basic(crds::BasicAuth),
    Header(HeaderName, KeyRef),
    Query(String, KeyRef),
    OAuth2(Url, Box<crds::OAuth2Auth>),
}

#[derive(Clone, Copy, Debug)]
pub struct CircuitBreaker {
    pub failures: u16,
    pub cooldown: Duration,
}

impl Upstream {
    /// A placeholder stands in for an invalid URL, so that the rest of the spec is still checked.
    pub(crate) fn compile(spec: &crds::Upstream, at: &Field<'_>) -> Option<Self> {
        let url = at.field("url").check(secure_url(&spec.url, spec.tls.allow_plaintext, PLAINTEXT));
        let health_path = spec.health_path.as_deref();
        let mut upstream = Self {
            url: url.or_else(|| Url::parse("https://upstream.invalid").ok())?,
            protocol: spec.protocol,
            timeout: at.field("timeout").duration(spec.timeout.as_deref()).unwrap_or(DEFAULT_TIMEOUT),
            health_path: health_path.and_then(|path| at.field("healthPath").check(origin_target(path))),
            headers: Vec::new(),
            forward_headers: Vec::new(),
            auth: spec.auth.as_ref().and_then(|auth| Auth::compile(auth, &spec.tls, &at.field("auth"))),
            tls: spec.tls.clone(),
            retries: at.field("retries").within(spec.retries, 0..=10).unwrap_or(2),
            max_concurrent: at.field("maxConcurrent").within(spec.max_concurrent, 1..=u16::MAX),
            circuit_breaker: spec.circuit_breaker.as_ref().map(|breaker| {
                let at = at.field("circuitBreaker");
                let cooldown = at.field("cooldown").duration(breaker.cooldown.as_deref());
                CircuitBreaker {
                    failures: at.field("failures").within(breaker.failures, 1..=u16::MAX).unwrap_or(5),
                    cooldown: cooldown.unwrap_or(Duration::from_secs(10)),
                }
            }),
        };
        for (at, header) in at.items("headers", &spec.headers) {
            let name = at.field("name").check(upstream.unclaimed(&header.name));
            upstream.headers.extend(name.zip(HeaderSource::compile(header, &at)));
        }
        for (at, name) in at.items("forwardHeaders", &spec.forward_headers) {
            let name = upstream.unclaimed(name).and_then(crate::header::without_credentials);
            upstream.forward_headers.extend(at.check(name));
        }
        Some(upstream)
    }

    /// Parses the name of a header that the connection does not set already.
    pub(crate) fn unclaimed(&self, name: &str) -> Result<HeaderName, String> {
        let name = configurable(name)?;
        if self.supplied_headers().any(|supplied| *supplied == name) {
            return Err(format!("{name} is already set by upstream.headers or upstream.auth"));
        }
        Ok(name)
    }

    pub(crate) fn supplied_headers(&self) -> impl Iterator<Item = &HeaderName> {
        static AUTHORIZATION: HeaderName = header::AUTHORIZATION;
        let credential = self.auth.as_ref().and_then(|auth| match auth {
            Auth::Bearer(_) | Auth::Basic(_) | Auth::OAuth2(..) => Some(&AUTHORIZATION),
            Auth::Header(name, _) => Some(name),
            Auth::Query(..) => None,
        });
        self.headers.iter().map(|(name, _)| name).chain(credential)
    }

    /// The query parameters that the URL or the credential supplies.
    pub(crate) fn supplied_query(&self) -> Vec<String> {
        let credential = match &self.auth {
            Some(Auth::Query(name, _)) => Some(name.clone()),
            _ => None,
        };
        self.url.query_pairs().map(|(name, _)| name.into_owned()).chain(credential).collect()
    }
}

impl HeaderSource {
    fn compile(header: &crds::Header, at: &Field<'_>) -> Option<Self> {
        match (&header.value, &header.secret_ref) {
            (Some(value), None) => {
                at.field("value").check(crate::header::value(value.trim())).map(Self::Fixed)
            }
            (None, Some(secret)) => Some(Self::Secret(secret.clone())),
            _ => at.check(Err("set exactly one of value, secretRef")),
        }
    }
}

impl Auth {
    fn compile(auth: &crds::Auth, tls: &crds::UpstreamTls, at: &Field<'_>) -> Option<Self> {
        match auth.clone() {
            crds::Auth { bearer: Some(bearer), basic: None, api_key: None, oauth2: None } => {
                Some(Self::Bearer(bearer.secret_ref))
            }
            crds::Auth { bearer: None, basic: Some(basic), api_key: None, oauth2: None } => {
                at.field("basic.username").require(!basic.username.contains(':'), "must not contain ':'");
                Some(Self::Basic(basic))
            }
            crds::Auth { bearer: None, basic: None, api_key: Some(key), oauth2: None } => {
                let at = at.field("apiKey.name");
                match key.location {
                    ApiKeyLocation::Header => {
                        Some(Self::Header(at.check(configurable(&key.name))?, key.secret_ref))
                    }
                    ApiKeyLocation::Query => {
                        at.require(!key.name.is_empty(), "must not be empty");
                        Some(Self::Query(key.name, key.secret_ref))
                    }
                }
            }
            crds::Auth { bearer: None, basic: None, api_key: None, oauth2: Some(oauth2) } => {
                let url = secure_url(&oauth2.token_url, tls.allow_plaintext, PLAINTEXT);
                Some(Self::OAuth2(at.field("oauth2.tokenUrl").check(url)?, Box::new(oauth2)))
            }
            _ => at.check(Err("set exactly one of bearer, basic, apiKey, oauth2")),
        }
    }
}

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

/// Parses a URL that credentials may travel to. `flag` names the field that allows plain text.
pub fn secure_url(text: &str, allow_plaintext: bool, flag: &str) -> Result<Url, String> {
    let url = http_url(text)?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    };
    if url.scheme() == "http" && !is_loopback && !allow_plaintext {
        return Err(format!("must be https, since its host is not loopback; or set {flag}"));
    }
    Ok(url)
}
