//! Posts JSON over HTTP or HTTPS.

use std::{iter, time::Duration};

use bytes::Bytes;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::time::timeout;

use super::Error;

const MAX_BODY: usize = 16 * 1024 * 1024;
const MAX_WAIT: Duration = Duration::from_secs(300);
const MAX_QUOTED: usize = 1000;

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Client(legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Client {
    pub fn new() -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        #[expect(deprecated, reason = "ring is the one provider, and this finds it")]
        let tls = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        Self(legacy::Client::builder(TokioExecutor::new()).build(connector))
    }

    pub async fn post(&self, url: &str, headers: &[(&str, &str)], body: &Value) -> Result<Value, Error> {
        let sent =
            timeout(MAX_WAIT, self.send(url, headers, body)).await.unwrap_or_else(|late| Err(late.into()));
        let (status, body) =
            sent.map_err(|cause| Error::Transport { url: url.into(), cause: chain(&*cause) })?;
        match serde_json::from_slice(&body) {
            Ok(value) if status.is_success() => Ok(value),
            _ => {
                let body = String::from_utf8_lossy(&body).chars().take(MAX_QUOTED).collect();
                Err(Error::Refused { url: url.into(), status, body })
            }
        }
    }

    async fn send(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: &Value,
    ) -> Result<(StatusCode, Bytes), Cause> {
        let mut request = Request::post(url)
            .header("content-type", "application/json")
            .header("accept", "application/json");
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let (head, body) = self.0.request(request.body(body.to_string().into())?).await?.into_parts();
        Ok((head.status, Limited::new(body, MAX_BODY).collect().await?.to_bytes()))
    }
}

fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
