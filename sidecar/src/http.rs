//! Serves the MCP and admin HTTP ports: accepts, limits and drains connections.

mod admin;
mod body;
mod connection;
mod cors;
mod endpoint;
mod oauth;
mod people;
mod replicas;
mod response;
mod route;
mod stream;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use ::http::HeaderMap;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::connection::Capacity;
use crate::{
    memory::BUDGETS,
    pipeline::{Inbound, Refusal, Transport},
    protocol::{DRAIN_TIMEOUT, Server},
    registry::Tls,
};

const BACKLOG: u32 = 4096;
const MAX_ADMIN_CONNECTIONS: usize = 64;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Listens on `address`. `[::]` falls back to `0.0.0.0` on a node without IPv6.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listen = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    match listen(address) {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != io::ErrorKind::AddrInUse => {
            listen((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        bound => bound,
    }
}

/// Serves MCP until shutdown, and then waits up to `DRAIN_TIMEOUT` for the calls in flight.
pub async fn serve_mcp(server: Arc<Server>, listener: TcpListener) {
    let connections = TaskTracker::new();
    let overloaded = |address| {
        let pipeline = server.registry.snapshot().sole().pipeline.clone();
        let inbound = Inbound::new(pipeline, Transport::Http(address), HeaderMap::new());
        inbound.record_refusal(None, &Refusal::Overloaded("connections"));
    };
    let serve = |tcp, address, capacity| {
        let (server, draining) = (server.clone(), server.draining.child_token());
        async move {
            let handle = |request| endpoint::handle(&server, request, address);
            let tls = server.registry.snapshot().tls().clone();
            match tls {
                Tls::Off => connection::serve(tcp, &draining, capacity, handle).await,
                Tls::On { acceptor, .. } => {
                    if let Ok(Ok(tls)) = timeout(HANDSHAKE_TIMEOUT, Box::pin(acceptor.accept(tcp))).await {
                        Box::pin(connection::serve(tls, &draining, capacity, handle)).await;
                    }
                }
                Tls::Unusable => {}
            }
        }
    };
    let accepting = accept(listener, BUDGETS.connections, &connections, overloaded, serve);
    server.draining.run_until_cancelled(accepting).await;
    connections.close();
    server.detached.close();
    let drained = async { (connections.wait().await, server.detached.wait().await) };
    if timeout(DRAIN_TIMEOUT, drained).await.is_err() {
        tracing::warn!(connections = connections.len(), "calls were still in flight after {DRAIN_TIMEOUT:?}");
    }
}

/// Serves in-process members to their gateway. They need no drain, as their calls end with the gateway's.
pub async fn serve_members(server: Arc<Server>) -> io::Result<()> {
    let serve = |tcp, address, capacity| {
        let (server, never) = (server.clone(), CancellationToken::new());
        async move {
            let handle = |request| async {
                server.registry.loopback.between_reloads().await;
                endpoint::handle(&server, request, address).await
            };
            connection::serve(tcp, &never, capacity, handle).await
        }
    };
    accept(server.registry.loopback.opened().await?, BUDGETS.connections, &TaskTracker::new(), drop, serve)
        .await;
    Ok(())
}

/// Serves `/healthz`, `/metrics` and `/status` for as long as the process lives.
pub async fn serve_admin(server: Arc<Server>, listener: TcpListener) {
    let serve = |tcp, peer, capacity| {
        let (server, never) = (server.clone(), CancellationToken::new());
        async move {
            connection::serve(tcp, &never, capacity, |request| admin::handle(&server, request, peer)).await
        }
    };
    accept(listener, MAX_ADMIN_CONNECTIONS, &TaskTracker::new(), drop, serve).await;
}

/// A connection past `limit` is closed at once.
async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    limit: usize,
    connections: &TaskTracker,
    overloaded: impl Fn(IpAddr),
    serve: impl Fn(TcpStream, IpAddr, Capacity) -> F,
) {
    let slots = Arc::new(Semaphore::new(limit));
    loop {
        match (listener.accept().await, slots.clone().try_acquire_owned()) {
            (Ok((tcp, peer)), Ok(slot)) => {
                tcp.set_nodelay(true).ok();
                let capacity = Capacity { slots: slots.clone(), limit };
                let serving = Box::pin(serve(tcp, peer.ip().to_canonical(), capacity));
                connections.spawn(async move { (serving.await, drop(slot)) });
            }
            (Ok((_, peer)), Err(_)) => overloaded(peer.ip().to_canonical()),
            (Err(error), _) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            (Err(error), _) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
