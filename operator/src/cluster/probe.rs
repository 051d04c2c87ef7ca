//! Fetches a sidecar's `/status` report, and probes which TCP ports a pod listens on.

use std::{
    collections::BTreeSet,
    error::Error,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use bytes::Bytes;
use futures::future::join_all;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use outrigger_crds::report::Report;
use outrigger_formats::json;
use tokio::{net::TcpStream, time::timeout};

const TIMEOUT: Duration = Duration::from_secs(2);
/// The timeout for an address that may never respond, such as a terminating pod's.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_REPORT: usize = 4 * 1024 * 1024;

pub struct Prober(Client<HttpConnector, Empty<Bytes>>);

impl Prober {
    pub fn new() -> Self {
        // Pooling is off, since it would keep a socket and buffers for every pod in the cluster.
        Self(Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build_http())
    }

    /// Fetches the sidecar's report. The error is a message for the connection's status.
    pub async fn report(&self, admin: SocketAddr, is_terminating: bool) -> Result<Report, String> {
        let patience = if is_terminating { SHORT_TIMEOUT } else { TIMEOUT };
        let cause = match timeout(patience, self.fetch(admin)).await {
            Ok(Ok(report)) => return Ok(report),
            Ok(Err(error)) => {
                let causes = std::iter::successors(Some(&*error as &dyn Error), |&error| error.source());
                causes.last().map(ToString::to_string).unwrap_or_default()
            }
            Err(_) => format!("no answer in {patience:?}, as when a NetworkPolicy drops the request"),
        };
        Err(format!("{admin}: {cause}"))
    }

    async fn fetch(&self, admin: SocketAddr) -> Result<Report, Box<dyn Error + Send + Sync>> {
        let response = self.0.get(format!("http://{admin}/status").parse()?).await?;
        if !response.status().is_success() {
            return Err(format!("answered {}", response.status()).into());
        }
        let body = Limited::new(response.into_body(), MAX_REPORT).collect().await?.to_bytes();
        // Drop the parse error, which could quote the response of another server on that port.
        Ok(json::parse(&body).map_err(|_| "answered with something other than a report")?)
    }
}

/// Returns the `ports` on which the pod accepts a TCP connection.
pub async fn answering(pod: IpAddr, ports: &BTreeSet<u16>) -> BTreeSet<u16> {
    let knock = async |port: u16| {
        timeout(SHORT_TIMEOUT, TcpStream::connect((pod, port))).await.ok()?.ok().map(|_| port)
    };
    join_all(ports.iter().copied().map(knock)).await.into_iter().flatten().collect()
}
