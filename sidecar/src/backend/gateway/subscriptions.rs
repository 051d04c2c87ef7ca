//! Forwards a client's resource subscriptions to the members on its behalf, and relays the updates back.

use std::{borrow::Cow, collections::BTreeMap, future::pending, time::Duration};

use futures::future::join_all;
use outrigger_catalog::{gateway::names, relay::NotificationFilter};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{Gateway, Member};
use crate::backend::{
    Context,
    mcp::{Incoming, Responses, UpstreamSession},
};

/// How long the gateway waits for a member's acknowledgement before it sends its own.
const PATIENCE: Duration = Duration::from_secs(2);
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
const REOPEN_AFTER: Duration = Duration::from_secs(1);

/// One client's subscriptions at one member.
struct Subscription<'a> {
    member: &'a Member,
    /// The URIs without the gateway's prefix.
    uris: Vec<Cow<'a, str>>,
    context: Context<'a>,
}

impl Gateway {
    pub(super) async fn follow_subscriptions(
        &self,
        filter: &NotificationFilter,
        context: Context<'_>,
    ) -> String {
        let Some(mut subscribed) = context.session.map(|session| session.subscriptions()) else {
            return "there is no session".into();
        };
        loop {
            let uris = subscribed.borrow_and_update().clone();
            let mut by_prefix = BTreeMap::<&str, Vec<_>>::new();
            for (prefix, own) in uris.iter().filter_map(|uri| names::split_uri(uri)) {
                by_prefix.entry(prefix).or_default().push(own);
            }
            let at = |(prefix, uris)| Some(Subscription { member: self.members.get(prefix)?, uris, context });
            let all = Vec::from_iter(by_prefix.into_iter().filter_map(at));
            let streams = join_all(all.iter().map(|subscription| subscription.open(PATIENCE))).await;

            let capabilities = json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}});
            context.peer.notify(filter.acknowledgement(&uris, &capabilities)).await;
            let following = async {
                join_all(all.iter().zip(streams).map(|(subscription, stream)| subscription.follow(stream)))
                    .await;
                pending().await
            };
            tokio::select! {
                _ = subscribed.changed() => {}
                never = following => never,
            }
        }
    }
}

impl Subscription<'_> {
    /// Opens the member's stream and consumes its acknowledgement.
    async fn open(&self, patience: Duration) -> Option<Responses> {
        let endpoint = self.member.endpoint_for(self.context).ok()?;
        let session = UpstreamSession::modern(&endpoint, &Value::Null);
        let opening = session.listen(&endpoint, json!({"resourceSubscriptions": self.uris}));
        timeout(patience, opening).await.ok()?.ok()?
    }

    async fn follow(&self, mut stream: Option<Responses>) {
        loop {
            while let Some(responses) = &mut stream
                && let Ok(Incoming::Notification(news)) = responses.next().await
            {
                let is_update = news["method"] == NotificationFilter::UPDATED;
                if let Some(uri) = news["params"]["uri"].as_str().filter(|_| is_update) {
                    self.tell(uri).await;
                }
            }
            sleep(REOPEN_AFTER).await;
            stream = self.open(OPEN_TIMEOUT).await;
            // Anything may have changed while there was no stream.
            for uri in if stream.is_some() { &self.uris[..] } else { &[] } {
                self.tell(uri).await;
            }
        }
    }

    async fn tell(&self, own_uri: &str) {
        let uri = names::uri(&self.member.spec.prefix, own_uri);
        let update = json!({"method": NotificationFilter::UPDATED, "params": {"uri": uri}});
        self.context.peer.notify(update).await;
    }
}
