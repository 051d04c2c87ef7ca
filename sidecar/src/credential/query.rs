//! An API key in the query.

use async_trait::async_trait;
use bytes::Bytes;
use http::Request;
use outrigger_rest::encode;
use outrigger_spec::Secret;

use super::{Credential, Lease, with_target};
use crate::outbound::Error;

pub struct Query {
    pub name: String,
    pub key: Secret,
}

#[async_trait]
impl Credential for Query {
    /// Replaces any parameter of the same name that came with a link or a redirect.
    async fn apply(&self, request: &mut Request<Bytes>) -> Result<Lease, Error> {
        let (url, key) = (request.uri(), String::from_utf8_lossy(self.key.expose()));
        let is_other =
            |pair: &&str| form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| name != self.name);
        let pairs = url.query().unwrap_or_default().split('&');
        let others: String = pairs.filter(is_other).flat_map(|pair| [pair, "&"]).collect();
        let target = format!("{}?{others}{}={}", url.path(), encode(&self.name), encode(&key));
        *request.uri_mut() = with_target(url, &target)?;
        Ok(Lease::default())
    }

    fn secrets(&self) -> Vec<Secret> {
        vec![self.key.clone()]
    }
}
