//! Builds TLS configuration from the PEM certificates and keys in mounted Secrets.

mod explain;
mod verifier;

use std::sync::{Arc, LazyLock};

use outrigger_crds::{KeyRef, TlsSecretRef};
use outrigger_spec::{Missing, Mounts};
use rustls::{
    ClientConfig, RootCertStore,
    client::WebPkiServerVerifier,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

pub use self::explain::explain;
use self::verifier::Verifier;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Missing(#[from] Missing),
    #[error("the key {} of Secret {} holds no {} in PEM", .0.key, .0.name, .1)]
    NotPem(KeyRef, &'static str),
    #[error("the certificate cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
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

    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match ca {
        Some(ca) => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier(ca, certificates(ca, mounts)?)?)),
        None if is_needed => builder.with_root_certificates(SYSTEM_ROOTS.clone()),
        None => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(match certificate.map(|secret| identity(secret, mounts)).transpose()? {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
        None => builder.with_no_client_auth(),
    })
}

/// Pins the first certificate of `chain`, and skips the host name check. Replicas authenticate each other
/// this way, since a certificate does not name a pod's address.
pub fn pinned(chain: &KeyRef, mounts: &Mounts) -> Result<ClientConfig, Error> {
    let leaf = certificates(chain, mounts)?.into_iter().take(1).collect();
    let verifier = Arc::new(Verifier { checks_name: false, ..verifier(chain, leaf)? });
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

fn verifier(ca: &KeyRef, trusted: Vec<CertificateDer<'static>>) -> Result<Verifier, Error> {
    let mut roots = RootCertStore::empty();
    trusted.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    let chains = chains.map_err(|_| Error::NotPem(ca.clone(), "certificate"))?;
    Ok(Verifier { chains, trusted, checks_name: true })
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is far smaller and quicker to build"
)]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn certificates(at: &KeyRef, mounts: &Mounts) -> Result<Vec<CertificateDer<'static>>, Error> {
    let chain = CertificateDer::pem_slice_iter(mounts.secret(at)?.expose()).collect::<Result<Vec<_>, _>>();
    chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| Error::NotPem(at.clone(), "certificate"))
}

pub fn identity(
    secret: &TlsSecretRef,
    mounts: &Mounts,
) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), Error> {
    let at = secret.private_key();
    let key = PrivateKeyDer::from_pem_slice(mounts.secret(&at)?.expose());
    Ok((certificates(&secret.certificate(), mounts)?, key.map_err(|_| Error::NotPem(at, "private key"))?))
}
