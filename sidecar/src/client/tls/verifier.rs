//! Verifies a server's certificate against `caRef`, which holds a CA or the server's own certificate.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

#[derive(Debug)]
pub struct Verifier {
    pub chains: Arc<WebPkiServerVerifier>,
    pub trusted: Vec<CertificateDer<'static>>,
    /// Whether a certificate that is itself in `trusted` must also match the server name.
    pub checks_name: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(Error::InvalidCertificate(error))
                if self.trusted.contains(certificate) && is_excused(&error) => {}
            verdict => return verdict,
        }
        match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
            _ if !self.checks_name => {}
            // `openssl req -x509` writes no subjectAltName by default. An exact certificate match is enough.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                presented, ..
            })) if presented.is_empty() => {}
            named => named?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// Whether `error` can be ignored for a certificate that is trusted directly. Validity dates are checked
/// before any of these errors can occur, and the server name is checked again afterwards.
fn is_excused(error: &CertificateError) -> bool {
    use CertificateError::{NotValidForNameContext, UnknownIssuer, UnsupportedSignatureAlgorithmContext};
    matches!(
        error,
        UnknownIssuer | NotValidForNameContext { .. } | UnsupportedSignatureAlgorithmContext { .. }
    ) || cause(error) == Some(&webpki::Error::CaUsedAsEndEntity)
}

/// The underlying webpki error, for failures that rustls has no variant for.
pub fn cause(error: &CertificateError) -> Option<&webpki::Error> {
    let CertificateError::Other(other) = error else { return None };
    other.0.downcast_ref()
}
