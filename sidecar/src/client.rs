//! The pooled HTTP client, for upstreams, issuers and collectors alike.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use serde::de::DeserializeOwned;

use crate::body;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_CONNECTIONS: usize = 128;

/// Each pooled connection keeps a buffer of up to this size. It also bounds an answer's headers.
const BUFFER_BYTES: usize = 128 << 10;

/// For the small exchanges with an issuer or a collector.
const SMALL_TIMEOUT: Duration = Duration::from_secs(10);
const SMALL_BYTES: usize = 1 << 20;

const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("outrigger/", env!("CARGO_PKG_VERSION")));

#[derive(Clone, Debug)]
pub struct Client(legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("cannot connect: {0}")]
    Connect(String),
    #[error("the connection broke before an answer came: {0}")]
    Broken(String),
    #[error(transparent)]
    Body(#[from] body::Error),
    #[error("no answer within {SMALL_TIMEOUT:?}")]
    TimedOut,
    #[error("it answered {0}")]
    Status(http::StatusCode),
    #[error("its answer is not the JSON that was expected")]
    NotJson,
    #[error("the request is not valid HTTP: {0}")]
    Invalid(#[from] http::Error),
}

impl Client {
    pub fn new(tls: rustls::ClientConfig) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        builder.http1_max_buf_size(BUFFER_BYTES);
        // Old servers compare header names by case, and fold or pad their own.
        builder.http1_title_case_headers(true).http1_allow_obsolete_multiline_headers_in_responses(true);
        builder.http1_allow_spaces_after_header_name_in_responses(true);
        Self(builder.pool_max_idle_per_host(MAX_IDLE_CONNECTIONS).build((tcp, tls).into()))
    }

    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Incoming>, Error> {
        request.headers_mut().entry(header::USER_AGENT).or_insert(USER_AGENT);
        self.0.request(request.map(Full::new)).await.map_err(|error| match error.is_connect() {
            true => Error::Connect(root_cause(&error)),
            false => Error::Broken(root_cause(&error)),
        })
    }

    /// Sends `request` and reads a small answer, within a short time.
    pub async fn fetch(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        let exchange = async {
            let (head, incoming) = self.send(request).await?.into_parts();
            let bytes = body::read(incoming, &head.headers, SMALL_BYTES).await?;
            Ok(Response::from_parts(head, bytes))
        };
        tokio::time::timeout(SMALL_TIMEOUT, exchange).await.map_err(|_| Error::TimedOut)?
    }

    pub async fn get_json<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        let request = Request::get(url).header(header::ACCEPT, "application/json").body(Bytes::new())?;
        let response = self.fetch(request).await?;
        if !response.status().is_success() {
            return Err(Error::Status(response.status()));
        }
        serde_json::from_slice(response.body()).map_err(|_| Error::NotJson)
    }
}

/// The outer errors say only which layer failed.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
