//! Sends requests to one origin, each on a pooled connection or a new one.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, Version, header, uri::PathAndQuery};
use http_body_util::Full;
use hyper::body::Incoming;
use rustls::ClientConfig;

use super::{
    Error, Settings,
    cause::root_cause,
    dial::{self, Dialer, Sender},
    pool::{self, Connection, Pool, Use},
};

const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection is dropped this long before the idle timeout that its server announces in `Keep-Alive`.
const IDLE_MARGIN: Duration = Duration::from_secs(1);

const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("outrigger/", env!("CARGO_PKG_VERSION")));

type Sent = Result<Response<Incoming>, Error>;

pub struct Origin {
    url: Uri,
    host: HeaderValue,
    keeps_alive: bool,
    dialer: Dialer,
    pool: Arc<Pool<Sender>>,
}

impl pool::Open for Sender {
    fn is_open(&self) -> bool {
        !self.is_closed()
    }
}

impl Origin {
    pub(super) fn new(url: &Uri, tls: &Arc<ClientConfig>, settings: &Settings) -> Result<Self, Error> {
        let host = url.authority().and_then(|it| HeaderValue::from_str(it.as_str().rsplit('@').next()?).ok());
        let server_name = settings.server_name.clone().filter(|(named, _)| same_origin(named, url));
        let proxy = settings.proxies.to(url.scheme_str() == Some("https"), dial::host(url), dial::port(url));
        let dialer = proxy.and_then(|proxy| Dialer::new(url, tls, server_name.map(|(_, name)| name), proxy));
        Ok(Self {
            url: url.clone(),
            host: host.ok_or_else(|| Error::Connect("the URL has no host".into()))?,
            keeps_alive: settings.keeps_alive,
            dialer: dialer.map_err(Error::Connect)?,
            pool: Arc::default(),
        })
    }

    pub(super) fn serves(&self, url: &Uri) -> bool {
        same_origin(&self.url, url)
    }

    /// Opens a TCP connection and sends nothing. Both `Ok` and `Err` hold a message for people.
    pub async fn probe(&self) -> Result<String, String> {
        let address = format!("{}:{}", self.url.host().unwrap_or_default(), dial::port(&self.url));
        self.dialer.tcp().await.map_err(|why| format!("cannot connect to {address}: {why}"))?;
        Ok(match self.dialer.forward_proxy() {
            Some(_) => format!("the proxy for {address} accepts connections"),
            None => format!("{address} accepts connections"),
        })
    }

    /// If a pooled connection turns out to be dead, a read is resent on a new connection. A write is resent
    /// only if none of its bytes had been sent.
    pub async fn send(&self, request: Request<Bytes>, is_read: bool) -> Sent {
        let (mut request, purpose) = (self.address(request), if is_read { Use::Read } else { Use::Write });
        if let Some(mut connection) = self.pool.take(purpose) {
            let spare = is_read.then(|| request.clone());
            match connection.sender.try_send_request(request).await {
                Ok(response) => return Ok(self.keep(connection, purpose, response)),
                Err(mut failed) => {
                    self.pool.distrust();
                    let again = failed.take_message().or(spare);
                    request = again.ok_or_else(|| Error::Broken(root_cause(&failed.into_error())))?;
                }
            }
        }
        Box::pin(self.send_on_new(request, purpose)).await
    }

    async fn send_on_new(&self, request: Request<Full<Bytes>>, purpose: Use) -> Sent {
        let exchange = async {
            let mut sender = self.dialer.dial().await.map_err(Error::Connect)?;
            let response = sender.send_request(request).await.map_err(|it| Error::Broken(root_cause(&it)))?;
            Ok(self.keep(Connection::new(sender), purpose, response))
        };
        tokio::select! {
            biased;
            answered = exchange => answered,
            never = self.pool.close_blocking_connections() => match never {},
        }
    }

    fn address(&self, mut request: Request<Bytes>) -> Request<Full<Bytes>> {
        let headers = request.headers_mut();
        headers.entry(header::USER_AGENT).or_insert(USER_AGENT);
        headers.entry(header::HOST).or_insert_with(|| self.host.clone());
        if !self.keeps_alive {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        match self.dialer.forward_proxy() {
            Some(proxy) => {
                headers.extend(proxy.authorization.clone().map(|it| (header::PROXY_AUTHORIZATION, it)))
            }
            None => {
                let target = request.uri().path_and_query().cloned();
                *request.uri_mut() = target.unwrap_or(PathAndQuery::from_static("/")).into();
            }
        }
        request.map(Full::new)
    }

    /// Pools `connection` once the body of `response` has been read.
    fn keep(
        &self,
        mut connection: Connection<Sender>,
        purpose: Use,
        response: Response<Incoming>,
    ) -> Response<Incoming> {
        let lifetime = idle_lifetime(&response).filter(|_| self.keeps_alive);
        self.pool.answered(&mut connection, lifetime.is_some());
        match lifetime {
            None => {}
            Some(lifetime) if connection.sender.is_ready() => self.pool.put(connection, purpose, lifetime),
            Some(lifetime) => {
                let pool = self.pool.clone();
                tokio::spawn(async move {
                    if connection.sender.ready().await.is_ok() {
                        pool.put(connection, purpose, lifetime);
                    }
                });
            }
        }
        response
    }
}

fn same_origin(one: &Uri, other: &Uri) -> bool {
    (one.scheme(), one.authority()) == (other.scheme(), other.authority())
}

/// How long the connection may stay idle after `response`, or `None` if it cannot be reused.
fn idle_lifetime<B>(response: &Response<B>) -> Option<Duration> {
    let items = |name| {
        let lines = response.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        lines.flat_map(|line| line.split([',', ';'])).map(str::trim)
    };
    let says = |word: &str| items("connection").any(|item| item.eq_ignore_ascii_case(word));
    if says("close") || (response.version() == Version::HTTP_10 && !says("keep-alive")) {
        return None;
    }
    let announced = items("keep-alive").find_map(|item| {
        let (_, seconds) =
            item.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("timeout"))?;
        Duration::try_from_secs_f64(seconds.trim_matches([' ', '"']).parse().ok()?).ok()
    });
    let lifetime = announced.map_or(IDLE_TIMEOUT, |it| it - IDLE_MARGIN.min(it / 2));
    Some(lifetime.min(IDLE_TIMEOUT)).filter(|lifetime| !lifetime.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_a_connection_up_before_its_server_would() {
        for (version, name, value, millis) in [
            (Version::HTTP_11, "server", "any", Some(30_000)),
            (Version::HTTP_11, "keep-alive", "timeout=5, max=100", Some(4000)),
            (Version::HTTP_11, "keep-alive", "max=9,Timeout = 1", Some(500)),
            (Version::HTTP_11, "keep-alive", "timeout=3600", Some(30_000)),
            (Version::HTTP_11, "keep-alive", "timeout=-1", Some(30_000)),
            (Version::HTTP_11, "keep-alive", "timeout=0", None),
            (Version::HTTP_11, "connection", "TE, Close", None),
            (Version::HTTP_10, "server", "any", None),
            (Version::HTTP_10, "connection", "Keep-Alive", Some(30_000)),
        ] {
            let response = Response::builder().version(version).header(name, value).body(()).unwrap();
            assert_eq!(idle_lifetime(&response), millis.map(Duration::from_millis), "{value}");
        }
    }
}
