//! The admin port. Nothing on it needs a credential, or shows one.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use http::{Request, StatusCode};
use hyper::body::Incoming;
use outrigger_crds::report::Offered;

use super::response::{self, Response};
use crate::{
    pipeline::Transport,
    protocol::{
        Server,
        local::{self, Acting, Local},
    },
    registry::Registry,
};

/// How long a report waits for an MCP upstream's tools.
const PATIENCE: Duration = Duration::from_millis(400);

pub async fn handle(server: &Server, request: Request<Incoming>, peer: IpAddr) -> Response {
    let registry = &*server.registry;
    match request.uri().path() {
        // Whatever is wrong with the configuration or the upstream, a restart would not mend it.
        "/healthz" => response::with_body(StatusCode::OK, "text/plain", "ok\n"),
        // The operator takes a report to mean that the sidecar still takes calls.
        "/status" if server.draining.is_cancelled() => {
            response::with_body(StatusCode::SERVICE_UNAVAILABLE, "text/plain", "draining\n")
        }
        "/status" => match &registry.reports(PATIENCE).await[..] {
            [(_, sole)] => response::json(StatusCode::OK, sole),
            all => response::json(StatusCode::OK, &BTreeMap::from_iter(all.iter().cloned())),
        },
        "/metrics" => {
            let reports = registry.reports(PATIENCE).await;
            response::with_body(
                StatusCode::OK,
                prometheus::TEXT_FORMAT,
                registry.telemetry.metrics.encode(&reports),
            )
        }
        // A port-forward comes from loopback. A mesh's proxy may come from 127.0.0.6, and is a stranger.
        "/tools" if peer == Ipv4Addr::LOCALHOST || peer == Ipv6Addr::LOCALHOST => {
            match Box::pin(offered(registry)).await {
                Ok(offered) => response::json(StatusCode::OK, &offered),
                Err(error) => {
                    response::with_body(StatusCode::SERVICE_UNAVAILABLE, "text/plain", error.to_string())
                }
            }
        }
        _ => response::with_body(StatusCode::NOT_FOUND, "text/plain", "try /healthz, /metrics or /status\n"),
    }
}

async fn offered(registry: &Registry) -> Result<Offered, local::Error> {
    let pipeline = registry.snapshot().sole().pipeline.clone();
    Local::admit(pipeline, Transport::DryRun, &Acting::default()).await?.offered().await
}
