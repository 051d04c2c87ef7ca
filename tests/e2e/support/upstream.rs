//! A mock HTTP service that remembers what it was sent.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;
use tokio_util::{either::Either, task::AbortOnDropHandle};

pub type Reply = http::Response<Full<Bytes>>;

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Reply {
    let reply =
        headers.iter().fold(http::Response::builder(), |reply, (name, value)| reply.header(*name, *value));
    reply.status(status).body(Full::new(body.into())).unwrap()
}

pub fn json(body: impl ToString) -> Reply {
    reply(200, &[("content-type", "application/json")], body.to_string())
}

/// A loopback URL that refuses connections for as long as the socket is kept.
pub fn closed_port() -> (String, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// How many requests came before it.
    pub number: usize,
}

impl Seen {
    /// `GET /path?query`.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub struct Upstream {
    pub url: String,
    log: Arc<Log>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Log {
    seen: Mutex<Vec<Seen>>,
    connections: AtomicUsize,
    closed: AtomicUsize,
}

impl Upstream {
    /// Answers every request with `{"ok":true}`.
    pub async fn ok() -> Self {
        Self::new(|_| json(r#"{"ok":true}"#)).await
    }

    pub async fn new(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::slow(move |seen| std::future::ready(answer(&seen))).await
    }

    pub async fn slow<F: Future<Output = Reply> + Send + 'static>(
        answer: impl Fn(Seen) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").await.unwrap(), None, answer)
    }

    pub fn on<F: Future<Output = Reply> + Send + 'static>(
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        answer: impl Fn(Seen) -> F + Send + Sync + 'static,
    ) -> Self {
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let (log, answer) = (Arc::<Log>::default(), Arc::new(answer));
        let shared = log.clone();
        let task = tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let Ok((tcp, _)) = listener.accept().await {
                let (log, answer, tls) = (shared.clone(), answer.clone(), tls.clone());
                connections.spawn(async move {
                    log.connections.fetch_add(1, Ordering::SeqCst);
                    let stream = match tls {
                        Some(tls) => Either::Left(tls.accept(tcp).await.ok()?),
                        None => Either::Right(tcp),
                    };
                    let service = service_fn(|request| async {
                        Ok::<_, Infallible>(answer(log.add(request).await).await)
                    });
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok();
                    Some(log.closed.fetch_add(1, Ordering::SeqCst))
                });
            }
        });
        Self { url, log, _task: AbortOnDropHandle::new(task) }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.log.seen.lock().clone()
    }

    #[track_caller]
    pub fn last(&self) -> Seen {
        self.seen().pop().expect("a request")
    }

    /// Waits until `count` requests have arrived.
    pub async fn received(&self, count: usize) {
        super::eventually("upstream requests", async || (self.log.seen.lock().len() >= count).then_some(()))
            .await;
    }

    pub fn connections(&self) -> usize {
        self.log.connections.load(Ordering::SeqCst)
    }

    pub fn closed_connections(&self) -> usize {
        self.log.closed.load(Ordering::SeqCst)
    }
}

impl Log {
    async fn add(&self, request: Request<Incoming>) -> Seen {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let mut all = self.seen.lock();
        let (method, target) = (head.method.to_string(), head.uri.to_string());
        let seen = Seen { method, target, headers: head.headers, body, number: all.len() };
        all.push(seen.clone());
        seen
    }
}
