//! `outrigger init`: a starting manifest for the service that an OpenAPI document describes.

mod manifest;

use std::{fs::File, io::Read, time::Duration};

use bytes::Bytes;
use clap::Args;
use http::{Request, header};
use outrigger_catalog::{document::MAX_BYTES, mounts::Mounts, openapi, upstream::http_url};
use url::Url;

use self::manifest::Origin;
use super::{Failure, print};
use crate::{body, client::Client, tls};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Init {
    /// A Swagger 2.0 or OpenAPI 3 document: a file, or the address at which the service serves it
    #[arg(long, value_name = "FILE|URL")]
    openapi: String,
    /// Append a ConfigMap that holds the document, gzipped
    #[arg(long)]
    embed: bool,
}

impl Init {
    pub async fn run(self) -> Result<(), Failure> {
        let at = |error: String| Failure::new(format!("--openapi: {error}"));
        let url = self.openapi.contains("://").then(|| http_url(&self.openapi)).transpose().map_err(at)?;
        let document = match &url {
            Some(url) => tokio::time::timeout(FETCH_TIMEOUT, fetch(url))
                .await
                .unwrap_or_else(|_| Err(format!("no answer within {FETCH_TIMEOUT:?}").into()))
                .map_err(|error| at(format!("the document was not fetched: {error}")))?,
            None => read(&self.openapi).map_err(|error| at(format!("{}: {error}", self.openapi)))?,
        };
        let outline = openapi::outline(&document).map_err(|error| at(error.to_string()))?;
        let origin = Origin { url: url.as_ref(), embedded: self.embed.then_some(&document) };
        print(manifest::write(&outline, &origin)?.trim_end())
    }
}

fn read(path: &str) -> std::io::Result<Bytes> {
    let mut document = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut document)?;
    Ok(document.into())
}

async fn fetch(url: &Url) -> Result<Bytes, Box<dyn std::error::Error>> {
    let client = Client::new(tls::client(None, None, &Mounts::default(), url.scheme() == "https")?);
    let (head, incoming) = client.send(Request::get(url.as_str()).body(Bytes::new())?).await?.into_parts();
    let advice = match (head.status.as_u16(), head.headers.get(header::LOCATION)) {
        (200..=299, _) => return Ok(body::read(incoming, &head.headers, MAX_BYTES).await?),
        (300..=399, Some(location)) => format!("; it points to {location:?}"),
        (401 | 403, _) => "; download it with a credential, and pass the file".into(),
        _ => String::new(),
    };
    Err(format!("the service answered {}{advice}", head.status).into())
}
