//! Opens connections to one origin: TCP, then a proxy's tunnel, TLS and HTTP/1.1.

use std::{future::poll_fn, io, net::SocketAddr, os::fd::AsFd, pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper_util::{
    client::legacy::connect::{HttpConnector, proxy::Tunnel},
    rt::TokioIo,
};
use outrigger_spec::is_loopback;
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpSocket, TcpStream, lookup_host},
    sync::Mutex,
    time::timeout,
};
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::{cause::root_cause, proxy::Proxy, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// On loopback a connection opens at once, unless the server's listen queue is full. The kernel would then
/// wait seconds to retransmit the SYN, so the dialer retries sooner, with a backoff in this range.
const FIRST_REDIAL: Duration = Duration::from_millis(5);
const LAST_REDIAL: Duration = Duration::from_millis(100);

/// Each connection keeps a buffer of up to this size. It also bounds an answer's headers.
const BUFFER_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 1000;

pub type Sender = http1::SendRequest<Full<Bytes>>;

pub struct Dialer {
    url: Uri,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    pub proxy: Option<Proxy>,
    /// Held during a loopback dial, so that only one dial at a time waits for room in the listen queue.
    queue: Mutex<()>,
}

impl Dialer {
    pub fn new(
        url: &Uri,
        tls: &Arc<ClientConfig>,
        server_name: Option<ServerName<'static>>,
        proxy: Option<Proxy>,
    ) -> Result<Self, String> {
        let tls = if url.scheme_str() == Some("https") {
            let name = server_name.map_or_else(|| host(url).to_owned().try_into(), Ok);
            Some((tls.clone().into(), name.map_err(|_| "no certificate can have this host's name")?))
        } else {
            None
        };
        Ok(Self { url: url.clone(), tls, proxy, queue: Mutex::new(()) })
    }

    /// The proxy, if requests go to it as plain HTTP and not through a CONNECT tunnel.
    pub fn forward_proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|_| self.tls.is_none())
    }

    pub async fn dial(&self) -> Result<Sender, String> {
        let tcp = self.tcp().await?;
        tcp.set_nodelay(true).ok();
        match &self.tls {
            Some((tls, name)) => http(tls.connect(name.clone(), tcp).await.map_err(tls::explain)?).await,
            None => http(tcp).await,
        }
    }

    pub async fn tcp(&self) -> Result<TcpStream, String> {
        if is_loopback(host(&self.url)) {
            return self.loopback().await.map_err(|error| error.to_string());
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let Some(proxy) = &self.proxy else { return connect(tcp, &self.url).await };
        let connected = match &self.tls {
            None => connect(tcp, &proxy.url).await,
            Some(_) => {
                let tunnel = Tunnel::new(proxy.url.clone(), tcp);
                let tunnel = proxy.authorization.iter().cloned().fold(tunnel, Tunnel::with_auth);
                let opened = timeout(2 * CONNECT_TIMEOUT, connect(tunnel, &self.url)).await;
                opened.unwrap_or_else(|_| Err("it opened no tunnel in time".into()))
            }
        };
        connected.map_err(|why| format!("the proxy {}: {why}", proxy.url))
    }

    /// Has no connect timeout, only the call's deadline: a full listen queue means busy, not dead.
    async fn loopback(&self) -> io::Result<TcpStream> {
        let addresses: Vec<SocketAddr> = lookup_host((host(&self.url), port(&self.url))).await?.collect();
        let (_turn, mut connected) = (self.queue.lock().await, Err(io::ErrorKind::AddrNotAvailable.into()));
        for address in addresses {
            connected = Self::wait_for_room(address).await;
            if connected.is_ok() {
                break;
            }
        }
        connected
    }

    async fn wait_for_room(address: SocketAddr) -> io::Result<TcpStream> {
        let mut patience = FIRST_REDIAL;
        loop {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            let same_socket = std::net::TcpStream::from(socket.as_fd().try_clone_to_owned()?);
            let mut connecting = pin!(socket.connect(address));
            match timeout(patience, &mut connecting).await {
                Ok(connected) => return connected,
                // On a busy machine the timeout can fire although the connection is already established.
                Err(_) if same_socket.peer_addr().is_ok() => return connecting.await,
                Err(_) => patience = LAST_REDIAL.min(2 * patience),
            }
        }
    }
}

/// The host of `url`, without the brackets of an IPv6 address.
pub fn host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}

async fn connect<C>(mut connector: C, url: &Uri) -> Result<TcpStream, String>
where
    C: Service<Uri, Response = TokioIo<TcpStream>, Error: std::error::Error + 'static>,
{
    poll_fn(|context| connector.poll_ready(context)).await.map_err(|error| root_cause(&error))?;
    connector.call(url.clone()).await.map(TokioIo::into_inner).map_err(|error| root_cause(&error))
}

async fn http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Sender, String> {
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER_BYTES).max_headers(MAX_HEADERS);
    // Old servers compare header names by case, and fold, pad or garble their own.
    builder.title_case_headers(true).allow_obsolete_multiline_headers_in_responses(true);
    builder.allow_spaces_after_header_name_in_responses(true).ignore_invalid_headers_in_responses(true);
    let (sender, connection) = builder.handshake(TokioIo::new(stream)).await.map_err(|it| root_cause(&it))?;
    tokio::spawn(connection);
    Ok(sender)
}
