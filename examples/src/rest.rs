//! The HTTP server for both example services: `/api` needs a bearer token, and `/health` does not.

use std::{collections::HashMap, convert::Infallible, pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{sleep, timeout},
};

const MAX_BODY: usize = 64 * 1024;
const MAX_DRAIN: Duration = Duration::from_secs(10);

pub type Response = http::Response<Full<Bytes>>;

/// A service's state and routes.
pub trait Api: Send + 'static {
    fn answer(&mut self, call: &Call<'_>) -> Response;
}

/// A request that carried the right token.
pub struct Call<'a> {
    pub(crate) method: &'a str,
    /// The segments after `/api`.
    pub(crate) path: Vec<&'a str>,
    query: HashMap<String, String>,
    body: Bytes,
}

impl Call<'_> {
    pub(crate) fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }
}

pub(crate) fn respond(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn ok(body: Value) -> Response {
    respond(StatusCode::OK, "application/json", body.to_string())
}

pub(crate) fn error(status: StatusCode, message: impl ToString) -> Response {
    respond(status, "application/json", json!({"error": message.to_string()}).to_string())
}

struct Service<A> {
    api: Mutex<A>,
    authorization: String,
}

/// Serves `api` to callers that send `token`. After `shutdown`, drains the requests in flight.
pub async fn serve(api: impl Api, listener: TcpListener, token: &str, shutdown: impl Future<Output = ()>) {
    let service = Arc::new(Service { api: Mutex::new(api), authorization: format!("Bearer {token}") });
    let draining = watch::Sender::new(());
    let mut shutdown = pin!(shutdown);
    loop {
        tokio::select! {
            () = &mut shutdown => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(tokio::spawn(service.clone().converse(stream, draining.subscribe()))),
                Err(_) => sleep(Duration::from_millis(100)).await,
            },
        }
    }
    drop(listener);
    draining.send_replace(());
    _ = timeout(MAX_DRAIN, draining.closed()).await;
}

impl<A: Api> Service<A> {
    async fn converse(self: Arc<Self>, stream: TcpStream, mut draining: watch::Receiver<()>) {
        let handler = service_fn(|request| async { Ok::<_, Infallible>(self.handle(request).await) });
        let connection =
            http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), handler);
        let mut connection = pin!(connection);
        tokio::select! {
            _ = &mut connection => return,
            _ = draining.changed() => connection.as_mut().graceful_shutdown(),
        }
        _ = connection.await;
    }

    async fn handle(&self, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        if head.uri.path() == "/health" {
            return ok(json!({"status": "ok"}));
        }
        let Some(path) = head.uri.path().strip_prefix("/api/") else {
            return error(StatusCode::NOT_FOUND, "no such route");
        };
        if head.headers.get(header::AUTHORIZATION).is_none_or(|given| *given != self.authorization) {
            return error(StatusCode::UNAUTHORIZED, "a valid bearer token is required");
        }
        let Ok(body) = Limited::new(body, MAX_BODY).collect().await else {
            return error(StatusCode::PAYLOAD_TOO_LARGE, format!("a body is at most {MAX_BODY} bytes"));
        };
        self.api.lock().answer(&Call {
            method: head.method.as_str(),
            path: path.split('/').collect(),
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            body: body.to_bytes(),
        })
    }
}
