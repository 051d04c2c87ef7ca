//! The loopback port on which a gateway reaches members in its own process, so that `-f` files use the same
//! code path as a cluster. The port is opened only when there is such a member.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::OnceLock,
};

use outrigger_crds::handoff::Member;
use tokio::sync::{RwLock, SetOnce};

#[derive(Default)]
pub struct Loopback {
    address: OnceLock<Option<SocketAddr>>,
    listener: SetOnce<TcpListener>,
    /// Write-locked during a reload, so that a gateway's requests wait until its members are published.
    pub(super) reloading: RwLock<()>,
}

impl Loopback {
    pub(super) fn endpoint(&self, Member { namespace, name, .. }: &Member) -> Option<String> {
        let open = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
            let address = listener.local_addr().ok()?;
            self.listener.set(listener).ok().map(|()| address)
        };
        Some(format!("http://{}/api/{namespace}/mcp/{name}", (*self.address.get_or_init(open))?))
    }

    pub async fn between_reloads(&self) {
        drop(self.reloading.read().await);
    }

    pub async fn opened(&self) -> std::io::Result<tokio::net::TcpListener> {
        let listener = self.listener.wait().await.try_clone()?;
        listener.set_nonblocking(true)?;
        listener.try_into()
    }
}
