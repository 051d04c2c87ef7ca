//! A header that never changes: a bearer token, an API key, or one of `upstream.headers`.

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, header::COOKIE};
use outrigger_crds::KeyRef;
use outrigger_spec::{Mounts, Secret};

use super::{Credential, Lease};
use crate::{
    client::{SetUpError, header::sensitive},
    outbound::Error,
};

pub struct Header {
    pub name: HeaderName,
    pub value: HeaderValue,
    pub secrets: Vec<Secret>,
}

impl Header {
    pub fn fixed(name: HeaderName, value: HeaderValue) -> Self {
        Self { name, value, secrets: Vec::new() }
    }

    pub fn mounted(name: HeaderName, scheme: &str, at: &KeyRef, mounts: &Mounts) -> Result<Self, SetUpError> {
        let secret = mounts.secret(at)?;
        let value = sensitive(scheme, secret).ok_or_else(|| SetUpError::NotAHeader(at.clone()))?;
        // An upstream may echo only the `abc` of `Token abc` or `session=abc`, so that is redacted too.
        let separator = if name == COOKIE { b'=' } else { b' ' };
        let rest = secret.expose().splitn(2, |byte| *byte == separator).nth(1).map(Secret::new);
        Ok(Self { name, value, secrets: rest.into_iter().chain([secret.clone()]).collect() })
    }

    /// Replaces any header of the same name, except that a `Cookie` header is merged.
    pub fn set(&self, headers: &mut HeaderMap) {
        let cookies = headers.get(&self.name).filter(|_| self.name == COOKIE);
        let value = cookies.and_then(|given| join_cookies(&self.value, given));
        headers.insert(&self.name, value.unwrap_or_else(|| self.value.clone()));
    }
}

#[async_trait]
impl Credential for Header {
    async fn apply(&self, request: &mut Request<Bytes>) -> Result<Lease, Error> {
        self.set(request.headers_mut());
        Ok(Lease::default())
    }

    fn secrets(&self) -> Vec<Secret> {
        self.secrets.clone()
    }
}

/// The configured cookies, plus the cookies in `given` that have other names.
fn join_cookies(configured: &HeaderValue, given: &HeaderValue) -> Option<HeaderValue> {
    fn cookies(header: &HeaderValue) -> impl Iterator<Item = &[u8]> {
        header.as_bytes().split(|byte| *byte == b';').map(<[u8]>::trim_ascii)
    }
    fn name(cookie: &[u8]) -> Option<&[u8]> {
        cookie.split(|byte| *byte == b'=').next()
    }
    let others = cookies(given).filter(|cookie| cookies(configured).all(|own| name(own) != name(cookie)));
    sensitive("", &Secret::new(cookies(configured).chain(others).collect::<Vec<_>>().join(&b"; "[..])))
}
