//! The two HTTP ports: accepts connections, bounds them, and drains them.

mod admin;
mod cancellations;
mod cors;
mod direct;
mod discovery;
mod envelope;
mod front;
pub mod reply;
mod rest;
mod sessions;
mod slots;
mod socket;

use std::{convert::Infallible, io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use futures::FutureExt;
use http::{HeaderMap, Request};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use self::{
    cancellations::{Cancellations, Scope},
    envelope::takes_streams,
    reply::Response,
    sessions::Sessions,
    slots::Slot,
    socket::bind,
};
use self::{front::Front, socket::Impatient};
use crate::{
    admission::{Refusal, Visit},
    state::Sidecar,
    tls::Transport,
};

const MAX_CONNECTIONS: usize = 4096;
const MAX_ADMIN_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 32 << 10;

/// For a request's headers, and so also for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Within the 30 s that Kubernetes gives a pod by default.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

/// Serves MCP until the sidecar drains, and then until the calls in flight have ended.
pub async fn serve_mcp(sidecar: Arc<Sidecar>, listener: TcpListener) {
    let front = Arc::new(Front::new(sidecar.clone()));
    let connections = TaskTracker::new();
    let overloaded = |peer: SocketAddr| {
        let visit = Visit::new(sidecar.state(), &HeaderMap::new(), Some(peer.ip().to_canonical()));
        sidecar.telemetry.refused(&visit, None, &Refusal::Overloaded("connections"));
    };
    let accepting = accept(listener, MAX_CONNECTIONS, &connections, overloaded, |tcp, peer| {
        let (front, draining) = (front.clone(), sidecar.draining.child_token());
        let transport = sidecar.state().transport.clone();
        async move {
            let address = peer.ip().to_canonical();
            let handle = |request| front.handle(request, address);
            match transport {
                Transport::Plain => speak_http(tcp, &draining, handle).await,
                Transport::Tls(acceptor) => {
                    if let Ok(Ok(tls)) = timeout(HANDSHAKE_TIMEOUT, Box::pin(acceptor.accept(tcp))).await {
                        Box::pin(speak_http(tls, &draining, handle)).await;
                    }
                }
                Transport::Closed => {}
            }
        }
    });
    sidecar.draining.run_until_cancelled(accepting).await;
    connections.close();
    if timeout(DRAIN_TIMEOUT, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "calls were still in flight after {DRAIN_TIMEOUT:?}");
    }
}

/// Serves `/healthz`, `/metrics` and `/status` for as long as the process lives.
pub async fn serve_admin(sidecar: Arc<Sidecar>, listener: TcpListener) {
    let serve = |tcp, _| {
        let sidecar = sidecar.clone();
        async move { speak_http(tcp, &CancellationToken::new(), |request| admin::handle(&sidecar, request)).await }
    };
    accept(listener, MAX_ADMIN_CONNECTIONS, &TaskTracker::new(), drop, serve).await;
}

/// A connection past `limit` is closed at once.
async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    limit: usize,
    connections: &TaskTracker,
    overloaded: impl Fn(SocketAddr),
    serve: impl Fn(Impatient<TcpStream>, SocketAddr) -> F,
) {
    let slots = Arc::new(Semaphore::new(limit));
    loop {
        match (listener.accept().await, slots.clone().try_acquire_owned()) {
            (Ok((tcp, peer)), Ok(slot)) => {
                tcp.set_nodelay(true).ok();
                let serving = Box::pin(serve(Impatient::new(tcp), peer));
                connections.spawn(async move { (serving.await, drop(slot)) });
            }
            (Ok((_, peer)), Err(_)) => overloaded(peer),
            (Err(error), _) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            (Err(error), _) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn speak_http<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    draining: &CancellationToken,
    handle: impl Fn(Request<Incoming>) -> F,
) {
    let service = service_fn(|request| handle(request).map(Ok::<_, Infallible>));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if draining.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
