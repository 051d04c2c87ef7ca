//! TLS to the upstream, and on the MCP port.

use std::{future::ready, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig, pki_types::PrivateKeyDer, server::WebPkiClientVerifier,
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::support::*;

const TOOLS: &str = "tools: [{name: get, request: {path: /x}}]";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.into()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    /// The Secret `tls`, saved on Windows, with a certificate for `name`.
    fn secret(&self, name: &str) -> String {
        let (certificate, key) = self.issue(name);
        let [ca, certificate, key] =
            [self.0.pem(), certificate.pem(), key.serialize_pem()].map(|pem| pem.replace('\n', "\r\n"));
        secret("tls", &[("ca.crt", &ca), ("tls.crt", &certificate), ("tls.key", &key)])
    }

    fn roots(&self) -> Arc<RootCertStore> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        roots.into()
    }

    /// An upstream that calls itself `name`, and demands a client certificate.
    #[expect(deprecated, reason = "ring is the one provider, and this finds it")]
    async fn upstream(&self, name: &str) -> Upstream {
        let (certificate, key) = self.issue(name);
        let clients = WebPkiClientVerifier::builder(self.roots()).build().unwrap();
        let config = ServerConfig::builder().with_client_cert_verifier(clients);
        let config = config
            .with_single_cert(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Upstream::on(listener, Some(Arc::new(config.unwrap()).into()), |_| ready(json(1)))
    }

    /// The sidecar's answer to a request with no credential, if its certificate is ours.
    #[expect(deprecated, reason = "ring is the one provider, and this finds it")]
    async fn ask(&self, sidecar: &Sidecar) -> std::io::Result<String> {
        let config = ClientConfig::builder().with_root_certificates(self.roots()).with_no_client_auth();
        let tcp = TcpStream::connect(sidecar.origin.strip_prefix("https://").unwrap()).await?;
        let mut tls = tokio_rustls::TlsConnector::from(Arc::new(config))
            .connect("shop".try_into().unwrap(), tcp)
            .await?;
        tls.write_all(b"POST /mcp HTTP/1.1\r\nhost: shop\r\nconnection: close\r\n\r\n").await?;
        let mut answer = String::new();
        tls.read_to_string(&mut answer).await.map(|_| answer)
    }
}

#[tokio::test]
async fn checks_the_upstreams_certificate_and_presents_its_own() {
    let authority = Authority::new();
    let (right, misnamed) =
        (authority.upstream("127.0.0.1").await, authority.upstream("other.example").await);
    let (ca, client) = ("caRef: {name: tls, key: ca.crt}", "clientCertRef: {name: tls}");
    let call = async |upstream, tls: &str| {
        let spec =
            format!("upstream: {{retries: 0, tls: {{{tls}}}}}\n{TOOLS}{}", authority.secret("sidecar"));
        Sidecar::start(upstream, &spec).await.call("get", json!({})).await
    };
    assert_contains(call(&right, client).await.failure(), "UnknownIssuer");
    assert_contains(call(&right, ca).await.failure(), "The call to the upstream failed");
    assert_contains(call(&misnamed, &format!("{ca}, {client}")).await.failure(), "not valid for name");
    assert_eq!(right.seen().len() + misnamed.seen().len(), 0);
    assert_eq!(call(&right, &format!("{ca}, {client}")).await.text(), "1");
}

#[tokio::test]
async fn serves_tls_and_takes_a_renewed_certificate_live() {
    let (first, second, upstream) = (Authority::new(), Authority::new(), Upstream::ok().await);
    let with = |secret: &str| {
        manifest(&upstream.url, &format!("sidecar: {{tls: {{secretRef: {{name: tls}}}}}}\n{TOOLS}{secret}"))
    };
    let sidecar = Sidecar::serve(&with("")).await;
    assert!(first.ask(&sidecar).await.is_err(), "there is no certificate yet");

    sidecar.rewrite(&with(&first.secret("shop"))).await;
    assert_contains(first.ask(&sidecar).await.unwrap(), r#"resource_metadata="https://shop/mcp/"#);
    sidecar.rewrite(&with(&second.secret("shop"))).await;
    assert!(first.ask(&sidecar).await.is_err());

    sidecar.rewrite(&with(&secret("tls", &[("tls.crt", "junk"), ("tls.key", "junk")]))).await;
    assert_contains(sidecar.status().await["problems"].to_string(), "holds no certificate in PEM");
    assert_contains(second.ask(&sidecar).await.unwrap(), "401");
}
