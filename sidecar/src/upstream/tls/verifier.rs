//! Checks a server's certificate against `caRef`, which may be that very certificate.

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
    /// Whether one of `trusted` must name the server too.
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
            // `openssl req -x509` writes no names by default. That it is this certificate is enough.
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

/// The faults that do not matter in a certificate that is trusted itself. Its dates are checked before
/// any of these is found, and its names are checked again.
fn is_excused(error: &CertificateError) -> bool {
    use CertificateError::{NotValidForNameContext, UnknownIssuer, UnsupportedSignatureAlgorithmContext};
    matches!(
        error,
        UnknownIssuer | NotValidForNameContext { .. } | UnsupportedSignatureAlgorithmContext { .. }
    ) || cause(error) == Some(&webpki::Error::CaUsedAsEndEntity)
}

/// What rustls has no name of its own for.
pub fn cause(error: &CertificateError) -> Option<&webpki::Error> {
    let CertificateError::Other(other) = error else { return None };
    other.0.downcast_ref()
}
