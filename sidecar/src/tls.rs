//! TLS configuration from mounted PEM, for the MCP port and for the clients.

use std::sync::{Arc, LazyLock};

use outrigger_catalog::mounts::{Missing, Mounts};
use outrigger_crds::{KeyRef, ServerTls, TlsSecretRef, report::Report};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Missing(#[from] Missing),
    #[error("the key {} of Secret {} holds no {} in PEM", .0.key, .0.name, .1)]
    NotPem(KeyRef, &'static str),
    #[error("the certificate cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
}

/// How the MCP port greets a connection.
#[derive(Clone, Default)]
pub enum Transport {
    #[default]
    Plain,
    Tls(TlsAcceptor),
    /// TLS is wanted but there is no certificate. Plain text would be worse than no answer.
    Closed,
}

impl Transport {
    /// A certificate that cannot be used leaves the one before it in place.
    pub fn reload(&self, spec: Option<&ServerTls>, mounts: &Mounts, report: &mut Report) -> Self {
        let Some(spec) = spec else { return Self::Plain };
        let error = match server(&spec.secret_ref, mounts) {
            Ok(config) => return Self::Tls(Arc::new(config).into()),
            Err(error) => error,
        };
        if !matches!(error, Error::Missing(_)) {
            report.problems.push(format!("spec.sidecar.tls.secretRef: {error}"));
        }
        if let Self::Tls(_) = self { self.clone() } else { Self::Closed }
    }

    pub fn scheme(&self) -> &'static str {
        if let Self::Plain = self { "http" } else { "https" }
    }
}

fn server(secret: &TlsSecretRef, mounts: &Mounts) -> Result<ServerConfig, Error> {
    let (chain, key) = identity(secret, mounts)?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_single_cert(chain, key)?)
}

/// Trusts `ca`, or else the system's roots, which are read only when `is_needed`.
pub fn client(
    ca: Option<&KeyRef>,
    certificate: Option<&TlsSecretRef>,
    mounts: &Mounts,
    is_needed: bool,
) -> Result<ClientConfig, Error> {
    static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots.into()
    });

    let mut roots = RootCertStore::empty();
    for certificate in ca.map(|ca| certificates(ca, mounts)).transpose()?.into_iter().flatten() {
        roots.add(certificate)?;
    }
    let roots = if ca.is_none() && is_needed { SYSTEM_ROOTS.clone() } else { roots.into() };
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = builder.with_root_certificates(roots);
    Ok(match certificate.map(|secret| identity(secret, mounts)).transpose()? {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
        None => builder.with_no_client_auth(),
    })
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is far smaller and quicker to build"
)]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn certificates(at: &KeyRef, mounts: &Mounts) -> Result<Vec<CertificateDer<'static>>, Error> {
    let chain = CertificateDer::pem_slice_iter(mounts.secret(at)?.expose()).collect::<Result<Vec<_>, _>>();
    chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| Error::NotPem(at.clone(), "certificate"))
}

fn identity(
    secret: &TlsSecretRef,
    mounts: &Mounts,
) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), Error> {
    let at = secret.private_key();
    let key = PrivateKeyDer::from_pem_slice(mounts.secret(&at)?.expose());
    Ok((certificates(&secret.certificate(), mounts)?, key.map_err(|_| Error::NotPem(at, "private key"))?))
}
