//! Tells approvers of a new request, in the form that Slack's incoming webhooks take.

use std::time::Duration;

use http::{Request, StatusCode, Uri, header::CONTENT_TYPE};
use outrigger_formats::{excerpt, printable};
use outrigger_people::approvals;
use outrigger_spec::{Mounts, Secret};
use serde_json::json;

use crate::{
    client::{self, Client, tls},
    pipeline::Pipeline,
};

const RETRY_AFTER: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(10), Duration::from_secs(60)];

#[derive(Clone)]
pub struct Webhook {
    /// It is a credential, so no message quotes it.
    url: Uri,
    client: Client,
}

impl Webhook {
    pub fn new(address: &Secret) -> Result<Self, String> {
        let text = String::from_utf8_lossy(address.expose());
        let url = url::Url::parse(text.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.and_then(|it| it.as_str().parse::<Uri>().ok());
        let url = url.ok_or("spec.approvals.webhookRef: must hold an http or https address")?;
        let tls = tls::client(None, None, &Mounts::default(), url.scheme_str() == Some("https"));
        Ok(Self {
            url,
            client: Client::new(tls.map_err(|error| format!("spec.approvals.webhookRef: {error}"))?),
        })
    }

    /// Sends the message in the background.
    pub(super) fn announce(&self, request: &approvals::Request, link: &str, pipeline: &Pipeline) {
        let (asker, tool) = (plain(request.asker.name()), plain(&request.call.tool));
        let body =
            json!({"text": format!("{asker} asks to run {tool}. Approve or reject it: {link}")}).to_string();
        let (this, approval) = (self.clone(), request.id.clone());
        let (gateway, telemetry) = (pipeline.id.clone(), pipeline.telemetry.clone());
        tokio::spawn(async move {
            let mut pauses = RETRY_AFTER.into_iter();
            while let Err(error) = this.post(body.clone()).await {
                let is_refusal = matches!(error, client::Error::Status(it) if !it.is_server_error() && it != StatusCode::TOO_MANY_REQUESTS);
                let Some(pause) = pauses.next().filter(|_| !is_refusal) else {
                    telemetry.metrics.approval(&gateway, "webhook_failed");
                    return tracing::warn!(
                        gateway,
                        approval,
                        "approvers were not told, since the webhook failed: {error}"
                    );
                };
                tokio::time::sleep(pause).await;
            }
        });
    }

    async fn post(&self, body: String) -> Result<(), client::Error> {
        let request = Request::post(&self.url).header(CONTENT_TYPE, "application/json").body(body.into())?;
        let status = self.client.fetch(request).await?.status();
        if status.is_success() { Ok(()) } else { Err(client::Error::Status(status)) }
    }
}

/// Escapes what Slack would take for a link or a mention.
fn plain(text: &str) -> String {
    printable(&excerpt(text, 200)).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
