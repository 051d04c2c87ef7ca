//! Sends requests to the connection's upstream, with its credentials and to no other origin.

mod breaker;
mod credentials;
mod health;
mod oauth2;
mod redirect;
mod retry;

use std::{borrow::Cow, sync::Arc, time::Duration};

use futures::TryFutureExt;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri, header, uri};
use hyper::body::Incoming;
use outrigger_catalog::{
    self as catalog,
    mounts::{Mounts, Secret},
    redact::Redactor,
    request::Outgoing,
    response::Reply,
};
use outrigger_crds::{self as crds, KeyRef};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

pub use self::retry::retry_after;
use self::{breaker::Breaker, credentials::Credentials, health::Health};
use crate::{
    body,
    client::{self, Client},
    config::Valid,
    tls,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the connection is not set up: {0}")]
    SetUp(#[from] SetUpError),
    #[error("no OAuth2 token could be had: {0}")]
    Token(String),
    #[error(transparent)]
    Http(#[from] client::Error),
    #[error(transparent)]
    Redirect(#[from] redirect::Error),
    #[error("the upstream keeps failing, so it is left alone; try again in {} s", .0.as_secs() + 1)]
    CircuitOpen(Duration),
    #[error("it timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("it timed out waiting for its turn, as the upstream has all the calls that it can take")]
    NoSlot,
}

/// What one call may cost, over all its attempts and pages.
#[derive(Clone, Copy)]
pub struct Terms {
    is_read: bool,
    max_bytes: usize,
    timeout: Duration,
    deadline: Instant,
}

impl Terms {
    pub fn starting_now(is_read: bool, max_bytes: usize, timeout: Duration) -> Self {
        Self { is_read, max_bytes, timeout, deadline: Instant::now() + timeout }
    }

    /// Gives up on `work` when the call's time is over.
    pub fn bound<T>(self, work: impl Future<Output = T>) -> impl Future<Output = Result<T, Error>> {
        timeout_at(self.deadline, work).map_err(move |_| Error::TimedOut(self.timeout))
    }
}

/// Leave for one attempt, from the concurrency cap and the circuit breaker.
pub struct Turn<'a> {
    _slot: Option<SemaphorePermit<'a>>,
    breaker: Option<&'a Breaker>,
}

impl Turn<'_> {
    pub fn end(self, attempt: Result<StatusCode, &Error>) {
        if let Some(breaker) = self.breaker {
            breaker.record(match attempt {
                Ok(status) => !status.is_server_error(),
                Err(error) => !error.is_transient() && !matches!(error, Error::TimedOut(_)),
            });
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SetUpError {
    #[error(transparent)]
    Missing(#[from] catalog::mounts::Missing),
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error("the key {} of Secret {} has a line break or control character in it", .0.key, .0.name)]
    NotAHeader(KeyRef),
    #[error("the URL cannot be used in a request")]
    Url,
}

pub struct Upstream {
    pub settings: catalog::upstream::Upstream,
    /// What it was made from. While that stays the same, so do its pool, token and circuit.
    made_from: (crds::Upstream, Vec<Option<Secret>>),
    link: Result<Link, SetUpError>,
    slots: Option<Semaphore>,
    breaker: Option<Breaker>,
    health: Health,
}

struct Link {
    client: Client,
    scheme: uri::Scheme,
    authority: uri::Authority,
    credentials: Credentials,
}

impl Upstream {
    pub fn reuse_or_new(before: Option<&Arc<Self>>, valid: &Valid, mounts: &Mounts) -> Arc<Self> {
        let own = valid.connection.references().into_iter().filter(|it| it.path.starts_with("spec.upstream"));
        let secrets = own.map(|it| mounts.secret(&KeyRef { name: it.name, key: it.key }).ok().cloned());
        let made_from = (valid.connection.spec.upstream.clone(), secrets.collect());
        before.filter(|before| before.made_from == made_from).cloned().unwrap_or_else(|| {
            let settings = valid.catalog.upstream.clone();
            Arc::new(Self {
                link: Link::new(&settings, mounts),
                slots: settings.max_concurrent.map(|limit| Semaphore::new(limit.into())),
                breaker: settings.circuit_breaker.map(Breaker::new),
                health: Health::default(),
                settings,
                made_from,
            })
        })
    }

    /// What is wrong with its Secrets, other than that they are missing.
    pub fn problem(&self) -> Option<String> {
        match self.link.as_ref().err()? {
            SetUpError::Missing(_) | SetUpError::Tls(tls::Error::Missing(_)) => None,
            error => Some(format!("spec.upstream: {error}")),
        }
    }

    /// Knows every credential that this upstream has lately been sent.
    pub fn redactor(&self) -> Arc<Redactor> {
        self.link.as_ref().map(|link| link.credentials.redactor()).unwrap_or_default()
    }

    /// Those of a caller's headers that go on to the upstream.
    pub fn forwarded<'a>(
        &'a self,
        sent: &'a HeaderMap,
    ) -> impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)> {
        let names = self.settings.forward_headers.iter();
        names.flat_map(|name| sent.get_all(name).iter().map(move |value| (name, value)))
    }

    pub async fn turn(&self, terms: Terms) -> Result<Turn<'_>, Error> {
        let _slot = match &self.slots {
            Some(slots) => timeout_at(terms.deadline, slots.acquire()).await.map_err(|_| Error::NoSlot)?.ok(),
            None => None,
        };
        self.breaker.as_ref().map(Breaker::admit).transpose().map_err(Error::CircuitOpen)?;
        Ok(Turn { _slot, breaker: self.breaker.as_ref() })
    }

    async fn attempt(&self, request: &Outgoing, terms: Terms) -> Result<Reply, Error> {
        let turn = self.turn(terms).await?;
        let reply = self.fetch(request, terms).await;
        turn.end(reply.as_ref().map(|reply| reply.status));
        reply
    }

    /// Sends `request` and reads the whole answer.
    pub async fn fetch(&self, request: &Outgoing, terms: Terms) -> Result<Reply, Error> {
        let exchange = async {
            let (head, incoming) = self.send(request, terms.is_read).await?.into_parts();
            let body =
                body::read(incoming, &head.headers, terms.max_bytes).await.map_err(client::Error::Body)?;
            Ok(Reply { status: head.status, headers: head.headers, body })
        };
        terms.bound(exchange).await?
    }

    /// Sends `request`, and follows redirects within the origin.
    pub async fn send(&self, request: &Outgoing, is_read: bool) -> Result<Response<Incoming>, Error> {
        let link = self.link.as_ref().map_err(Clone::clone)?;
        let mut request = Cow::Borrowed(request);
        let mut may_renew = true;
        for _ in 0..=redirect::MAX_REDIRECTS {
            let (sent, token) = link.authorize(&request).await?;
            let response = link.client.send(sent).await?;
            if response.status() == StatusCode::UNAUTHORIZED
                && let Some(token) = token
            {
                token.reject();
                // A write is never sent twice. Its next call finds a fresh token.
                if std::mem::take(&mut may_renew) && is_read {
                    continue;
                }
            }
            match redirect::follow(&self.settings.url, &request, &response)? {
                Some(next) => request = Cow::Owned(next),
                None => return Ok(response),
            }
        }
        Err(redirect::Error::TooMany.into())
    }
}

impl Link {
    fn new(settings: &catalog::upstream::Upstream, mounts: &Mounts) -> Result<Self, SetUpError> {
        let is_https = |url: &url::Url| url.scheme() == "https";
        let uses_tls = is_https(&settings.url)
            || matches!(&settings.auth, Some(catalog::upstream::Auth::OAuth2(url, _)) if is_https(url));
        let crds::UpstreamTls { ca_ref, client_cert_ref, .. } = &settings.tls;
        let client = Client::new(tls::client(ca_ref.as_ref(), client_cert_ref.as_ref(), mounts, uses_tls)?);
        Ok(Self {
            scheme: if is_https(&settings.url) { uri::Scheme::HTTPS } else { uri::Scheme::HTTP },
            authority: settings.url.authority().parse().map_err(|_| SetUpError::Url)?,
            credentials: Credentials::new(settings, mounts, &client)?,
            client,
        })
    }

    /// The request as it goes on the wire, and the OAuth2 token in it.
    async fn authorize(
        &self,
        request: &Outgoing,
    ) -> Result<(Request<bytes::Bytes>, Option<Arc<oauth2::Token>>), Error> {
        let uri = Uri::builder().scheme(self.scheme.clone()).authority(self.authority.clone());
        let uri = uri.path_and_query(&*self.credentials.target(&request.target)).build();
        let mut sent = Request::new(request.body.clone());
        *sent.uri_mut() = uri.map_err(client::Error::Invalid)?;
        *sent.method_mut() = request.method.clone();
        let headers = sent.headers_mut();
        headers.clone_from(&request.headers);
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("application/json, */*;q=0.8"));
        headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        let token = self.credentials.add_headers(headers).await.map_err(Error::Token)?;
        Ok((sent, token))
    }
}

impl Error {
    /// Whether the same request might do better in a moment.
    fn is_transient(&self) -> bool {
        use client::Error::{Body, Broken, Connect};
        matches!(self, Self::Http(Connect(_) | Broken(_) | Body(body::Error::Broken(_))))
    }

    /// Whether the upstream may have acted on the request.
    pub fn may_have_arrived(&self) -> bool {
        use client::Error::{Body, Broken};
        matches!(self, Self::Http(Broken(_) | Body(_)) | Self::Redirect(_) | Self::TimedOut(_))
    }
}
