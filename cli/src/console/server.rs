//! The console's HTTP server, which serves the page's static files and routes requests to the API.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use outrigger_sidecar::Failure;
use tokio::net::TcpListener;

use super::{
    api::Api,
    guard::{Guard, is_same_origin_loopback},
    response::{Response, file, json},
};
use crate::inventory::Notice;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub async fn serve(listener: TcpListener, console: Arc<(Guard, Api)>) -> Result<(), Failure> {
    loop {
        let Ok((tcp, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let console = console.clone();
        let service = service_fn(move |request| {
            let console = console.clone();
            async move {
                let mut response = route(&console.0, &console.1, request).await;
                HEADERS.iter().for_each(|(name, value)| {
                    _ = response.headers_mut().insert(*name, HeaderValue::from_static(value))
                });
                Ok::<_, Infallible>(response)
            }
        });
        tokio::spawn(
            http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(tcp), service),
        );
    }
}

async fn route(guard: &Guard, api: &Api, request: Request<Incoming>) -> Response {
    let refuse = |status, why: &str| {
        json(status, &Notice::new(why).with_fix("Open the address that `outrigger console` printed."))
    };
    match request.uri().path() {
        _ if !is_same_origin_loopback(request.headers()) => {
            refuse(StatusCode::FORBIDDEN, "only the console's own page may call it")
        }
        path if path.starts_with("/api/") && !guard.has_token(request.headers()) => {
            refuse(StatusCode::UNAUTHORIZED, "the token is missing, or is from an earlier run")
        }
        path if path.starts_with("/api/") => {
            api.handle(request).await.unwrap_or_else(|(status, notice)| json(status, &notice))
        }
        _ if !matches!(*request.method(), Method::GET | Method::HEAD) => {
            refuse(StatusCode::METHOD_NOT_ALLOWED, "only GET is allowed here")
        }
        "/console.js" => file("text/javascript; charset=utf-8", include_bytes!("../../ui/dist/console.js")),
        "/console.css" => file("text/css; charset=utf-8", include_bytes!("../../ui/dist/console.css")),
        "/favicon.svg" => file("image/svg+xml", include_bytes!("../../ui/dist/favicon.svg")),
        // Any other path gets the page, which does its own client-side routing.
        _ => file("text/html; charset=utf-8", include_bytes!("../../ui/dist/index.html")),
    }
}
