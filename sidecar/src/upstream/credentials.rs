//! The one place where an upstream's secrets are exposed.

use std::{borrow::Cow, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use outrigger_catalog::{
    mounts::{Mounts, Secret},
    redact::Redactor,
    request::encode,
    upstream::{Auth, HeaderSource, Upstream},
};
use outrigger_crds::KeyRef;

use super::{
    SetUpError,
    oauth2::{Token, TokenSource},
};
use crate::client::Client;

#[derive(Default)]
pub struct Credentials {
    headers: Vec<(HeaderName, HeaderValue)>,
    query: Option<(String, Secret)>,
    tokens: Option<TokenSource>,
    redactor: Arc<Redactor>,
}

impl Credentials {
    pub fn new(upstream: &Upstream, mounts: &Mounts, client: &Client) -> Result<Self, SetUpError> {
        let mut this = Self::default();
        for (name, source) in &upstream.headers {
            match source {
                HeaderSource::Fixed(value) => this.headers.push((name.clone(), value.clone())),
                HeaderSource::Secret(at) => this.add_header(name.clone(), "", mounts.secret(at)?, at)?,
            }
        }
        match &upstream.auth {
            None => {}
            Some(Auth::Bearer(at)) => {
                this.add_header(header::AUTHORIZATION, "Bearer ", mounts.secret(at)?, at)?
            }
            Some(Auth::Header(name, at)) => this.add_header(name.clone(), "", mounts.secret(at)?, at)?,
            Some(Auth::Basic(basic)) => {
                let password = mounts.secret(&basic.password_ref)?;
                this.hide(password);
                let pair = basic_pair(basic.username.as_bytes(), password.expose());
                this.add_header(header::AUTHORIZATION, "Basic ", &pair, &basic.password_ref)?;
            }
            Some(Auth::Query(name, at)) => {
                this.hide(mounts.secret(at)?);
                this.query = Some((name.clone(), mounts.secret(at)?.clone()));
            }
            Some(Auth::OAuth2(url, spec)) => {
                let secret = mounts.secret(&spec.client_secret_ref)?;
                this.hide(secret);
                this.tokens =
                    Some(TokenSource::new(client.clone(), url, spec, secret, this.redactor.clone()));
            }
        }
        Ok(this)
    }

    fn add_header(
        &mut self,
        name: HeaderName,
        scheme: &str,
        secret: &Secret,
        at: &KeyRef,
    ) -> Result<(), SetUpError> {
        self.hide(secret);
        // A whole header such as `Token abc` or `session=abc` may be echoed without its first word.
        let separator = if name == header::COOKIE { b'=' } else { b' ' };
        if let Some(start) = secret.expose().iter().position(|byte| *byte == separator) {
            self.hide(&Secret::new(&secret.expose()[start + 1..]));
        }
        self.headers
            .push((name, sensitive(scheme, secret).ok_or_else(|| SetUpError::NotAHeader(at.clone()))?));
        Ok(())
    }

    fn hide(&mut self, secret: &Secret) {
        self.redactor = Arc::new(Redactor::clone(&self.redactor).with(secret));
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.tokens.as_ref().map_or_else(|| self.redactor.clone(), TokenSource::redactor)
    }

    /// `target` with the key in its query, in place of any that a link or a redirect brought along.
    pub fn target<'a>(&self, target: &'a str) -> Cow<'a, str> {
        let Some((name, key)) = &self.query else { return target.into() };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let is_other = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(other, _)| other != *name);
        let others: String = query.split('&').filter(is_other).flat_map(|pair| [pair, "&"]).collect();
        format!("{path}?{others}{}={}", encode(name), encode(&String::from_utf8_lossy(key.expose()))).into()
    }

    /// Sets the connection's headers, over any of the same name. Gives the OAuth2 token among them.
    pub async fn add_headers(&self, headers: &mut HeaderMap) -> Result<Option<Arc<Token>>, String> {
        for (name, value) in &self.headers {
            let given = headers.get(name).filter(|_| name == header::COOKIE);
            let value = given.and_then(|given| join_cookies(value, given)).unwrap_or_else(|| value.clone());
            headers.insert(name, value);
        }
        let Some(tokens) = &self.tokens else { return Ok(None) };
        let token = Box::pin(tokens.token()).await?;
        headers.insert(header::AUTHORIZATION, token.header.clone());
        Ok(Some(token))
    }
}

pub fn basic_pair(user: &[u8], password: &[u8]) -> Secret {
    Secret::new(BASE64_STANDARD.encode([user, b":", password].concat()))
}

/// A header value that `Debug` does not show.
pub fn sensitive(scheme: &str, secret: &Secret) -> Option<HeaderValue> {
    let mut value =
        HeaderValue::from_bytes(&[scheme.as_bytes(), secret.expose().trim_ascii()].concat()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The configured cookies, and those of `given` that do not share a name with one.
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
