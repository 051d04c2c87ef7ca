//! TLS on the MCP port.

use std::sync::{Arc, LazyLock};

use outrigger_crds::{ServerTls, TlsSecretRef, report::Report};
use outrigger_spec::Mounts;
use rustls::{ClientConfig, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::client::{
    Client, Settings,
    proxy::Proxies,
    tls::{self, Error, identity, provider},
};

/// The TLS state of the MCP port.
#[derive(Clone)]
pub enum Tls {
    Off,
    On {
        acceptor: TlsAcceptor,
        to_replicas: Client,
    },
    /// TLS is configured, but there is no usable certificate. The port must not fall back to plain text.
    Unusable,
}

impl Tls {
    /// Loads the certificate. If the new certificate is unusable, the previous one stays in use.
    pub fn reload(&self, spec: Option<&ServerTls>, mounts: &Mounts, report: &mut Report) -> Self {
        let Some(spec) = spec else { return Self::Off };
        let error = match Self::on(&spec.secret_ref, mounts) {
            Ok(on) => return on,
            Err(error) => error,
        };
        if !matches!(error, Error::Missing(_)) {
            report.problems.push(format!("spec.sidecar.tls.secretRef: {error}"));
        }
        if let Self::On { .. } = self { self.clone() } else { Self::Unusable }
    }

    pub fn scheme(&self) -> &'static str {
        if let Self::Off = self { "http" } else { "https" }
    }

    /// The client for the MCP ports of this workload's other pods.
    pub fn replica_client(&self) -> Option<Client> {
        static PLAIN: LazyLock<Option<Client>> =
            LazyLock::new(|| tls::client(None, None, &Mounts::default(), false).ok().map(direct));
        match self {
            Self::Off => PLAIN.clone(),
            Self::On { to_replicas, .. } => Some(to_replicas.clone()),
            Self::Unusable => None,
        }
    }

    fn on(secret: &TlsSecretRef, mounts: &Mounts) -> Result<Self, Error> {
        let (chain, key) = identity(secret, mounts)?;
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let server = builder.with_no_client_auth().with_single_cert(chain, key)?;
        let to_replicas = direct(tls::pinned(&secret.certificate(), mounts)?);
        Ok(Self::On { acceptor: Arc::new(server).into(), to_replicas })
    }
}

fn direct(tls: ClientConfig) -> Client {
    Client::with(tls, Settings { proxies: Proxies::default(), ..Settings::default() })
}
