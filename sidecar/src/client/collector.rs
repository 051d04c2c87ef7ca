//! Adapts the HTTP client for the OpenTelemetry span exporter, whose thread has no async runtime.

use bytes::Bytes;
use http::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use outrigger_spec::Mounts;
use tokio::runtime::Handle;

use super::{Client, tls};

#[derive(Debug)]
pub struct Collector {
    client: Client,
    runtime: Handle,
}

impl Collector {
    pub fn new(uses_tls: bool) -> Result<Self, Box<dyn std::error::Error>> {
        let client = Client::new(tls::client(None, None, &Mounts::default(), uses_tls)?);
        Ok(Self { client, runtime: Handle::current() })
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let client = self.client.clone();
        let sent = self.runtime.spawn(async move { client.fetch(request).await }).await?;
        Ok(sent.inspect_err(|error| tracing::warn!("cannot export spans: {error}"))?)
    }
}
