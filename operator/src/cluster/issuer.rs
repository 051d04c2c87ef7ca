//! Fetches the cluster's ServiceAccount issuer and public keys, so that sidecars need no API access.

use std::{sync::Arc, time::Duration};

use futures::Stream;
use kube::Client;
use outrigger_crds::handoff::ClusterIssuer;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::sync::watch;
use tracing::warn;

const REFRESH: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(10);

type Keys = Result<Arc<ClusterIssuer>, String>;

pub struct Issuer {
    client: Client,
    keys: watch::Sender<Keys>,
}

impl Issuer {
    pub async fn fetch(client: Client) -> Self {
        Self { keys: watch::Sender::new(keys(&client).await), client }
    }

    pub fn current(&self) -> Keys {
        self.keys.borrow().clone()
    }

    pub fn changes(&self) -> impl Stream<Item = ()> + use<> {
        futures::stream::unfold(self.keys.subscribe(), |mut keys| async {
            keys.changed().await.ok().map(|()| ((), keys))
        })
    }

    /// Polls for key rotation. If a fetch fails, the previous keys stay in use.
    pub async fn follow(&self) {
        loop {
            tokio::time::sleep(REFRESH).await;
            let fresh = keys(&self.client).await;
            if fresh.is_ok() && fresh != self.current() {
                drop(self.keys.send_replace(fresh));
            }
        }
    }
}

async fn keys(client: &Client) -> Keys {
    #[derive(Deserialize)]
    struct Discovery {
        issuer: String,
    }
    let Discovery { issuer } = get(client, "/.well-known/openid-configuration").await?;
    Ok(Arc::new(ClusterIssuer { issuer, jwks: get(client, "/openid/v1/jwks").await? }))
}

async fn get<T: DeserializeOwned>(client: &Client, path: &'static str) -> Result<T, String> {
    let mut request = http::Request::new(Vec::new());
    *request.uri_mut() = http::Uri::from_static(path);
    let error = match tokio::time::timeout(TIMEOUT, client.request(request)).await {
        Ok(Ok(document)) => return Ok(document),
        Ok(Err(kube::Error::Api(status))) => status.message,
        Ok(Err(error)) => error.to_string(),
        Err(elapsed) => elapsed.to_string(),
    };
    warn!(path, error, "cannot read the cluster's issuer");
    Err(format!("GET {path}: {error}"))
}
