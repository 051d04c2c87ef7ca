//! Says why a TLS handshake failed, and what to do about it.

use std::io::{self, ErrorKind};

use rustls::{AlertDescription, CertificateError, Error};

use super::verifier::cause;

const TOO_OLD: &str = "the server may offer only TLS that is not supported: Outrigger speaks TLS 1.2 and 1.3, \
                       with ECDHE key exchange and AES-GCM or ChaCha20";
const NOT_TLS: &str = "the server does not seem to speak TLS on this port; try http://";
const UNTRUSTED: &str = "put the certificate, or that of its CA, in caRef";
const WEAK: &str = "a certificate needs an RSA key of 2048 bits or more, P-256, P-384 or Ed25519, and a \
                    signature that is not SHA-1 or MD5";

pub fn explain(error: io::Error) -> String {
    let advice = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(error)) => about_certificate(error),
        Some(Error::InvalidMessage(_)) => Some(NOT_TLS),
        Some(
            Error::PeerIncompatible(_)
            | Error::AlertReceived(AlertDescription::ProtocolVersion | AlertDescription::InsufficientSecurity),
        ) => Some(TOO_OLD),
        Some(Error::AlertReceived(AlertDescription::HandshakeFailure)) => {
            return format!("the TLS handshake failed ({error}); {TOO_OLD}. Or it wants tls.clientCertRef");
        }
        // Old servers close the connection on a ClientHello that they do not understand.
        None if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
            Some(TOO_OLD)
        }
        _ => None,
    };
    format!("the TLS handshake failed ({error}){}", advice.map(|it| format!("; {it}")).unwrap_or_default())
}

fn about_certificate(error: &CertificateError) -> Option<&'static str> {
    match (error, cause(error)) {
        (CertificateError::UnknownIssuer, _) | (_, Some(webpki::Error::CaUsedAsEndEntity)) => Some(UNTRUSTED),
        (CertificateError::NotValidForNameContext { presented, .. }, _) if presented.is_empty() => Some(
            "a common name alone is not read; give it a subjectAltName, or put the certificate itself in caRef",
        ),
        (CertificateError::NotValidForNameContext { .. }, _) => {
            Some("to reach it by another name or address, set upstream.tls.serverName")
        }
        (
            CertificateError::BadSignature
            | CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
            _,
        ) => Some(WEAK),
        (_, Some(webpki::Error::UnsupportedCertVersion)) => {
            Some("X.509 version 1 is not supported; issue the certificate again with a subjectAltName")
        }
        _ => None,
    }
}
