//! Downloads a document for a command, with the server's own HTTP client and no credential.

use bytes::Bytes;
use http::{Request, header};
use outrigger_formats::document::MAX_BYTES;
use outrigger_spec::Mounts;
use url::Url;

use crate::client::{Client, body, tls};

pub async fn download(url: &Url) -> Result<Bytes, Box<dyn std::error::Error>> {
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
