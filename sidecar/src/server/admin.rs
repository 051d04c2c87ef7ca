//! The admin port. Nothing on it needs a credential, or shows one.

use std::sync::Arc;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use outrigger_crds::report::Report;

use super::reply::{self, Response};
use crate::{relay::Directory, state::Sidecar};

pub async fn handle(sidecar: &Arc<Sidecar>, request: Request<Incoming>) -> Response {
    match request.uri().path() {
        // Whatever is wrong with the configuration or the upstream, a restart would not mend it.
        "/healthz" => reply::with_body(StatusCode::OK, "text/plain", "ok\n"),
        "/status" => reply::json(StatusCode::OK, &report(sidecar).await),
        "/metrics" => {
            report(sidecar).await;
            reply::with_body(StatusCode::OK, prometheus::TEXT_FORMAT, sidecar.telemetry.metrics.encode())
        }
        _ => reply::with_body(StatusCode::NOT_FOUND, "text/plain", "try /healthz, /metrics or /status\n"),
    }
}

async fn report(sidecar: &Arc<Sidecar>) -> Report {
    let state = sidecar.state();
    let upstream = match &state.offer {
        Some(offer) => offer.upstream.health().await,
        None => None,
    };
    let mut report = Report { upstream, ..state.report.clone() };
    if let Some(offer) = state.offer.as_ref().filter(|offer| offer.catalog.is_relayed()) {
        Directory::report(sidecar, offer, &mut report).await;
    }
    if let Some(health) = &report.upstream {
        sidecar.telemetry.metrics.probed(&state.id, health.reachable);
    }
    report
}
